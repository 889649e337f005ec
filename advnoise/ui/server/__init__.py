"""What all visitors share: the worker, the files, and the guards on both."""

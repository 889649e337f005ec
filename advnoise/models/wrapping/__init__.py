"""What `Classifier` finds out about a torch module that it is given, and its copy of it."""

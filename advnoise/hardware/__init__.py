"""The processor and the GPU: where models run, and on how many cores."""

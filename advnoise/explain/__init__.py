"""What is built on runs to explain them: comparisons, checks, Grad-CAM and the boundary."""

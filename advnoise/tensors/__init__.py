"""Attacks on a batch of tensors, for a module that the user holds."""

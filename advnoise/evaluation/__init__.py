"""Robust accuracy: how many photos a model gets right under the worst noise that can be found."""

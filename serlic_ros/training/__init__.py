"""Trains the reflectance network with PyTorch. Needs the `train` extra."""

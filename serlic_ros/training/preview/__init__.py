"""Trains the preview's network: `python -m serlic_ros.training.preview --help`."""

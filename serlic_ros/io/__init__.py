"""Bags and scan files."""

from serlic_ros.io.reader import read
from serlic_ros.io.recording import Recording

__all__ = ["Recording", "read"]

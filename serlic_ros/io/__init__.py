"""Bags and scan files."""

from serlic_ros.io.reader import read

__all__ = ["read"]

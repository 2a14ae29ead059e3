"""Installs the library and the command line, without ROS. colcon uses CMakeLists.txt instead."""

from setuptools import setup

setup()

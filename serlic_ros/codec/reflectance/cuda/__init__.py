"""Runs the CPU's own network code on a GPU, through numba-cuda. Needs the `cuda` extra."""

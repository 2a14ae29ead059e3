"""Tells the centres of a voxel filter, which lie on a lattice of their own and on no beams."""

import numpy as np

_SAMPLE = 1024
_SHARED = 0.1  # at least this share of the sample has the coordinate of another point of it


def are_voxel_centres(xyz: np.ndarray, held: np.ndarray) -> bool:
    """Along each axis of [3, points], points share values, and the values are evenly spaced."""
    step = len(held) // _SAMPLE | 1
    for axis in xyz:
        gaps = np.diff(np.sort(axis[::step][held[::step]]))
        steps = np.sort(gaps[gaps > 0])
        if len(steps) > (1 - _SHARED) * len(gaps):
            return False
        multiples = steps[: len(steps) // 2 + 1] / (steps[0] if len(steps) else 1.0)
        if np.abs(multiples - np.rint(multiples)).max(initial=0) > 0.1:
            return False
    return True

"""Moved and merged copies of scans, for tests and benchmarks."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.recfunctions import repack_fields

from serlic_ros import Cloud


def rotation(heading: float, lean: float, spin: float) -> np.ndarray:
    """About z, y and z again, in radians."""
    result = np.eye(3)
    for angle, plane in ((heading, [0, 1]), (lean, [2, 0]), (spin, [0, 1])):
        turn, cosine, sine = np.eye(3), np.cos(angle), np.sin(angle)
        turn[np.ix_(plane, plane)] = [[cosine, -sine], [sine, cosine]]
        result = result @ turn
    return result


def move(xyz: np.ndarray, turn: np.ndarray, shift: Sequence[float]) -> np.ndarray:
    """[3, points], as float64."""
    with np.errstate(invalid="ignore"):
        return turn @ xyz.astype(float) + np.reshape(shift, (3, 1))


def moved(cloud: Cloud, turn: np.ndarray, shift: Sequence[float], dtype: str = "f4") -> Cloud:
    """With its fields packed, and its coordinates as `dtype`. Zeros move like any other point."""
    points = repack_fields(cloud.points.ravel())
    xyz = move(np.stack([points[axis] for axis in "xyz"]), turn, shift)
    points = points.astype(
        [(n, dtype if n in {*"xyz"} else points.dtype[n]) for n in points.dtype.names]
    )
    points["x"], points["y"], points["z"] = xyz
    return Cloud.from_points(points.reshape(cloud.height, cloud.width), cloud.header)


def merged(clouds: Sequence[Cloud]) -> Cloud:
    """One after another, in one row. They must have the same fields."""
    return Cloud.from_points(np.concatenate([c.points.ravel() for c in clouds]), clouds[0].header)

"""Points as range, azimuth and elevation."""

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import atan2
from serlic_ros.codec.geometry.pose import NO_POSE, Triple, to_sensor
from serlic_ros.intrinsics import element
from serlic_ros.jit import inline, kernel


class Polar(NamedTuple):
    """float32 [points] each; angles in radians."""

    range: np.ndarray
    azimuth: np.ndarray
    elevation: np.ndarray


def to_polar(xyz: np.ndarray, pose: np.ndarray = NO_POSE) -> Polar:
    """From float64 [points, 4], whose last column is not used; as seen from the pose."""
    polar = Polar(*np.empty((3, len(xyz)), np.float32))
    _convert(xyz.reshape(-1), pose, polar)
    return polar


@kernel
def _convert(numbers: np.ndarray, pose: np.ndarray, polar: Polar) -> None:
    if len(pose):  # outside the loops, so that both vectorise
        for i in range(len(polar.range)):
            _set_polar(polar, i, *to_sensor(pose, 1.0, *_point(numbers, i)))
    else:
        for i in range(len(polar.range)):
            _set_polar(polar, i, *_point(numbers, i))


@inline
def _point(numbers: np.ndarray, i: int) -> Triple:
    return element(numbers, 4 * i), element(numbers, 4 * i + 1), element(numbers, 4 * i + 2)


@inline
def _set_polar(polar: Polar, i: int, x: float, y: float, z: float) -> None:
    level = x * x + y * y
    polar.range[i] = np.sqrt(level + z * z)
    polar.azimuth[i] = atan2(y, x)
    polar.elevation[i] = atan2(z, np.sqrt(level))

"""Points as range, azimuth and elevation."""

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import atan2
from serlic_ros.intrinsics import element
from serlic_ros.jit import kernel


class Polar(NamedTuple):
    """float32 [points] each; angles in radians."""

    range: np.ndarray
    azimuth: np.ndarray
    elevation: np.ndarray


def to_polar(xyz: np.ndarray) -> Polar:
    """From float64 [points, 4], whose last column is not used."""
    polar = Polar(*np.empty((3, len(xyz)), np.float32))
    _convert(xyz.reshape(-1), polar)
    return polar


@kernel
def _convert(numbers: np.ndarray, polar: Polar) -> None:
    for i in range(len(polar.range)):
        x, y, z = element(numbers, 4 * i), element(numbers, 4 * i + 1), element(numbers, 4 * i + 2)
        level = x * x + y * y
        polar.range[i] = np.sqrt(level + z * z)
        polar.azimuth[i] = atan2(y, x)
        polar.elevation[i] = atan2(z, np.sqrt(level))

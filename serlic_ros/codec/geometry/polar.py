"""Points as range, azimuth and elevation."""

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import atan2
from serlic_ros.jit import kernel


class Polar(NamedTuple):
    """float32 [points] each; angles in radians."""

    range: np.ndarray
    azimuth: np.ndarray
    elevation: np.ndarray


def to_polar(xyz: np.ndarray) -> Polar:
    """From float64 [3, points]."""
    polar = Polar(*np.empty((3, xyz.shape[1]), np.float32))
    _convert(xyz[0], xyz[1], xyz[2], polar)
    return polar


@kernel
def _convert(x: np.ndarray, y: np.ndarray, z: np.ndarray, polar: Polar) -> None:
    for i in range(len(x)):
        level = x[i] * x[i] + y[i] * y[i]
        polar.range[i] = np.sqrt(level + z[i] * z[i])
        polar.azimuth[i] = atan2(y[i], x[i])
        polar.elevation[i] = atan2(z[i], np.sqrt(level))

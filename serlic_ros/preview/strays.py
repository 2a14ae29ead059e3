"""Voxels that lie too far from the others for one octree to hold both. They are simply listed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.frame.wire import Reader, require
from serlic_ros.preview.shading import Shading


class Strays(NamedTuple):
    xyz: np.ndarray  # float64 [3, voxels]
    levels: np.ndarray  # uint8 [channels, voxels]


def find_strays(xyz: np.ndarray, tags: np.ndarray, voxel: float, shading: Shading) -> Strays:
    """Each has the shade of its first point."""
    if not len(tags):
        return Strays(xyz, shading.levels_of(tags))
    with np.errstate(over="ignore"):
        centres = np.rint(xyz / voxel) * voxel + 0.0  # no negative zero
    centres, first = np.unique(np.where(np.isinf(centres), xyz, centres), True, axis=1)
    return Strays(centres, shading.levels_of(tags[first]))


def write_strays(strays: Strays) -> bytes:
    return strays.xyz.astype("<f8").tobytes() + strays.levels.tobytes()


def read_strays(reader: Reader, shading: Shading) -> Strays:
    count = reader.left // (24 + shading.channels)
    xyz = np.frombuffer(reader.take(24 * count), "<f8").reshape(3, count)
    levels = np.frombuffer(reader.take(shading.channels * count), np.uint8)
    require(np.isfinite(xyz).all(), "a stray voxel is not finite")
    require((levels < 1 << shading.bits).all(), "a stray voxel's shade is past the last level")
    return Strays(xyz, levels.reshape(shading.channels, count))

"""Where a frame's octree stands, and the way from points to its voxels and back."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.jit import kernel
from serlic_ros.preview.morton import MAX_DEPTH, from_code, to_code, to_int

DOUBLINGS = 3  # of a voxel's size with its distance from the sensor
TAG_BITS = 15  # a key is a Morton code, and below it a tag: a shade, or a reference's number
OUTSIDE = -1  # the key of a point that the octree cannot hold
MIN_VOXEL, MAX_VOXEL = 1e-9, 1e18
MAX_INDEX = 1 << 50
MAX_SENSOR = 1 << 20  # voxels from the corner
_FARTHEST_MIDDLE = 100.0  # metres from its sensor that the median point of a scan can be


class VoxelGrid(NamedTuple):
    """Voxel number n of an axis is centred at n * `voxel`."""

    voxel: float
    depth: int
    corner: tuple[int, int, int]  # the octree's first voxel
    sensor: tuple[int, int, int]  # its voxel, from the corner
    near: int = 0  # voxels double beyond this many from the sensor, and again at twice that; or 0

    @property
    def needs_doubles(self) -> bool:
        """Whether float32 could put a voxel more than a hundredth of its size from its place."""
        return max(map(abs, self.corner)) > 1 << MAX_DEPTH

    def keys(self, xyz: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """int64 [points], for float64 [3, points] and uint16 [points]."""
        keys = np.empty(len(tags), np.int64)
        _to_keys(xyz, tags, self.voxel, np.array(self.corner, float), float(1 << self.depth), keys)
        return keys

    def centres(self, leaves: list[np.ndarray]) -> np.ndarray:
        """float64 [3, voxels], for the codes of the leaves of each height."""
        xyz, start = np.empty((3, sum(map(len, leaves)))), 0
        for height, codes in enumerate(leaves):
            corner = np.array(self.corner, float) + ((1 << height) - 1) / 2
            _to_centres(codes, 1 << height, corner, self.voxel, xyz, start)
            start += len(codes)
        return xyz


def fit_grid(xyz: np.ndarray, voxel: float, near: float) -> VoxelGrid:
    """The smallest octree around the points, or else the largest around the middle one."""
    if not xyz.size:
        return VoxelGrid(voxel, 0, (0, 0, 0), (0, 0, 0))
    block, side = 1 << DOUBLINGS, 1 << MAX_DEPTH
    some = xyz[:, :: 1 + xyz.shape[1] // 256]
    with np.errstate(over="ignore"):
        limits = np.array([xyz.min(axis=1), np.sort(some)[:, some.shape[1] // 2], xyz.max(axis=1)])
        low, middle, high = np.rint(limits / voxel).clip(-MAX_INDEX, MAX_INDEX).astype(np.int64)
    # Coarse voxels then stay where they are from one frame to the next.
    corner = np.where(high - low < side - block, low, np.maximum(low, middle - side // 2))
    corner = corner // block * block
    depth = min(max(int((high - corner).max()).bit_length(), DOUBLINGS + 1), MAX_DEPTH)
    # A cloud in a map's frame does not say where the sensor was. Its middle is the best guess.
    is_mapped = np.abs(middle).max() > min(_FARTHEST_MIDDLE / voxel, side)
    sensor = middle * is_mapped - corner
    reach = int(np.clip(near / voxel, 1, MAX_SENSOR)) if near else 0
    return VoxelGrid(voxel, depth, tuple(corner.tolist()), tuple(sensor.tolist()), reach)


@kernel
def _to_keys(
    xyz: np.ndarray,
    tags: np.ndarray,
    voxel: float,
    corner: np.ndarray,
    side: float,
    keys: np.ndarray,
) -> None:
    left, front, bottom = corner[0], corner[1], corner[2]
    for point in range(len(keys)):
        x = np.rint(xyz[0, point] / voxel) - left
        y = np.rint(xyz[1, point] / voxel) - front
        z = np.rint(xyz[2, point] / voxel) - bottom
        is_inside = (x >= 0) & (x < side) & (y >= 0) & (y < side) & (z >= 0) & (z < side)
        code = to_code(to_int(x), to_int(y), to_int(z))
        keys[point] = code << TAG_BITS | tags[point] if is_inside else OUTSIDE


@kernel
def _to_centres(
    codes: np.ndarray, size: int, corner: np.ndarray, voxel: float, xyz: np.ndarray, start: int
) -> None:
    for leaf in range(len(codes)):
        x, y, z = from_code(codes[leaf])
        xyz[0, start + leaf] = (x * size + corner[0]) * voxel
        xyz[1, start + leaf] = (y * size + corner[1]) * voxel
        xyz[2, start + leaf] = (z * size + corner[2]) * voxel

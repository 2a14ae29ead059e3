"""The sensor's own movement between two scans, for a sensor whose z axis points roughly up.

Each scan becomes one patch of surface for each cubic metre. A search over shifts and turns lines
up the upright patches, and point-to-plane ICP refines all six degrees of freedom.
"""

from typing import NamedTuple

import numpy as np

from serlic_ros.jit import inline, kernel

_SIDE, _LAYERS = 96, 12  # voxels of one metre around the sensor
_MOST_PATCHES = 1 << 14
_FEWEST_POINTS, _FEWEST_UPRIGHT = 4, 10
_UPRIGHT_DEVIATION = 0.12  # of z in a voxel

_PIXEL, _REACH = 0.5, 8  # the search's step in metres, and its steps each way
_TURNS = np.radians(sorted(np.arange(-12, 12.1, 1.5), key=abs))
_SEARCH_PATCHES, _ICP_PATCHES = 300, 1200
_TOLERANCES = (0.5, 0.3, 0.2, 0.1, 0.1, 0.05)  # metres, for each round of ICP
_CLOSE, _LEAST_OVERLAP = 0.15, 0.6  # metres, and the share of upright patches within that


class Surfaces(NamedTuple):
    centres: np.ndarray  # [patches, 3]
    normals: np.ndarray  # [patches, 3]: level for an upright patch, otherwise straight up
    upright: np.ndarray  # bool [patches]
    voxels: np.ndarray  # int32 [x, y, z]: each voxel's patch, or -1


def find_surfaces(points: np.ndarray) -> Surfaces:
    voxels = np.full((_SIDE, _SIDE, _LAYERS), -1, np.int32)
    sums = np.zeros((min(len(points), _MOST_PATCHES), 8))
    sums = sums[: _sum_voxels(points, voxels, sums)]
    count, (x, y, z, xx, xy, yy, zz) = sums[:, 0], sums[:, 1:].T / sums[:, 0]
    # One laser's trace is level whatever it lies on, and travels with the sensor. So it counts
    # as floor, which has no say in the level movement.
    upright = (zz - z * z > _UPRIGHT_DEVIATION**2) & (count >= _FEWEST_POINTS)
    along = np.arctan2(2 * (xy - x * y), (xx - x * x) - (yy - y * y)) / 2
    normals = np.stack([-np.sin(along) * upright, np.cos(along) * upright, ~upright], axis=1)
    return Surfaces(np.stack([x, y, z], axis=1), normals, upright, voxels)


def estimate_pose(
    before: Surfaces, now: Surfaces, least_overlap: float = _LEAST_OVERLAP
) -> np.ndarray | None:
    """The [4, 4] that takes points of `now` to the frame of `before`; None if they do not match."""
    if min(before.upright.sum(), now.upright.sum()) < _FEWEST_UPRIGHT:
        return None
    pose = _search(before.centres[before.upright], _some(now.centres[now.upright], _SEARCH_PATCHES))
    centres, upright = _some(now.centres, _ICP_PATCHES), _some(now.upright, _ICP_PATCHES)
    rows = np.empty((len(centres), 7))
    for tolerance in _TOLERANCES:
        moved = centres @ pose[:3, :3].T + pose[:3, 3]
        matched = _linearise(moved, upright, before, tolerance, rows)
        system = rows[:, :6].T @ rows
        # The identity holds still what the scene leaves open, such as the way along a tunnel.
        pose = _as_pose(np.linalg.solve(system[:, :6] + np.eye(6), system[:, 6])) @ pose
    return pose if matched > least_overlap * upright.sum() else None


def _some(rows: np.ndarray, most: int) -> np.ndarray:
    return np.ascontiguousarray(rows[:: -(-len(rows) // most)])


def _as_pose(step: np.ndarray) -> np.ndarray:
    """From a small rotation vector and a shift, by Cayley's formula."""
    a, b, c = step[:3] / 2
    half, pose = np.array([[0, -c, b], [c, 0, -a], [-b, a, 0]]), np.eye(4)
    pose[:3, :3] += (half + half @ half) * (2 / (1 + a * a + b * b + c * c))
    pose[:3, 3] = step[3:]
    return pose


def _search(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The level pose that puts most of the centres `now` on centres `before`, seen from above."""
    middle = int(_SIDE / _PIXEL)  # leaves room for any turn and shift
    image = np.zeros((2 * middle, 2 * middle), np.int32)
    x, y = (before[:, :2] / _PIXEL + middle).astype(int).T
    image[x, y] = 1
    turned = (now[:, 0] + 1j * now[:, 1]) * np.exp(1j * _TURNS)[:, None] / _PIXEL
    corners = (np.stack([turned.real, turned.imag], axis=2) + middle - _REACH).astype(np.uint32)
    votes = np.zeros((len(_TURNS), 2 * _REACH + 1, 2 * _REACH + 1), np.int32)
    _vote(image, corners, votes)
    turn, right, left = np.unravel_index(votes.argmax(), votes.shape)
    shift = (np.array([right, left]) - _REACH) * _PIXEL
    return _as_pose(np.array([0, 0, _TURNS[turn], *shift, 0]))


@kernel
def _vote(image: np.ndarray, corners: np.ndarray, votes: np.ndarray) -> None:
    """Add to votes [turn, x, y] the window of the image at each of corners [turn, patch, 2]."""
    for turn in range(len(votes)):
        for patch in range(corners.shape[1]):
            x, y = corners[turn, patch, 0], corners[turn, patch, 1]
            for i in range(2 * _REACH + 1):
                source, target = image[x + i, y:], votes[turn, i]
                for j in range(2 * _REACH + 1):
                    target[j] += source[j]


@inline
def _voxel(x: float, y: float, z: float) -> tuple[bool, int, int, int]:
    """Whether the point's voxel has all its neighbours, and its place."""
    x, y, z = x + _SIDE / 2, y + _SIDE / 2, z + _LAYERS / 2
    inside = 1 <= x < _SIDE - 1 and 1 <= y < _SIDE - 1 and 1 <= z < _LAYERS - 1
    return (True, int(x), int(y), int(z)) if inside else (False, 0, 0, 0)


@kernel
def _sum_voxels(points: np.ndarray, voxels: np.ndarray, sums: np.ndarray) -> int:
    """Fill sums [patch, 8] with each voxel's count and moments; returns the number of patches."""
    patches = 0
    for point in range(len(points)):
        x, y, z = points[point, 0] * 1.0, points[point, 1] * 1.0, points[point, 2] * 1.0  # float64
        inside, i, j, k = _voxel(x, y, z)
        if inside and voxels[i, j, k] < 0 and patches < len(sums):
            voxels[i, j, k] = patches
            patches += 1
        if inside and voxels[i, j, k] >= 0:
            row = sums[voxels[i, j, k]]
            for place, term in enumerate((1.0, x, y, z, x * x, x * y, y * y, z * z)):
                row[place] += term
    return patches


@kernel
def _linearise(
    centres: np.ndarray, upright: np.ndarray, other: Surfaces, tolerance: float, rows: np.ndarray
) -> int:
    """Fill rows [patch, 7] with six slopes and the gap to a partner, all times a weight.

    Returns how many upright patches are close to theirs.
    """
    matched = 0
    for patch in range(len(centres)):
        x, y, z = centres[patch, 0], centres[patch, 1], centres[patch, 2]
        partner = _partner(x, y, z, upright[patch], other)
        there, normal = other.centres[partner], other.normals[partner]
        a, b, c = normal[0], normal[1], normal[2]
        gap = (there[0] - x) * a + (there[1] - y) * b + (there[2] - z) * c
        weight = (partner >= 0) / (1 + (gap / tolerance) ** 2)
        for place, term in enumerate((y * c - z * b, z * a - x * c, x * b - y * a, a, b, c, gap)):
            rows[patch, place] = weight * term
        matched += upright[patch] and partner >= 0 and abs(gap) < _CLOSE
    return matched


@inline
def _partner(x: float, y: float, z: float, is_upright: bool, other: Surfaces) -> int:
    """The other scan's nearest patch of the same kind within a metre, or -1."""
    inside, i, j, k = _voxel(x, y, z)
    partner, least = -1, 1.0
    for column in range(9 if inside else 0):
        for layer in range(k - 1, k + 2):
            found = other.voxels[i - 1 + column // 3, j - 1 + column % 3, layer]
            if found >= 0 and other.upright[found] == is_upright:
                there = other.centres[found]
                distance = (there[0] - x) ** 2 + (there[1] - y) ** 2 + (there[2] - z) ** 2
                if distance < least:
                    partner, least = found, distance
    return partner

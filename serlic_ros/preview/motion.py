"""The sensor's movement from one frame to the next, as a frame stores it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.jit import kernel
from serlic_ros.odometry import Surfaces, estimate_pose, find_surfaces

MAX_STEPS = 1 << 24
_TURN_UNIT, _SHIFT_UNIT = 2.0**-15, 2.0**-10  # of the tangent of half the angle, and of a metre
_LEAST_OVERLAP = 0.25  # a wrong estimate costs only bytes
_PLAIN_SCENE = 200  # upright patches, with which no match means another place
_LEVER = 25.0  # metres from the sensor at which a turn is judged
_SURFACE_POINTS = 150_000


class EgoMotion(NamedTuple):
    """Takes points from the last frame's axes to this one's: a Cayley rotation, then a shift."""

    turn: tuple[int, ...] = (0, 0, 0)
    shift: tuple[int, ...] = (0, 0, 0)

    def apply(self, xyz: np.ndarray) -> np.ndarray:
        """To float64 [3, points]."""
        a, b, c = (step * _TURN_UNIT for step in self.turn)
        rotation = np.array(
            [
                [1 + a * a - b * b - c * c, 2 * (a * b - c), 2 * (a * c + b)],
                [2 * (a * b + c), 1 - a * a + b * b - c * c, 2 * (b * c - a)],
                [2 * (a * c - b), 2 * (b * c + a), 1 - a * a - b * b + c * c],
            ]
        ) / (1 + a * a + b * b + c * c)
        matrix = np.column_stack([rotation, np.array(self.shift) * _SHIFT_UNIT])
        moved = np.empty_like(xyz)
        _transform(xyz, tuple(matrix.ravel().tolist()), moved)
        return moved


def surfaces_of(xyz: np.ndarray) -> Surfaces:
    # With fewer than two points, NumPy's layouts are all one, and the kernel would compile again.
    some = xyz[:, :: 1 + xyz.shape[1] // _SURFACE_POINTS] if xyz.shape[1] > 1 else np.zeros((3, 2))
    return find_surfaces(np.ascontiguousarray(some).T)


def estimate_motion(before: Surfaces, now: Surfaces, voxel: float) -> EgoMotion | None:
    """None if the scans plainly show different places.

    It is zero where they do not tell, or where it would leave voxels where they are.
    """
    pose = estimate_pose(now, before, _LEAST_OVERLAP)
    if pose is None:
        return None if min(before.upright.sum(), now.upright.sum()) > _PLAIN_SCENE else EgoMotion()
    skew = (pose[:3, :3] - pose[:3, :3].T) / (1 + np.trace(pose[:3, :3]))
    turn, shift = skew[[2, 0, 1], [1, 2, 0]], pose[:3, 3]
    if 2 * _LEVER * np.abs(turn).max() + np.abs(shift).max() < voxel / 2:
        return EgoMotion()
    steps = np.rint([turn / _TURN_UNIT, shift / _SHIFT_UNIT]).clip(-MAX_STEPS, MAX_STEPS)
    return EgoMotion(*map(tuple, steps.astype(int).tolist()))


@kernel
def _transform(source: np.ndarray, m: tuple[float, ...], target: np.ndarray) -> None:
    """Unlike a matrix product, this rounds the same way on every CPU."""
    for point in range(source.shape[1]):
        x, y, z = source[0, point], source[1, point], source[2, point]
        target[0, point] = m[0] * x + m[1] * y + m[2] * z + m[3]
        target[1, point] = m[4] * x + m[5] * y + m[6] * z + m[7]
        target[2, point] = m[8] * x + m[9] * y + m[10] * z + m[11]

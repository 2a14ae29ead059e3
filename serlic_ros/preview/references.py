"""What a predicted frame is predicted from: the voxels of the frames before it.

Walls and trees stay where they are in the world, while the lasers' traces on the ground travel
with the sensor. So there are two references: the last frame with the sensor's movement taken out,
and the last frame as it was. For a sensor at rest, the second is the frame before that.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.preview.grid import OUTSIDE, VoxelGrid
from serlic_ros.preview.motion import EgoMotion
from serlic_ros.preview.tree import Tree, build_tree


class References(NamedTuple):
    """Each of `frames` is the centres of its leaves, float64 [3, leaves]. A key frame has none."""

    frames: tuple[np.ndarray, ...] = ()

    def moved(self, motion: EgoMotion) -> References:
        """From what the last frame left, to what the next one uses."""
        if motion == EgoMotion() or not self.frames:
            return self
        return References((motion.apply(self.frames[0]), self.frames[0]))

    def followed_by(self, xyz: np.ndarray) -> References:
        """What a frame leaves that used these, and has the leaves `xyz`."""
        return References((xyz, *self.frames[:1]))

    def tree(self, grid: VoxelGrid) -> Tree | None:
        if not self.frames:
            return None
        tags = (np.full(xyz.shape[1], number, np.uint16) for number, xyz in enumerate(self.frames))
        keys = np.concatenate([*map(grid.keys, self.frames, tags)])
        keys.sort()
        return build_tree(keys[np.searchsorted(keys, OUTSIDE, "right") :], grid.depth, True)

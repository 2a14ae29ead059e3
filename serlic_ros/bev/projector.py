"""One sensor's clouds to grids."""

import math
import time
from typing import Any, NamedTuple

import numpy as np

from serlic_ros.bev.grid import BevError, GridSpec
from serlic_ros.bev.motion import Sight, find_moved, find_sight
from serlic_ros.bev.points import find_points
from serlic_ros.bev.raster import rasterise
from serlic_ros.cloud import Header, as_cloud
from serlic_ros.odometry import Surfaces, estimate_pose, find_surfaces
from serlic_ros.simulate import scan

LONGEST_GAP = 0.5  # seconds between two scans that are compared


class _Observation(NamedTuple):
    header: Header
    sight: Sight
    surfaces: Surfaces


class Projector:
    """Call it with each cloud in turn. It keeps the last one, for the motion channel.

    `z_offset` is added to every height. `max_intensity` is the value that means full
    reflectivity; 0 takes it from each cloud.
    """

    def __init__(
        self, spec: GridSpec, z_offset: float = 0.0, max_intensity: float = 0.0, motion: bool = True
    ) -> None:
        if not isinstance(z_offset, int | float) or not math.isfinite(z_offset):
            raise BevError(f"the z offset is {z_offset!r}; expected a finite number")
        if not isinstance(max_intensity, int | float) or not 0 <= max_intensity < math.inf:
            raise BevError(f"the maximum intensity is {max_intensity!r}; expected 0 or more")
        self.compared = 0  # clouds that matched the one before
        self.odometry_seconds = 0.0  # CPU time for the sensor's own movement, in the last call
        self._spec, self._z_offset, self._max_intensity = spec, z_offset, max_intensity
        self._wants_motion = motion
        self._last: _Observation | None = None

    def __call__(self, source: Any) -> np.ndarray:
        """The grid of a `Cloud`, a PointCloud2 or a structured array."""
        cloud = as_cloud(source)
        points = find_points(cloud, self._max_intensity)
        moved = self._moved(cloud.header, points) if self._wants_motion else None
        return rasterise(points, self._spec, self._z_offset, moved)

    def _moved(self, header: Header, points: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        sight, start = find_sight(points), time.thread_time()
        before, now = self._last, _Observation(header, sight, find_surfaces(points))
        self._last, pose = now, None
        if before and _follows(before.header, header):
            pose = estimate_pose(before.surfaces, now.surfaces)
        self.odometry_seconds = time.thread_time() - start
        if before is None or pose is None:
            return None
        self.compared += 1
        return find_moved(before.sight, now.sight, pose)


def warm_up() -> None:
    """Compile or load every kernel that a `Projector` calls."""
    project = Projector(GridSpec())
    for turn in range(2):
        project(scan(frame=turn, lines=16, columns=256))


def _follows(before: Header, now: Header) -> bool:
    """Scan files have no stamps, and pass: whether they line up then decides alone."""
    gap = now.stamp.sec - before.stamp.sec + (now.stamp.nanosec - before.stamp.nanosec) / 1e9
    return before.frame_id == now.frame_id and 0 <= gap <= LONGEST_GAP

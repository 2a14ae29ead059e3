"""Clouds to previews."""

from __future__ import annotations

import numbers
from typing import Any, NamedTuple

import numpy as np

from serlic_ros.cloud import Header, as_cloud
from serlic_ros.codec.frame.container import checksum
from serlic_ros.errors import CloudError
from serlic_ros.odometry import Surfaces
from serlic_ros.preview.budget import VoxelBudget
from serlic_ros.preview.editions import newest_edition
from serlic_ros.preview.frame import FrameSettings, Sections, to_cloud, write_frame
from serlic_ros.preview.grid import MAX_VOXEL, MIN_VOXEL, OUTSIDE, fit_grid
from serlic_ros.preview.motion import EgoMotion, estimate_motion, surfaces_of
from serlic_ros.preview.octree import encode_octree
from serlic_ros.preview.references import References
from serlic_ros.preview.returns import ShadedReturns, find_returns
from serlic_ros.preview.shading import Shading, encode_shades
from serlic_ros.preview.strays import find_strays, write_strays

NEAR = 20.0  # metres from the sensor, beyond which a budget makes voxels larger
_KEY_FRAMES, _KEY_SECONDS = 20, 2.0  # the most from one key frame to the next
_BYTES_A_STRAY = 100  # of a budget, for each voxel outside the octree that a frame may list


class _Attempt(NamedTuple):
    frame: bytes
    xyz: np.ndarray  # of the octree's leaves
    voxels: int


class PreviewEncoder:
    """Give `voxel`, one size throughout, or `frame_bytes`, for the finest that fits on average.

    Each frame is the reference of the next, so after dropping one, ask for a key frame.
    """

    def __init__(self, voxel: float | None = None, frame_bytes: int | None = None) -> None:
        if (voxel is None) == (frame_bytes is None):
            raise CloudError("a preview needs either voxel or frame_bytes, and not both")
        self._voxel = 0.0 if voxel is None else _checked("voxel", voxel, MIN_VOXEL, MAX_VOXEL)
        self._frame_bytes = 0 if frame_bytes is None else _checked_bytes(frame_bytes)
        self._edition, self._budget, self._shading = newest_edition(), VoxelBudget(), Shading()
        self._references = References()
        self._surfaces: Surfaces | None = None
        self._reference: bytes | None = None
        self._headers: list[Header] = []  # from the last key frame on

    def __call__(self, cloud: Any, frame_bytes: int | None = None, key: bool = False) -> bytes:
        """The next frame. `frame_bytes` holds from this one on, in place of any `voxel`."""
        cloud = as_cloud(cloud)
        returns = find_returns(cloud)
        if frame_bytes is not None:
            self._frame_bytes = _checked_bytes(frame_bytes)
        budget, limit = self._budget, self._frame_bytes
        voxel = budget.first_voxel(limit, returns.xyz) if limit else self._voxel
        surfaces, estimate = surfaces_of(returns.xyz), None
        if self._surfaces and not key and not self._is_key_due(cloud.header):
            estimate = estimate_motion(self._surfaces, surfaces, voxel)
        is_key, motion = estimate is None, estimate or EgoMotion()
        references = References() if is_key else self._references.moved(motion)
        self._shading = self._shading.refit(returns)
        tags = self._shading.tags(returns)

        attempt = self._code(cloud.header, returns, tags, references, motion, voxel)
        while limit and (better := budget.retry(voxel, len(attempt.frame), attempt.voxels)):
            voxel = better
            attempt = self._code(cloud.header, returns, tags, references, motion, voxel)
        if limit:
            budget.spend(voxel, len(attempt.frame), attempt.voxels, is_key)

        self._references, self._surfaces = references.followed_by(attempt.xyz), surfaces
        self._reference = checksum(attempt.frame)
        self._headers = [cloud.header] if is_key else [*self._headers, cloud.header]
        return attempt.frame

    def _is_key_due(self, header: Header) -> bool:
        """Also if the next cloud would be too late for one, or time has gone back."""
        if not 0 < len(self._headers) < _KEY_FRAMES:
            return True
        key, last, now = (
            each.stamp.sec * 10**9 + each.stamp.nanosec
            for each in (self._headers[0], self._headers[-1], header)
        )
        return now < last or 2 * now - last - key > _KEY_SECONDS * 1e9

    def _code(
        self,
        header: Header,
        returns: ShadedReturns,
        tags: np.ndarray,
        references: References,
        motion: EgoMotion,
        voxel: float,
    ) -> _Attempt:
        grid = fit_grid(returns.xyz, voxel, NEAR if self._frame_bytes else 0.0)
        keys = grid.keys(returns.xyz, tags)
        outside = np.flatnonzero(keys == OUTSIDE)
        listed = outside
        if self._frame_bytes:  # a few wild points must not cost the others their detail
            listed = outside[:: 1 + len(outside) * _BYTES_A_STRAY // self._frame_bytes]
        strays = find_strays(returns.xyz[:, listed], tags[listed], voxel, self._shading)
        keys.sort()
        keys = keys[len(outside) :]
        if not len(keys):
            grid = grid._replace(depth=0)
        leaves, octree = encode_octree(keys, grid, self._edition, references.tree(grid))
        levels, shades = encode_shades(self._shading, keys, leaves)
        xyz = grid.centres(leaves)
        is_wide = returns.is_wide and (grid.needs_doubles or len(outside) > 0)
        reference = self._reference if references.frames else None
        settings = FrameSettings(
            self._edition.name, grid, self._shading, is_wide, reference, motion
        )
        view = to_cloud(header, settings, xyz, levels, strays)
        frame = write_frame(view, settings, Sections(octree, shades, write_strays(strays)))
        return _Attempt(frame, xyz, view.width)


def _checked(name: str, value: Any, least: float, most: float) -> float:
    if not isinstance(value, numbers.Real) or not least <= float(value) <= most:
        raise CloudError(f"{name} is {value!r}; expected a number from {least:g} to {most:g}")
    return float(value)


def _checked_bytes(frame_bytes: int) -> int:
    return int(_checked("frame_bytes", frame_bytes, 1, 1e18))

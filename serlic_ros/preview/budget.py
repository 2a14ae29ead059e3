"""Chooses the size of the voxels, so that frames keep to a number of bytes."""

from __future__ import annotations

import math

import numpy as np

from serlic_ros.preview.grid import MAX_VOXEL

PEAK = 1.5  # times the budget, which no frame exceeds
_KEY_PEAK = 1.3  # what a key frame aims at, at the most
_FIRST_SHARES = 0.9, 1.15  # of the budget, between which the first frame will do
_TRIALS = 8  # codings of the first frame that look for a finer size
_FINEST = 0.001  # metres; finer voxels would show only the sensor's noise
_MOST_ACROSS = 1 << 14  # voxels across the bulk of a cloud, which then fits in one octree
_SLOPE = 1.25  # a frame's bytes go with about this power of one over the voxel's size
_SPARSENESS = 0.4  # and a key frame's bytes for each voxel with this
_RUNGS = 32  # sizes to an octave
# In octaves. A voxel keeps its size for as long as it can, since a change blurs the references.
_SLACK, _MOST_FINER, _SUDDEN = 0.03, 0.125, 0.25
_GAIN = 0.7  # the part of a small change that one frame makes
_REPAYMENT, _MOST_DEBT = 0.2, 1.0  # of the bytes overspent, for each frame; and budgets of them


class VoxelBudget:
    """For each frame: `first_voxel`, then `retry` after each coding until it is None, `spend`."""

    def __init__(self) -> None:
        self._voxel = 0.0  # of the last frame that had several
        self._bytes = self._key_bytes = 0.0  # what the next frame may take at that size
        self._key_rate = 0.0  # the last key frame's bytes for each voxel, were they of 1 m
        self._debt = 0.0  # in budgets
        self._was_key = True
        self._limit, self._finest = 0, _FINEST
        self._trials: dict[float, int] = {}

    def first_voxel(self, frame_bytes: int, xyz: np.ndarray) -> float:
        extent = _extent(xyz)
        self._limit, self._finest = frame_bytes, max(_FINEST, extent / _MOST_ACROSS)
        self._trials = {}
        if not self._voxel:  # a street scene takes about 25 kB with 500 voxels across
            return self._rounded(extent / 500 * (25_000 / frame_bytes) ** (1 / _SLOPE))
        needed = max(self._bytes / (1 - _REPAYMENT * self._debt), self._key_bytes / _KEY_PEAK)
        octaves = math.log2(needed / frame_bytes) / _SLOPE
        if octaves < _SUDDEN:  # the more that the references save, the more a change costs
            slack = _SLACK * min(self._key_bytes / self._bytes, _KEY_PEAK) ** 4
            octaves = max(_GAIN * octaves, -_MOST_FINER) * (abs(octaves) > slack)
        return self._rounded(self._voxel * 2**octaves)

    def retry(self, voxel: float, size: int, voxels: int) -> float | None:
        """Another size to try, if the frame of `size` bytes will not do."""
        self._trials[voxel] = size
        least, most = (0.0, PEAK) if self._voxel else _FIRST_SHARES
        may_refine = len(self._trials) < _TRIALS
        is_large = size > most * self._limit and voxels > 1
        if not (is_large or (size < least * self._limit and voxels > 1 and may_refine)):
            return None
        fitting = [each for each, spent in self._trials.items() if spent <= self._limit]
        if fitting and not may_refine:
            return min(fitting)
        # Where a cloud has a voxel for each point, its bytes hardly follow their size.
        haste = 2.0 ** max(0, len(self._trials) - 2)
        better = voxel * 2 ** min(haste * math.log2(size / self._limit) / _SLOPE, 64)
        too_fine = self._trials.keys() - fitting
        if fitting and too_fine and not max(too_fine) < better < min(fitting):
            better = math.sqrt(max(too_fine) * min(fitting))
        better = self._rounded(better)
        if better in self._trials:  # there is no size in between, or none beyond
            return min(fitting) if is_large and fitting else None
        return better

    def spend(self, voxel: float, size: int, voxels: int, is_key: bool) -> None:
        if voxels <= 1:  # such a frame says nothing of the next
            return
        expected = self._bytes * (self._voxel / voxel) ** _SLOPE
        if is_key:
            self._key_rate = size / voxels * voxel**_SPARSENESS
            self._bytes = size if self._was_key else min(size, expected)
        elif voxel != self._voxel:  # it has paid for the change, which the next ones need not
            self._bytes = min(size, expected) if len(self._trials) == 1 else size
        else:
            self._bytes = size
        self._voxel, self._was_key = voxel, is_key
        self._key_bytes = max(self._key_rate * voxels / voxel**_SPARSENESS, self._bytes)
        self._debt = max(-_MOST_DEBT, min(self._debt + size / self._limit - 1, _MOST_DEBT))

    def _rounded(self, voxel: float) -> float:
        rung = round(_RUNGS * math.log2(max(voxel, self._finest) / _FINEST))
        return min(float(f"{_FINEST * 2 ** (rung / _RUNGS):.3g}"), MAX_VOXEL)


def _extent(xyz: np.ndarray) -> float:
    """Of the bulk of the points, along their longest axis."""
    some = np.sort(xyz[:, :: 1 + xyz.shape[1] // 256].clip(-MAX_VOXEL, MAX_VOXEL))
    tail = some.shape[1] // 20
    return float((some[:, -1 - tail] - some[:, tail]).max()) if xyz.size else 0.0

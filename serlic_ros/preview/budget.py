"""Chooses the size of the voxels, so that frames keep to a number of bytes."""

from __future__ import annotations

import math

import numpy as np

from serlic_ros.preview.grid import MAX_VOXEL

PEAK = 1.5  # times the budget that no frame exceeds
_KEY_PEAK = 1.35  # what a key frame aims at, at the most
_FINEST = 0.001  # metres; finer voxels would show only the sensor's noise
_SLOPE = 1.25  # a frame's bytes go with about this power of one over the voxel's size
_RUNGS = 32  # sizes to an octave
# Octaves. A voxel's size stays where it is for as long as it can: a change blurs the references.
_SLACK, _MOST_FINER, _MOST_COARSER = 0.04, 0.125, 0.25
_REPAYMENT, _MOST_DEBT = 0.2, 1.0  # of the bytes overspent, for each frame; and budgets of them
_TRIALS = 8  # codings of a frame that look for a finer size


class Budget:
    """Call `first_voxel`, code the frame, and code it again for as long as `retry` gives a size."""

    def __init__(self) -> None:
        self._voxel = 0.0  # of the last frame that had voxels
        self._bytes = 0.0  # of a predicted frame at that size, as far as is known
        self._key_factor = 1.1  # how much larger a key frame is
        self._debt = 0.0  # in budgets
        self._was_key = False
        self._trials: list[tuple[float, int]] = []

    def first_voxel(self, frame_bytes: int, xyz: np.ndarray) -> float:
        self._trials = []
        if not self._voxel:
            return _on_ladder(_guess(frame_bytes, xyz))
        share = min(1 - _REPAYMENT * self._debt, _KEY_PEAK / self._key_factor)
        octaves = math.log2(self._bytes / (share * frame_bytes)) / _SLOPE
        if abs(octaves) < _SLACK:
            return self._voxel
        return _on_ladder(
            self._voxel * 2 ** max(octaves * (1 if octaves > _MOST_COARSER else 0.7), -_MOST_FINER)
        )

    def retry(self, frame_bytes: int, voxel: float, size: int, voxels: int) -> float | None:
        """`voxels` counts those of the frame, of which one alone cannot shrink."""
        self._trials.append((voxel, size))
        is_large = size > (PEAK if self._voxel else 1.15) * frame_bytes and voxels > 1
        is_small = not self._voxel and size < 0.9 * frame_bytes and voxels > 0
        if not (is_large or (is_small and len(self._trials) < _TRIALS)):
            return None
        # Where a cloud has a voxel for each point, its bytes hardly follow their size.
        haste = 2.0 ** max(0, len(self._trials) - 2)
        octaves = haste * math.log2(size / frame_bytes) / _SLOPE
        better = voxel * 2 ** max(-64, min(octaves, 64))
        coarse = [v for v, spent in self._trials if spent <= frame_bytes]
        fine = [v for v, spent in self._trials if spent > frame_bytes]
        if coarse and fine and not max(fine) < better < min(coarse):
            better = math.sqrt(max(fine) * min(coarse))
        if coarse and len(self._trials) >= _TRIALS:
            better = min(coarse)
        better = _on_ladder(better)
        if is_large and better <= voxel:
            better = _on_ladder(voxel * 2 ** (1 / _RUNGS))
        return None if better == voxel else better

    def spend(self, frame_bytes: int, voxel: float, size: int, voxels: int, is_key: bool) -> None:
        if voxels <= 1:  # such a frame says nothing of the next
            return
        expected = self._bytes * (self._voxel / voxel) ** _SLOPE
        if is_key and self._voxel and not self._was_key:
            self._key_factor = max(1.0, size / expected)
        elif self._was_key and not is_key:
            self._key_factor = max(1.0, expected * self._key_factor / size)
        elif is_key and self._was_key:
            self._key_factor = 1.0
        elif size > expected:  # a sensor that starts to move loses what made its frames small
            self._key_factor = max(1.0, self._key_factor * expected / size)
        self._voxel, self._was_key = voxel, is_key
        self._bytes = size / (self._key_factor if is_key else 1)
        self._debt = max(-_MOST_DEBT, min(self._debt + size / frame_bytes - 1, _MOST_DEBT))


def _guess(frame_bytes: int, xyz: np.ndarray) -> float:
    """A street of 10 m around the sensor takes about 25 kB at 10 cm."""
    some = xyz[:, :: 1 + xyz.shape[1] // 256].clip(-MAX_VOXEL, MAX_VOXEL)
    spread = (
        np.median(np.abs(some - np.median(some, axis=1)[:, None]).sum(axis=0)) if xyz.size else 1
    )
    return float(spread / 100 * (25_000 / frame_bytes) ** (1 / _SLOPE))


def _on_ladder(voxel: float) -> float:
    rung = round(_RUNGS * math.log2(max(voxel, _FINEST) / _FINEST))
    return min(float(f"{_FINEST * 2 ** (rung / _RUNGS):.3g}"), MAX_VOXEL)

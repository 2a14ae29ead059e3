"""Finds where one sensor's points end and the next one's begin, in a merged cloud."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from serlic_ros.codec.analysis.pose_fit import misfits
from serlic_ros.codec.analysis.triples import A_PROBE, Returns, Stand
from serlic_ros.codec.geometry.coder import MAX_PARTS

_PROBES = 96
_STRICTNESS = 16.0
_SWITCH_BITS = 60.0
_ZOOMS = 3
_APART = 0.05  # metres or radians
_SHARP = 1.0  # bits a triple, by which each side of a seam prefers its own sensor


def find_seams(
    returns: Returns, candidates: list[Stand], locate: Callable[[range], Stand]
) -> list[int]:
    """The first point of each later part. `locate` fits a stand to some points."""
    count = len(returns.held)
    if len(candidates) < 2:
        return []
    labels = _cheapest_path(
        np.array([_bits(returns, range(count), _PROBES, s) for s in candidates])
    )
    changes = (np.flatnonzero(np.diff(labels)) + 1) * count // _PROBES
    parts = [range(*pair) for pair in pairwise([0, *changes.tolist()[: MAX_PARTS - 1], count])]
    seams = []
    for (before, one), (after, other) in pairwise((part, locate(part)) for part in parts):
        around = range(before[len(before) // 2], after[len(after) // 2])
        if _are_apart(one, other):
            seams.append(_seam(returns, around, one, other))
    return sorted({seam for seam in seams if seam})


def _are_apart(one: Stand, other: Stand) -> bool:
    lean = 1 - np.dot(one.axis, other.axis) ** 2
    return bool(lean > _APART**2 or math.dist(one.origin, other.origin) > _APART)


def _bits(returns: Returns, points: range, probes: int, stand: Stand, each: int = 1) -> np.ndarray:
    """The sum of the misfits in `each` equal bins a probe."""
    triples = returns.triples(points, probes, stand, _STRICTNESS)
    bins = ((triples.places - points.start + 1) * probes * each - 1) // len(points)
    return np.bincount(bins, misfits(triples.points, stand), probes * each)


def _cheapest_path(bits: np.ndarray) -> np.ndarray:
    """Viterbi's choice of a row for each column."""
    totals = bits.copy()
    for column in range(1, bits.shape[1]):
        before = totals[:, column - 1]
        totals[:, column] += np.minimum(before, before.min() + _SWITCH_BITS)
    labels = totals.argmin(axis=0)
    for column in reversed(range(bits.shape[1] - 1)):
        if totals[labels[column + 1], column] < totals[labels[column], column] + _SWITCH_BITS:
            labels[column] = labels[column + 1]
    return labels


def _seam(returns: Returns, points: range, one: Stand, other: Stand) -> int | None:
    """None where the one gives way to the other slowly, as in the scan of a moving sensor."""
    for zoom in range(_ZOOMS):
        each = 1 if len(points) > A_PROBE * _PROBES else A_PROBE
        probes = min(_PROBES, -(-len(points) // each))
        gains = _bits(returns, points, probes, one, each) - _bits(
            returns, points, probes, other, each
        )
        # A triple that spans the seam fits neither, and starts before it.
        bins = np.flatnonzero(gains)
        cut = int(np.append(0, gains[bins] - 0.5 * A_PROBE / each).cumsum().argmin())
        if not zoom and not (
            gains[bins[:cut][-6:]].sum() < -_SHARP * 6 * A_PROBE / each
            and gains[bins[cut:][:6]].sum() > _SHARP * 6 * A_PROBE / each
        ):
            return None
        limits = points.start + np.append(bins, len(gains)) * len(points) // len(gains)
        seam = int(limits[cut])
        if each > 1:
            break
        points = range(limits[max(cut - 2, 0)], max(limits[min(cut + 2, len(bins))], seam + 1))
    return seam

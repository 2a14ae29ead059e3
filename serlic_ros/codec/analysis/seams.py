"""Finds where one sensor's points end and the next one's begin, in a merged cloud."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from serlic_ros.codec.analysis.locating import Located, locate
from serlic_ros.codec.analysis.pose_fit import misfits
from serlic_ros.codec.analysis.triples import A_PROBE, Returns
from serlic_ros.codec.geometry.coder import MAX_PARTS

_PROBES = 96
_SWITCH_BITS = 60.0
_ZOOMS = 3
_APART = 0.1  # metres or radians
_SHARP = 1.5  # bits a triple, by which a side of a seam prefers its own sensor
_BESIDE = 6  # bins that make a side


def find_seams(returns: Returns, candidates: list[Located]) -> list[int]:
    """The first point of each later part."""
    count = len(returns.held)
    if len(candidates) < 2:
        return []
    labels = _cheapest_path(np.array([_bits(range(count), _PROBES, s) for s in candidates]))
    changes = (np.flatnonzero(np.diff(labels)) + 1) * count // _PROBES
    parts = [range(*pair) for pair in pairwise([0, *changes.tolist(), count])]
    seams = []
    for (before, one), (after, other) in pairwise(
        (part, locate(returns, part, _PROBES // 2)) for part in parts
    ):
        around = range(before[len(before) // 2], after[len(after) // 2])
        if are_apart(one, other):
            seams.append(_seam(around, one, other))
    return sorted({seam for seam in seams if seam})[: MAX_PARTS - 1]


def are_apart(one: Located, other: Located) -> bool:
    """Without rings, an axis alone says little: a raster's columns would do as its lines."""
    lean = 1 - np.dot(one.stand.axis, other.stand.axis) ** 2 if len(one.returns.rings) else 0.0
    return bool(lean > _APART**2 or math.dist(one.stand.origin, other.stand.origin) > _APART)


def _bits(points: range, probes: int, sensor: Located, each: int = 1) -> np.ndarray:
    """The sum of the misfits in `each` equal bins a probe."""
    triples = sensor.triples(points, probes)
    bins = ((triples.places - points.start + 1) * probes * each - 1) // len(points)
    return np.bincount(bins, misfits(triples.points, sensor.stand), probes * each)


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


def _seam(points: range, one: Located, other: Located) -> int | None:
    """None where the one gives way to the other slowly, as in the scan of a moving sensor."""
    for zoom in range(_ZOOMS):
        each = 1 if len(points) > A_PROBE * _PROBES else A_PROBE
        probes = min(_PROBES, -(-len(points) // each))
        gains = _bits(points, probes, one, each) - _bits(points, probes, other, each)
        # A triple that spans the seam fits neither, and starts before it.
        bins = np.flatnonzero(gains)
        cut = int(np.append(0, gains[bins] - 0.5 * A_PROBE / each).cumsum().argmin())
        sides = -gains[bins[:cut][-_BESIDE:]].sum(), gains[bins[cut:][:_BESIDE]].sum()
        if not zoom and max(sides) < _SHARP * _BESIDE * A_PROBE / each:
            return None
        limits = points.start + np.append(bins, len(gains)) * len(points) // len(gains)
        seam = int(limits[cut])
        if each > 1:
            break
        points = range(limits[max(cut - 2, 0)], max(limits[min(cut + 2, len(bins))], seam + 1))
    return seam

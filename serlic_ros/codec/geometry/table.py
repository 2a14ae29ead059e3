"""Lays the unique points out as the tables that `rays.py` describes, one for each part."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from serlic_ros.codec.geometry.rays import COLUMNS, FIRING, JITTER_SLOTS
from serlic_ros.codec.order.point_order import PointOrder
from serlic_ros.intrinsics import DOUBLE_LANES
from serlic_ros.jit import kernel

_NO_POINTS = np.empty((3, 0))


def padded(count: int) -> int:
    return count + -count % DOUBLE_LANES


def lay_out(
    point_order: PointOrder, first_lines: Sequence[int], xyz: np.ndarray = _NO_POINTS
) -> list[tuple[np.ndarray, int]]:
    """Each part's table, filled up to equal lanes with copies of its last point; and its points.

    The encoder gives float64 [3, points] in stored order.
    """
    starts = point_order.unique.starts
    points = np.empty((padded(int(starts[-1])), COLUMNS))
    if len(points):
        _place(xyz, point_order.slots, point_order.firings(), points[: starts[-1]])
    tables = []
    for first, end in pairwise([*first_lines, len(starts) - 1]):
        table, count = points, int(starts[end] - starts[first])
        if len(first_lines) > 1:
            table = np.empty((padded(count), COLUMNS))
            table[:count] = points[starts[first] : starts[end]]
        _find_gaps(starts[first:end] - starts[first], count, table)
        tables.append((table, count))
    return tables


@kernel
def _place(xyz: np.ndarray, slots: np.ndarray, firings: np.ndarray, points: np.ndarray) -> None:
    for i in range(len(firings)):
        place = np.uint64(slots[i] if len(slots) else i)
        if place < len(points):
            points[place, FIRING] = firings[i]
            for axis in range(3 if xyz.size else 0):
                points[place, axis] = xyz[axis, i]


@kernel
def _find_gaps(starts: np.ndarray, count: int, points: np.ndarray) -> None:
    before = 0
    for place in range(count):
        firing = int(points[place, FIRING])
        points[place, FIRING] = (firing - before) * JITTER_SLOTS + firing % JITTER_SLOTS
        before = firing
    for place in range(count, len(points)):
        for column in range(COLUMNS):
            points[place, column] = points[count - 1, column]
    for start in starts:
        if start < count:
            points[start, FIRING] = int(points[start, FIRING]) % JITTER_SLOTS - JITTER_SLOTS

"""A set of points arranged line after line, which is the order in which they are predicted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.jit import kernel

MAX_LINES = 1024

# A point's kind: a return with a position of its own, a copy of the last such point of its
# line (dual-return modes make many), or a point whose coordinates are kept as they are.
UNIQUE, REPEAT, VERBATIM = range(3)


class Scan(NamedTuple):
    """Line l is the points `order[starts[l]:starts[l + 1]]`."""

    order: np.ndarray  # int32 [members]
    starts: np.ndarray  # int32 [lines + 1]


def arrange(lines: np.ndarray) -> Scan:
    """All points, by line."""
    scan = Scan(np.empty(len(lines), np.int32), np.zeros(lines.max(initial=0) + 2, np.int32))
    _sort_by_line(lines, scan)
    return scan


@kernel
def _sort_by_line(lines: np.ndarray, scan: Scan) -> None:
    ends = scan.starts
    for line in lines:
        ends[line] += 1
    for line in range(1, len(ends)):
        ends[line] += ends[line - 1]
    for i in range(len(lines) - 1, -1, -1):
        ends[lines[i]] -= 1
        scan.order[ends[lines[i]]] = i


def select(scan: Scan, chosen: np.ndarray) -> Scan:
    """The part of a scan at the places where `chosen` is true."""
    if chosen.all():
        return scan
    places = np.flatnonzero(chosen)
    return Scan(scan.order.take(places), np.searchsorted(places, scan.starts).astype(np.int32))


def classify(scan: Scan, xyz: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The kind at each place in the scan, uint8, given float64 [3, points] before rounding."""
    kinds = np.empty(len(held), np.uint8)
    x, y, z = xyz.view(np.int64)  # as bits, since -0.0 does not repeat 0.0
    _classify(scan, x, y, z, held, kinds)
    return kinds


@kernel
def _classify(
    scan: Scan, x: np.ndarray, y: np.ndarray, z: np.ndarray, held: np.ndarray, kinds: np.ndarray
) -> None:
    for line in range(len(scan.starts) - 1):
        last = -1
        for place in range(scan.starts[line], scan.starts[line + 1]):
            i = scan.order[place]
            if not held[i]:
                kinds[place] = VERBATIM
            elif last >= 0 and (x[i] == x[last]) & (y[i] == y[last]) & (z[i] == z[last]):
                kinds[place] = REPEAT
            else:
                kinds[place], last = UNIQUE, i


def repeated_points(scan: Scan, kinds: np.ndarray) -> np.ndarray:
    """For each REPEAT in the scan, the point that it repeats."""
    repeats = np.flatnonzero(kinds == REPEAT)
    if not len(repeats):
        return repeats
    latest_unique = np.maximum.accumulate(np.where(kinds == UNIQUE, np.arange(len(kinds)), 0))
    return scan.order.take(latest_unique.take(repeats))


def places_on_lines(scan: Scan) -> np.ndarray:
    """For each stored point of a scan of all points, int32, how many are before it on its line."""
    places = np.empty(len(scan.order), np.int32)
    places[scan.order] = np.arange(len(places)) - np.repeat(scan.starts[:-1], np.diff(scan.starts))
    return places


def count_firings(lines: np.ndarray) -> np.ndarray:
    """For each point, int32, a counter that goes up whenever a line comes round again."""
    firings = np.empty(len(lines), np.int32)
    _count_firings(lines, np.full(MAX_LINES, -1, np.int32), firings)
    return firings


@kernel
def _count_firings(lines: np.ndarray, latest: np.ndarray, firings: np.ndarray) -> None:
    firing = 0
    for i in range(len(lines)):
        firing += latest[lines[i]] == firing
        firings[i] = latest[lines[i]] = firing

"""A set of points arranged line after line, which is the order in which they are predicted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.frame.columns import IN_PLACE
from serlic_ros.intrinsics import element
from serlic_ros.jit import inline, kernel

MAX_LINES = 1024

# A point's kind: a return with a position of its own, a copy of the last such point of its
# line (dual-return modes make many), or a point whose coordinates are kept as they are.
UNIQUE, REPEAT, VERBATIM = range(3)


class Scan(NamedTuple):
    """Line l is the points `order[starts[l]:starts[l + 1]]`."""

    order: np.ndarray  # int32 [members]
    starts: np.ndarray  # int32 [lines + 1]


class Kinds(NamedTuple):
    """A scan's points by kind. Their *slots* count through the three kinds in turn."""

    unique: Scan
    repeats: Scan
    verbatim: Scan
    originals: np.ndarray  # int32: for each repeat, the slot of the point that it repeats
    slots: np.ndarray  # int32, for each stored point; or IN_PLACE


def arrange(lines: np.ndarray) -> Scan:
    """All points, by line."""
    scan = Scan(np.empty(len(lines), np.int32), np.zeros(lines.max(initial=0) + 2, np.int32))
    _sort_by_line(lines, scan)
    return scan


@kernel
def _sort_by_line(lines: np.ndarray, scan: Scan) -> None:
    """A counting sort, which takes a run of points on the same line at a time."""
    ends, order = scan.starts, scan.order
    for is_placing in (False, True):
        end = len(lines)
        while end:
            line, start = element(lines, end - 1), end - 1
            while start and element(lines, start - 1) == line:
                start -= 1
            ends[np.uint32(line)] += start - end if is_placing else end - start
            if is_placing:
                first = element(ends, line) - start
                order[np.uint64(first + start)] = start
                for i in range(start + 1, end):
                    order[np.uint64(first + i)] = i
            end = start
        for line in range(1, 0 if is_placing else len(ends)):
            ends[line] += ends[line - 1]


@inline
def _is_rising(numbers: np.ndarray) -> bool:
    falls = False
    for i in range(len(numbers) - 1):
        falls |= element(numbers, i + 1) < element(numbers, i)
    return not falls


def split_kinds(scan: Scan, kinds: np.ndarray) -> Kinds:
    count = len(kinds)
    others = int(np.count_nonzero(kinds))
    unique, repeats = count - others, int(np.count_nonzero(kinds == REPEAT)) if others else 0
    starts, originals = np.zeros((3, len(scan.starts)), np.int32), np.zeros(repeats, np.int32)
    order, slots = np.empty((2, count), np.int32)
    if _split(scan, kinds, (unique, unique + repeats), order, starts, originals, slots):
        order, slots = scan.order, IN_PLACE
    parts = order[:unique], order[unique : unique + repeats], order[unique + repeats :]
    return Kinds._make([*map(Scan, parts, starts), originals, slots])


@kernel
def _split(
    scan: Scan,
    kinds: np.ndarray,
    firsts: tuple[int, int],
    order: np.ndarray,
    starts: np.ndarray,
    originals: np.ndarray,
    slots: np.ndarray,
) -> bool:
    """`firsts` are the slots at which the later kinds begin. Returns whether no point moves."""
    if firsts[0] == len(kinds) and _is_rising(scan.order):
        for line in range(len(scan.starts)):
            starts[UNIQUE, line] = scan.starts[line]
        return True
    unique, repeats, verbatim = 0, 0, 0
    for line in range(len(scan.starts) - 1):
        for place in range(scan.starts[line], scan.starts[line + 1]):
            kind, point = element(kinds, place), element(scan.order, place)
            slot = unique if kind == UNIQUE else firsts[1] + verbatim
            if kind == REPEAT:
                slot, originals[repeats] = firsts[0] + repeats, max(unique - 1, 0)
                repeats += 1
            unique, verbatim = unique + (kind == UNIQUE), verbatim + (kind == VERBATIM)
            order[np.uint64(slot)], slots[np.uint32(point)] = point, slot
        starts[UNIQUE, line + 1], starts[REPEAT, line + 1] = unique, repeats
        starts[VERBATIM, line + 1] = verbatim
    return False


def places_on_lines(scan: Scan) -> np.ndarray:
    """For each stored point of a scan of all points, int32, how many are before it on its line."""
    places = np.empty(len(scan.order), np.int32)
    _count_places(scan, places)
    return places


@kernel
def _count_places(scan: Scan, places: np.ndarray) -> None:
    for line in range(len(scan.starts) - 1):
        start = scan.starts[line]
        for place in range(start, scan.starts[line + 1]):
            places[np.uint32(element(scan.order, place))] = place - start


def count_firings(lines: np.ndarray) -> np.ndarray:
    """For each point, int32, a counter that goes up whenever a line comes round again."""
    firings = np.empty(len(lines), np.int32)
    _count_firings(lines, np.full(MAX_LINES, -1, np.int32), firings)
    return firings


@kernel
def _count_firings(lines: np.ndarray, latest: np.ndarray, firings: np.ndarray) -> None:
    firing = 0
    for i in range(len(lines)):
        line = np.uint32(lines[i])
        if latest[line] == firing:
            firing += 1
        firings[i] = latest[line] = firing

"""Which line each point is on, where in it, and of what kind; and how that is coded."""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.entropy.residuals import Residuals, code, code_natural, new_residuals
from serlic_ros.codec.entropy.tables import read_residuals, write_residuals
from serlic_ros.codec.frame.wire import VERSION, Reader, Writer, require
from serlic_ros.codec.order.lines import (
    MAX_LINES,
    UNIQUE,
    VERBATIM,
    Scan,
    arrange,
    count_firings,
    places_on_lines,
    split_kinds,
)
from serlic_ros.codec.order.unshuffle import MAX_MOVE, replay
from serlic_ros.intrinsics import element
from serlic_ros.jit import kernel

_LINE_CONTEXTS = 4 * 4 * 3
_MOVE_CONTEXTS = 6**3
_KIND_CONTEXTS = 3**5
_LENGTH = np.dtype(np.int32)


class PointOrder:
    """`lines` is in stored order; `moves` (see unshuffle.py) and `kinds` are in `scan`'s.

    The rest is as in `Kinds`.
    """

    def __init__(
        self, lines: np.ndarray, scan: Scan, moves: np.ndarray | None, kinds: np.ndarray
    ) -> None:
        self.lines, self.scan, self.moves, self.kinds = lines, scan, moves, kinds
        self.unique, self.repeats, self.verbatim, self.originals, self.slots = split_kinds(
            scan, kinds
        )

    def position_places(self) -> np.ndarray:
        """`slots`, but with each repeat at its original's."""
        if not len(self.originals):
            return self.slots
        places = self.slots.copy()
        places[self.repeats.order] = self.originals
        return places

    def firings(self) -> np.ndarray:
        """For each stored point, int32, a counter that goes up as its laser fires."""
        return count_firings(self.lines) if self.moves is None else places_on_lines(self.scan)


def write_point_order(writer: Writer, point_order: PointOrder) -> None:
    lines, starts = point_order.lines, point_order.scan.starts
    is_in_order = bool((lines[1:] >= lines[:-1]).all())
    is_mixed = bool(point_order.kinds.any())
    writer.number(len(starts) - 2, is_in_order, point_order.moves is not None, is_mixed)
    if is_in_order:
        writer.keys(np.diff(starts).astype(np.int64), _LENGTH)
    else:
        stream = new_residuals(len(lines), _LINE_CONTEXTS)
        _code_lines(stream, lines, *_line_memory(len(starts) - 1))
        write_residuals(writer, stream)
    if point_order.moves is not None:
        stream = new_residuals(len(lines), _MOVE_CONTEXTS)
        _code_moves(stream, point_order.moves)
        write_residuals(writer, stream)
    if is_mixed:
        stream = new_residuals(len(lines), _KIND_CONTEXTS)
        _code_kinds(stream, point_order.kinds, starts, VERSION)
        write_residuals(writer, stream)


def read_point_order(reader: Reader, points: int) -> PointOrder:
    count = reader.number(MAX_LINES - 1) + 1
    is_in_order, has_moves, is_mixed = (reader.number(1) for _ in range(3))
    if is_in_order:
        lengths = reader.keys(count, _LENGTH)
        fits = lengths.min() >= 0 and lengths.max() <= points and lengths.sum() == points
        require(fits, f"its lines hold {lengths.sum()} points in place of {points}")
        lines = np.repeat(np.arange(count, dtype=np.int32), lengths)
    else:
        stream, lines = read_residuals(reader, points, _LINE_CONTEXTS), np.zeros(points, np.int32)
        _code_lines(stream, lines, *_line_memory(count))
    scan, moves, kinds = arrange(lines), None, np.full(points, UNIQUE, np.uint8)
    if has_moves:
        moves = np.zeros(points, np.uint8)
        _code_moves(read_residuals(reader, points, _MOVE_CONTEXTS), moves)
        replay(scan, moves)
    if is_mixed:
        _code_kinds(
            read_residuals(reader, points, _KIND_CONTEXTS), kinds, scan.starts, reader.version
        )
    return PointOrder(lines, scan, moves, kinds)


def _line_memory(count: int) -> tuple[np.ndarray, np.ndarray]:
    twice = np.tile(np.arange(count, dtype=np.int16), 2)
    successors = np.ndarray((count, count), np.int16, twice, 2, (2, 2)).copy()
    return successors, np.zeros((count, 2), np.int64)


@kernel
def _code_lines(
    stream: Residuals, lines: np.ndarray, successors: np.ndarray, recent: np.ndarray
) -> None:
    """Each line keeps a list of the lines that follow it, the latest first; code places in it."""
    before = last_rank = 0
    for i in range(len(lines)):
        options, history = successors[np.uint64(before)], recent[np.uint64(before)]
        rank = 0
        while not stream.decoding and options[rank] != lines[i]:
            rank += 1
        context = (min(history[0], 3) * 4 + min(last_rank, 3)) * 3 + min(history[1], 2)
        rank, line = min(code_natural(stream, context, rank), len(options) - 1), options[0]
        if rank:
            line = options[rank]
            for place in range(rank, 0, -1):
                options[place] = options[place - 1]
            options[0] = line
        lines[i] = line
        history[1], history[0] = history[0], rank
        before, last_rank = line, rank


@kernel
def _code_moves(stream: Residuals, moves: np.ndarray) -> None:
    """Points are shuffled in groups, so count how many of the last ones have been overtaken."""
    group = last = earlier_group = 0
    for place in range(len(moves)):
        context = (min(group, 5) * 6 + min(last, 5)) * 6 + min(earlier_group, 5)
        moves[place] = last = min(code_natural(stream, context, moves[place]), MAX_MOVE)
        if last:
            group = max(group + 1, last)
        else:
            group, earlier_group = 0, group or earlier_group + 1


@kernel
def _code_kinds(stream: Residuals, kinds: np.ndarray, starts: np.ndarray, version: int) -> None:
    """The context is the three kinds before, and two from the same place in the line above."""
    first = second = third = UNIQUE
    for line in range(len(starts) - 1):
        start, back = starts[line], starts[line] - starts[max(line - 1, 0)]
        for place in range(start, starts[line + 1]):
            i, above = np.uint64(place), min(place - back, start - 2)
            beside = element(kinds, above) * 3 + element(kinds, above + 1) if above >= 0 else 0
            context = ((first * 3 + second) * 9 + beside) * 3 + third
            # Coded as a change, a kind is mostly 0, for which `code` is fast.
            if version == 1:
                kind = min(max(code(stream, context, kinds[i] - 1) + 1, UNIQUE), VERBATIM)
            else:
                change = 0 if stream.decoding or kinds[i] == first else (kinds[i] + 3 - first) % 3
                change = code_natural(stream, context, change)
                kind = (first + change) % 3 if change else first
            kinds[i], first, second, third = kind, kind, first, second

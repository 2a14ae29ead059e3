"""Cuts the lines into windows, and deals those into passes and batches.

A *batch* is up to LANES windows, which advance together, one position a step.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.reflectance.paper import has_position
from serlic_ros.intrinsics import LANES
from serlic_ros.jit import inline, kernel
from serlic_ros.model.config import Config

# Part of the frame format.
MIN_WINDOW = 16
_MIN_POINTS_A_PASS = 2048


class Cut(NamedTuple):
    """How a frame's lines are cut."""

    longest: int  # window
    lanes: int  # the windows of a batch


class Windows(NamedTuple):
    """Each is float32 [batches, LANES]. The longest comes first; unused lanes have length 0."""

    first: np.ndarray  # place in the sequence
    length: np.ndarray
    line: np.ndarray  # the laser, as far as the model may know it
    above_end: np.ndarray  # the last place of the line before
    below_end: np.ndarray
    sees_above: np.ndarray  # 1 if that line is coded in an earlier pass, else 0
    sees_below: np.ndarray


@inline
def busy_lanes(windows: Windows, batch: int, step: int) -> int:
    """How many of a batch's windows have a point at this step. They are its first."""
    lanes = LANES
    while lanes and windows.length[batch, lanes - 1] <= step:
        lanes -= 1
    return lanes


def count_passes(starts: np.ndarray, config: Config) -> int:
    """Line l is in pass l % passes. A small cloud gets fewer."""
    return max(1, min(config.passes, int(starts[-1]) // _MIN_POINTS_A_PASS, len(starts) - 1))


def even_cut(starts: np.ndarray, config: Config, lanes: int = LANES) -> Cut:
    """The model's own windows, or shorter ones if that is needed to fill a batch in each pass."""
    filling = -(-int(starts[-1]) // (count_passes(starts, config) * lanes))
    return Cut(min(config.window, max(MIN_WINDOW, filling)), lanes)


def cut_windows(starts: np.ndarray, config: Config, cut: Cut) -> list[Windows]:
    """The windows of each pass."""
    passes, lasers = count_passes(starts, config), config.lines if has_position(config) else 1
    table = np.empty(
        (int(starts[-1]) // cut.longest + len(starts), len(Windows._fields)), np.float32
    )
    found = []
    for turn in range(passes):
        if count := _list_windows(starts, turn, passes, cut.longest, lasers, table):
            # The longest first, so that those of a batch end at about the same step.
            order = np.argsort(-table[:count, 1], kind="stable")
            batches = np.zeros((table.shape[1], -(-count // cut.lanes), LANES), np.float32)
            _deal(table, order, cut.lanes, batches)
            found.append(Windows(*batches))
    return found


@kernel
def _list_windows(
    starts: np.ndarray, turn: int, passes: int, longest: int, lasers: int, table: np.ndarray
) -> int:
    """Fill a row of `table` for each window of one pass, and return their number."""
    count, lines = 0, len(starts) - 1
    for line in range(turn, lines, passes):
        start, end, beyond = starts[line], starts[line + 1], starts[min(line + 2, lines)]
        sees_above = turn > 0 and starts[line - 1] < start
        sees_below = (line + 1) % passes < turn and end < beyond
        pieces = -(-(end - start) // longest)
        for piece in range(pieces):
            first, last = piece * (end - start) // pieces, (piece + 1) * (end - start) // pieces
            row, count = table[count], count + 1
            row[0], row[1], row[2] = start + first, last - first, min(line, lasers - 1)
            row[3], row[4] = max(start - 1, 0), max(beyond - 1, 0)
            row[5], row[6] = sees_above, sees_below
    return count


@kernel
def _deal(table: np.ndarray, order: np.ndarray, lanes: int, batches: np.ndarray) -> None:
    for window in range(len(order)):
        for column in range(len(batches)):
            batches[column, window // lanes, window % lanes] = table[order[window], column]

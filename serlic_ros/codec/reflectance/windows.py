"""A frame as the network takes it: lines cut into windows, and those into passes and batches.

A *batch* is LANES windows, which advance together, one position a step.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.geometry.polar import Polar
from serlic_ros.codec.order.neighbours import Neighbours
from serlic_ros.codec.reflectance import paper
from serlic_ros.codec.reflectance.classes import Classes
from serlic_ros.intrinsics import LANES
from serlic_ros.model.config import Config

_MIN_WINDOW = 16
_MIN_POINTS_A_PASS = 2048


class Windows(NamedTuple):
    """Each array is [batches, LANES]; the longest comes first, and unused lanes have length 0."""

    first: np.ndarray  # int32: place in the sequence
    length: np.ndarray  # int32
    line: np.ndarray  # int32: the laser, as far as the model may know it
    above_end: np.ndarray  # int32: the last place of the line before
    below_end: np.ndarray
    sees_above: np.ndarray  # float32: 1 if that line is coded in an earlier pass, else 0
    sees_below: np.ndarray


class PointData(NamedTuple):
    """The points, by place in the sequence."""

    is_paper: bool  # then `polar` holds what `paper.serialise` makes of it
    polar: Polar
    neighbours: Neighbours
    classes: np.ndarray  # uint8; the decoder fills it in as it goes
    shares: np.ndarray  # float32 [classes]


class ModelInput(NamedTuple):
    points: PointData
    passes: list[Windows]
    factors: np.ndarray  # float32 [classes]; see `Classes.shares`
    order: np.ndarray | slice  # for each place in the sequence, its place in the scan


def make_input(
    config: Config,
    extent: np.ndarray,
    classes: Classes,
    starts: np.ndarray,
    polar: Polar,
    find_neighbours: Callable[[], Neighbours],
) -> ModelInput:
    """With all classes 0, for the caller to fill in."""
    shares, factors = classes.shares()
    count = len(polar.range)
    order: np.ndarray | slice = slice(None)
    if config.is_paper:
        order, starts, polar = paper.serialise(polar, config, extent)
        neighbours, factors = Neighbours(*np.zeros((2, count), np.int32)), np.ones_like(factors)
    else:
        neighbours = find_neighbours()
    points = PointData(config.is_paper, polar, neighbours, np.zeros(count, np.uint8), shares)
    return ModelInput(points, _cut_windows(starts, config), factors, order)


def _cut_windows(starts: np.ndarray, config: Config) -> list[Windows]:
    """The windows of each pass. A small cloud gets fewer passes and shorter windows."""
    lengths = np.diff(starts).astype(np.int64)
    points = int(starts[-1])
    passes = max(1, min(config.passes, points // _MIN_POINTS_A_PASS, len(lengths)))
    longest = min(config.window, max(_MIN_WINDOW, -(-points // (passes * LANES))))
    pieces = -(-lengths // longest)
    line = np.repeat(np.arange(len(lengths)), pieces)
    piece = np.arange(len(line)) - (np.cumsum(pieces) - pieces)[line]
    first, end = (starts[line] + p * lengths[line] // pieces[line] for p in (piece, piece + 1))
    padded = np.concatenate([[0], lengths, [0]])
    sees_above = (line % passes > 0) & (padded[line] > 0)
    sees_below = ((line + 1) % passes < line % passes) & (padded[line + 2] > 0)
    ends = np.maximum(np.append(starts, points) - 1, 0)
    laser = np.minimum(line, config.lines - 1) * paper.has_position(config)
    table = np.stack(
        [first, end - first, laser, ends[line], ends[line + 2], sees_above, sees_below]
    )
    return [_batched(part) for p in range(passes) if (part := table[:, line % passes == p]).size]


def _batched(table: np.ndarray) -> Windows:
    """The longest windows first, so that those of a batch end at about the same step."""
    table = table[:, np.argsort(-table[1], kind="stable")]
    batches = np.zeros((len(table), -(-table.shape[1] // LANES), LANES), np.int32)
    batches.reshape(len(table), -1)[:, : table.shape[1]] = table
    return Windows(*batches[:5], *batches[5:].astype(np.float32))

"""Turns clouds into training windows, through the codec's own context code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from serlic_ros.cloud import Cloud
from serlic_ros.codec.classes import choose_classes, find_reflectance, group_values
from serlic_ros.codec.columns import from_keys, split_point
from serlic_ros.codec.context import (
    FETCHED_ROWS,
    MEMORY_ROWS,
    Surroundings,
    Windows,
    cut_windows,
    describe_step,
)
from serlic_ros.codec.dictionary import Dictionary
from serlic_ros.codec.polar import to_polar
from serlic_ros.codec.scan import Scan, find_neighbours
from serlic_ros.codec.survey import survey
from serlic_ros.jit import kernel
from serlic_ros.model.config import CLASSES, FEATURES, HINTS, Config
from serlic_ros.intrinsics import LANES

NO_POINT = -1
_PRECISION = 0.001


class Sweep(NamedTuple):
    """The part of a cloud that the network sees, in scan order."""

    scan: Scan
    xyz: np.ndarray  # float64 [3, points]
    dictionary: Dictionary
    dtype: np.dtype


class Examples(NamedTuple):
    """Windows; the first axis of each array."""

    features: np.ndarray  # float16 [windows, window, FEATURES]
    hints: np.ndarray  # float16 [windows, window, 1 + HINTS]
    classes: np.ndarray  # int8 [windows, window]; NO_POINT past a window's end
    line: np.ndarray  # int64 [windows]
    shares: np.ndarray  # float32 [windows, CLASSES]
    factors: np.ndarray  # float32 [windows, CLASSES]


def to_sweeps(clouds: Iterable[Cloud]) -> Iterator[Sweep]:
    """Skips clouds that have no coordinates or no reflectance to learn from."""
    for cloud in clouds:
        axes, others = split_point(cloud)
        point_bytes = cloud.point_bytes()
        if axes and len(point_bytes):
            found = survey(point_bytes, axes, others, cloud.width, _PRECISION)
            scan = found.layout.fresh
            if reflectance := find_reflectance(point_bytes, others, scan.order):
                column, _, dictionary = reflectance
                xyz = found.units.take(scan.order, axis=1) / found.grid.scale
                yield Sweep(scan, xyz, dictionary, column.dtype)


def common_levels(sweeps: list[Sweep]) -> np.ndarray:
    """The lowest value of each class, for a model whose classes are the same in every frame."""
    values = np.concatenate([from_keys(s.dictionary.keys, s.dtype) for s in sweeps])
    counts = np.concatenate([s.dictionary.counts for s in sweeps])
    finite = np.isfinite(values)
    distinct, ranks = np.unique(values[finite].astype(np.float32), return_inverse=True)
    classes = group_values(np.bincount(ranks, counts[finite]))
    return distinct[np.unique(classes, return_index=True)[1]]


def to_examples(sweep: Sweep, config: Config, levels: np.ndarray) -> Examples:
    classes = choose_classes(sweep.dictionary, sweep.dtype, levels)
    shares, factors = classes.shares()
    polar = to_polar(sweep.xyz)
    neighbours = find_neighbours(sweep.scan, polar.azimuth)
    frame = Surroundings(polar, neighbours, classes.of_ranks(sweep.dictionary.ranks), shares)
    passes = cut_windows(sweep.scan.starts, config)
    windows = Windows(*map(np.concatenate, zip(*passes, strict=True)))
    batches = len(windows.first)
    features = np.zeros((batches, config.window, FEATURES, LANES), np.float32)
    hints = np.zeros((batches, config.window, 1 + HINTS, LANES), np.float32)
    memory = np.zeros((batches, MEMORY_ROWS, LANES), np.float32)
    _describe(frame, windows, memory, np.zeros((FETCHED_ROWS, LANES), np.float32), features, hints)
    used = windows.length > 0
    steps = np.arange(config.window)
    targets = frame.classes.take(windows.first[used][:, None] + steps, mode="clip").astype(np.int8)
    targets[steps >= windows.length[used][:, None]] = NO_POINT
    return Examples(
        features.transpose(0, 3, 1, 2)[used].astype(np.float16, order="C"),
        hints.transpose(0, 3, 1, 2)[used].astype(np.float16, order="C"),
        targets,
        np.minimum(windows.line[used], config.lines - 1).astype(np.int64),
        np.broadcast_to(shares, (len(targets), CLASSES)),
        np.broadcast_to(factors, (len(targets), CLASSES)),
    )


def join(parts: Iterable[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


@kernel
def _describe(
    frame: Surroundings,
    windows: Windows,
    memory: np.ndarray,
    fetched: np.ndarray,
    features: np.ndarray,
    hints: np.ndarray,
) -> None:
    for batch in range(len(features)):
        for step in range(features.shape[1]):
            outputs = features[batch, step], hints[batch, step]
            describe_step(frame, windows, batch, step, memory[batch], fetched, *outputs)

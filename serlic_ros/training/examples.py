"""Turns clouds into training windows, through the codec's own context code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from serlic_ros.cloud import Cloud
from serlic_ros.codec.analysis.reflectance_choice import (
    MIN_MODELLED_POINTS,
    choose_classes,
    find_reflectance,
    group_values,
)
from serlic_ros.codec.analysis.survey import survey
from serlic_ros.codec.common.dictionary import Dictionary
from serlic_ros.codec.frame.columns import from_keys, is_opaque, split_point
from serlic_ros.codec.geometry.polar import Polar, to_polar
from serlic_ros.codec.order.lines import Scan
from serlic_ros.codec.order.neighbours import find_neighbours
from serlic_ros.codec.reflectance.features import (
    FEATURE_ROWS,
    HINT_ROWS,
    INPUT_ROWS,
    LOOKUP_ROWS,
    MEMORY_ROWS,
    TRUE_CLASS,
    describe_step,
)
from serlic_ros.codec.reflectance.inputs import PointData, tabulate, to_sequence
from serlic_ros.codec.reflectance.windows import Cut, Windows, cut_windows
from serlic_ros.intrinsics import LANES
from serlic_ros.jit import kernel
from serlic_ros.model.config import Config
from serlic_ros.model.files import Calibration

NO_POINT = -1
_STRAYS = 1e-4  # the share of points at each end that do not count for a sensor's extent


class Sweep(NamedTuple):
    """The part of a cloud that the network sees, in scan order."""

    scan: Scan
    xyz: np.ndarray  # float64 [3, points]
    dictionary: Dictionary
    dtype: np.dtype


class Examples(NamedTuple):
    """Windows; the first axis of each array."""

    features: np.ndarray  # float16 [windows, window, features]
    hints: np.ndarray  # int32 [windows, window, lookups] with a softmax head; else float16 hints
    classes: np.ndarray  # int16 [windows, window]; NO_POINT past a window's end
    line: np.ndarray  # int64 [windows]
    shares: np.ndarray  # float32 [windows, classes]
    factors: np.ndarray  # float32 [windows, classes]

    def pick(self, windows: np.ndarray | slice) -> Examples:
        return Examples(*(array[windows] for array in self))


def to_sweeps(clouds: Iterable[Cloud]) -> Iterator[Sweep]:
    """Skips clouds in which the network would code nothing."""
    for cloud in clouds:
        axes, others = ([], []) if is_opaque(cloud) else split_point(cloud)
        if axes:
            point_bytes = cloud.point_bytes()
            found = survey(point_bytes, axes, others, cloud.width, None)
            scan = found.point_order.unique
            reflectance = find_reflectance(point_bytes, others, found.point_order)
            if reflectance and len(scan.order) >= MIN_MODELLED_POINTS:
                column, _, dictionary = reflectance
                rounded = found.point_bytes.take(scan.order, axis=0)
                xyz = np.array([axis.view(rounded) for axis in found.axes], np.float64)
                yield Sweep(scan, xyz, dictionary, column.dtype)


def calibrate(sweeps: list[Sweep], config: Config) -> Calibration:
    """For a model of one sensor, whose classes are the same in every frame."""
    with np.errstate(all="ignore"):
        values = [from_keys(s.dictionary.keys, s.dtype).astype(np.float32) for s in sweeps]
    numbers, counts = np.concatenate(values), np.concatenate([s.dictionary.counts for s in sweeps])
    finite = np.isfinite(numbers)
    distinct, ranks = np.unique(numbers[finite], return_inverse=True)
    classes = group_values(np.bincount(ranks, counts[finite]), config.classes)
    levels = distinct[np.unique(classes, return_index=True)[1]]
    if not config.is_paper:
        return Calibration(levels, np.empty(0, np.float32))
    distance, _, elevation = _to_polar(np.hstack([sweep.xyz[:, ::16] for sweep in sweeps]))
    limits = np.quantile([elevation, distance], [_STRAYS, 1 - _STRAYS], axis=1)
    return Calibration(levels, limits.T.ravel().astype(np.float32))


def to_examples(sweep: Sweep, config: Config, calibration: Calibration) -> Examples:
    classes = choose_classes(sweep.dictionary, sweep.dtype, calibration.levels, config)
    scan, polar = sweep.scan, _to_polar(sweep.xyz)
    sequence = to_sequence(
        config, calibration, scan.starts, polar, lambda: find_neighbours(scan, polar.azimuth)
    )
    known = classes.of_ranks(sweep.dictionary.ranks)[sequence.order]
    points, factors = tabulate(config, np.ones((1, config.classes)), classes, sequence, known)
    shares = classes.true_shares() if config.head == "mixture" else points.shares
    passes = cut_windows(sequence.starts, config, Cut(config.window, LANES))
    windows = Windows(*map(np.concatenate, zip(*passes, strict=True)))
    inputs = np.zeros((len(windows.first), config.window, INPUT_ROWS, LANES), np.float32)
    _describe(points, windows, np.zeros((len(inputs), MEMORY_ROWS, LANES), np.float32), inputs)
    used = windows.length > 0

    def rows(first: int, count: int, dtype: type) -> np.ndarray:
        by_window: np.ndarray = (
            inputs[:, :, first : first + count].astype(dtype).transpose(0, 3, 1, 2)
        )
        return np.ascontiguousarray(by_window[used])

    targets = rows(TRUE_CLASS, 1, np.int16)[..., 0]
    targets[np.arange(config.window) >= windows.length[used][:, None]] = NO_POINT
    lookups = len(config.lookups())
    return Examples(
        rows(FEATURE_ROWS, config.features, np.float16),
        rows(LOOKUP_ROWS, lookups, np.int32)
        if lookups
        else rows(HINT_ROWS, LOOKUP_ROWS - HINT_ROWS, np.float16),
        targets,
        windows.line[used].astype(np.int64),
        *(
            np.tile(np.pad(row, (0, config.classes - len(row))).astype("f4"), (len(targets), 1))
            for row in (shares, factors)
        ),
    )


def _to_polar(xyz: np.ndarray) -> Polar:
    return to_polar(np.pad(np.ascontiguousarray(xyz.T), ((0, 0), (0, 1))))


def join(parts: Iterable[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


@kernel
def _describe(points: PointData, windows: Windows, memory: np.ndarray, inputs: np.ndarray) -> None:
    for batch in range(len(inputs)):
        for step in range(inputs.shape[1]):
            describe_step(points, windows, batch, step, memory[batch], inputs[batch, step])

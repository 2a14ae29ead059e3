"""Runs the network over a frame on the CPU. `cuda/runner.py` has the same two functions."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from serlic_ros.codec.reflectance.inputs import PointData
from serlic_ros.codec.reflectance.lockstep import Coders, open_coders, take_classes
from serlic_ros.codec.reflectance.probabilities import (
    TRIPLE,
    Progress,
    Workspace,
    new_scratch,
    predict_batch,
    start_pass,
)
from serlic_ros.codec.reflectance.windows import Windows, busy_lanes
from serlic_ros.intrinsics import LANES, element, set_element
from serlic_ros.jit import kernel
from serlic_ros.model.files import Model
from serlic_ros.model.packing import Weights


def find_triples(
    model: Model, points: PointData, passes: list[Windows], factors: np.ndarray
) -> list[np.ndarray]:
    """For each lane, float32 [its points, TRIPLE], in the order of pass, step and batch."""
    counts = np.concatenate([windows.length for windows in passes]).sum(axis=0, dtype=np.int64)
    triples, ends = np.empty((len(points.links), TRIPLE), np.float32), np.cumsum(counts)
    cursors, scratch, unused = ends - counts, new_scratch(model), _no_coders()
    for windows in passes:
        progress = start_pass(model, windows, factors)
        _predict(model.weights, points, windows, progress, scratch, unused, triples, cursors)
    return [triples[start:end] for start, end in itertools.pairwise([0, *ends.tolist()])]


def find_classes(
    model: Model, points: PointData, passes: list[Windows], factors: np.ndarray, coders: Coders
) -> None:
    """Fill in the points' classes."""
    scratch, unused = new_scratch(model), (np.empty((0, TRIPLE), np.float32), np.empty(0, np.int64))
    for windows in passes:
        progress = start_pass(model, windows, factors)
        _predict(model.weights, points, windows, progress, scratch, coders, *unused)


@functools.cache
def _no_coders() -> Coders:
    return open_coders([])


@kernel
def _predict(
    weights: Weights,
    points: PointData,
    windows: Windows,
    progress: Progress,
    scratch: Workspace,
    coders: Coders,
    triples: np.ndarray,
    cursors: np.ndarray,
) -> None:
    """One pass. The decoder passes `coders`, and the encoder `triples` with each lane's cursor."""
    result, is_decoding = scratch.result, len(coders.states) > 0
    for step in range(int(windows.length[0, 0])):
        for batch in range(len(windows.first)):
            if step >= windows.length[batch, 0]:
                break
            predict_batch(weights, points, windows, progress, scratch, batch, step, is_decoding)
            if is_decoding:
                take_classes(points, windows, batch, step, result, coders)
                continue
            for lane in range(busy_lanes(windows, batch, step)):
                row = cursors[lane]
                cursors[lane] = row + 1
                for entry in range(TRIPLE):
                    weight = element(result, entry * LANES + lane)
                    set_element(triples, row * TRIPLE + entry, weight)

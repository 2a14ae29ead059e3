"""Runs the network over a frame on the CPU. `cuda/runner.py` has the same two functions."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from serlic_ros.codec.reflectance.probabilities import (
    SPARE_ENTRIES,
    SUMS,
    TRIPLE,
    WEIGHTS,
    Progress,
    Scratch,
    new_scratch,
    predict_batch,
    start_pass,
)
from serlic_ros.codec.reflectance.windows import ModelInput, PointData, Windows
from serlic_ros.intrinsics import LANES, store_at
from serlic_ros.jit import inline, kernel, unchecked
from serlic_ros.model.files import Model
from serlic_ros.model.mamba import TOKENS
from serlic_ros.model.packing import Weights
from serlic_ros.model.primitives import load, transpose


def find_triples(model: Model, given: ModelInput) -> np.ndarray:
    """float32 [points, TRIPLE], in the order of pass, step, batch and lane."""
    triples = np.empty((len(given.points.classes), TRIPLE), np.float32)
    done, scratch, unused = 0, new_scratch(model), np.empty(0, np.int64)
    for windows in given.passes:
        progress = start_pass(model, windows, given.factors)
        arguments = model.weights, given.points, windows, progress, scratch
        done += _predict(*arguments, triples[done:], unused, 0, int(windows.length.max()))
    return triples


def find_classes(
    model: Model, given: ModelInput, decode: Callable[[np.ndarray], np.ndarray]
) -> None:
    """Fill in the frame's classes. `decode` turns one step's rows into classes."""
    classes, scratch = given.points.classes, new_scratch(model)
    for windows in given.passes:
        progress = start_pass(model, windows, given.factors)
        rows = np.zeros((windows.first.size, model.config.classes + SPARE_ENTRIES), np.float32)
        places = np.empty(len(rows), np.int64)
        arguments = model.weights, given.points, windows, progress, scratch, rows, places
        for step in range(windows.length.max()):
            size = _predict_unchecked(*arguments, step, step + 1)
            classes[places[:size]] = decode(rows[:size])


@kernel
def _predict(
    weights: Weights,
    points: PointData,
    windows: Windows,
    progress: Progress,
    scratch: Scratch,
    rows: np.ndarray,
    places: np.ndarray,
    first_step: int,
    end_step: int,
) -> int:
    """Fill a row for each point at some steps, and return their number.

    Only the decoder passes `places`, for each row's point.
    """
    activations, is_decoding, count = scratch.activations, len(places) > 0, 0
    for step in range(first_step, end_step):
        for batch in range(len(windows.first)):
            lengths = windows.length[batch]
            if step >= lengths[0]:
                break
            predict_batch(
                weights,
                points,
                windows,
                progress,
                activations,
                scratch.inputs,
                batch,
                step,
                is_decoding,
            )
            if is_decoding:
                _copy_weights(activations, lengths, step, rows[count:])
            for lane in range(LANES):
                if step < lengths[lane]:
                    row = np.uint64(count)
                    rows[row, 0] = activations[SUMS, 0, lane]
                    if is_decoding:
                        places[row] = windows.first[batch, lane] + step
                    else:
                        rows[row, 1], rows[row, 2] = (
                            activations[SUMS, 1, lane],
                            activations[SUMS, 2, lane],
                        )
                    count += 1
    return count


_predict_unchecked = unchecked(_predict)


@inline
def _copy_weights(
    activations: np.ndarray, lengths: np.ndarray, step: int, rows: np.ndarray
) -> None:
    width = rows.shape[1]
    for first in range(0, width - SPARE_ENTRIES, LANES):
        transpose(activations[WEIGHTS, first:], activations[TOKENS])
        at = 1 + first
        for lane in range(LANES):
            if step < lengths[lane]:
                store_at(rows, at, load(activations[TOKENS], lane))
                at += width

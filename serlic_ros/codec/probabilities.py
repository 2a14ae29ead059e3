"""Runs the network over a frame's windows, and turns its curves into the coder's whole numbers.

constriction gives each entry of a row its weight plus 1, out of 2**24, and rescales nothing if
the row already adds up to that. So the decoder hands it whole rows, while the encoder, which knows
the class, hands it only three sums: before the class, the class, and after it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.context import (
    FETCHED_ROWS,
    MEMORY_ROWS,
    TRUE_CLASS,
    Surroundings,
    Windows,
    describe_step,
)
from serlic_ros.intrinsics import LANES, Lanes, floor, fma, splat, store_at
from serlic_ros.jit import inline, kernel
from serlic_ros.model import mamba
from serlic_ros.model.config import CLASSES, FEATURES, HINTS
from serlic_ros.model.lanes import (
    KEEP,
    aligned_zeros,
    clamp,
    dense,
    exp2,
    load,
    store,
    transpose,
)
from serlic_ros.model.mamba import Weights
from serlic_ros.model.mixture import draw_curve, shape_curve
from serlic_ros.model.store import Model

ROW = CLASSES + 2  # first what rounding leaves over, then the classes, then a zero
TRIPLE = 3
_TOTAL = 2.0**24
_SPENDABLE = _TOTAL - 512  # leaves room for the ones, and for rounding
_LEAST_PRIOR = 1e-9
_FEATURES, _HINTS = FETCHED_ROWS, FETCHED_ROWS + FEATURES


class Progress(NamedTuple):
    """Where one pass over some windows stands. All is float32 [..., rows, LANES]."""

    memory: np.ndarray  # by batch, as are the next three
    states: np.ndarray
    lasers: np.ndarray  # the embedding of each window's laser
    priors: np.ndarray  # a factor for each class
    activations: np.ndarray
    inputs: np.ndarray  # what is fetched, then the features, then the hints


def start_pass(model: Model, windows: Windows, factors: np.ndarray) -> Progress:
    def by_window(table: np.ndarray) -> np.ndarray:
        rows = aligned_zeros(len(windows.line), table.shape[1], LANES)
        rows[:] = table.take(windows.line, axis=0, mode="clip").swapaxes(1, 2)
        return rows

    return Progress(
        aligned_zeros(len(windows.line), MEMORY_ROWS, LANES),
        mamba.new_states(model.config, len(windows.line)),
        by_window(model.line_bias),
        by_window(np.maximum(model.line_prior * factors, _LEAST_PRIOR)),
        mamba.new_activations(model.config),
        aligned_zeros(_HINTS + 1 + HINTS, LANES),
    )


@kernel
def predict(
    weights: Weights,
    frame: Surroundings,
    windows: Windows,
    progress: Progress,
    rows: np.ndarray,
    places: np.ndarray,
    first_step: int,
    end_step: int,
) -> int:
    """Fill a row for each point at a range of steps, and return their number.

    With rows of ROW, for the decoder, `places` gets each row's point. With rows of TRIPLE the
    classes must be known. Rows are in the order of step, batch and lane.
    """
    activations, inputs = progress.activations, progress.inputs
    features, hints, curve = inputs[_FEATURES:], inputs[_HINTS:], activations[2]
    count = 0
    for step in range(first_step, end_step):
        for batch in range(len(windows.first)):
            memory, lengths = progress.memory[batch], windows.length[batch]
            describe_step(frame, windows, batch, step, memory, inputs, features, hints)
            mamba.embed(weights, features, hints[0], progress.lasers[batch], activations[0])
            mamba.run_layers(weights, step, progress.states[batch], activations)
            dense(weights.head, activations[1], curve, KEEP)
            if len(weights.class_bias):
                for k in range(CLASSES):
                    store(curve, k, exp2(load(curve, k)))
            else:
                shape_curve(curve, hints, activations[3])
                draw_curve(activations[3], load(hints, 0), frame.shares, curve)
            scale = _SPENDABLE / _weigh(curve, progress.priors[batch])
            if rows.shape[1] == TRIPLE:
                _sum_triples(curve, scale, load(inputs, TRUE_CLASS), activations[3])
            else:
                _make_rows(curve, scale, activations[3], activations[4])
            for lane in range(LANES):
                if step < lengths[lane]:
                    if rows.shape[1] == TRIPLE:
                        for entry in range(TRIPLE):
                            rows[np.uint64(count), entry] = activations[3, entry, lane]
                    else:
                        _copy_row(activations[3], activations[4], lane, rows[count])
                        places[count] = windows.first[batch, lane] + step
                    count += 1
    return count


@inline
def _weigh(curve: np.ndarray, priors: np.ndarray) -> Lanes:
    """Multiply the curve by the priors, and return its sum."""
    summed = splat(0.0)
    for k in range(0, CLASSES, 2):
        even, odd = load(curve, k) * load(priors, k), load(curve, k + 1) * load(priors, k + 1)
        store(curve, k, even)
        store(curve, k + 1, odd)
        summed = summed + (even + odd)
    return summed


@inline
def _sum_triples(curve: np.ndarray, scale: Lanes, true_class: Lanes, triples: np.ndarray) -> None:
    """All sums are of whole numbers below 2**24, and so exact."""
    from_class = after = is_after = splat(0.0)
    for k in range(CLASSES):
        weight, is_from = floor(load(curve, k) * scale), clamp((k + 1) - true_class, 0.0, 1.0)
        from_class, after = fma(is_from, weight, from_class), fma(is_after, weight, after)
        is_after = is_from
    later_classes = (CLASSES - 1) - true_class
    store(triples, 0, (_TOTAL - TRIPLE) - from_class - later_classes)
    store(triples, 1, from_class - after)
    store(triples, 2, after + later_classes)


@inline
def _make_rows(curve: np.ndarray, scale: Lanes, by_lane: np.ndarray, left: np.ndarray) -> None:
    """The weights, two rows of `by_lane` for each lane, and what they leave in row 0 of `left`."""
    unspent = splat(_TOTAL - ROW)
    for k in range(CLASSES):
        weight = floor(load(curve, k) * scale)
        store(curve, k, weight)
        unspent = unspent - weight
    store(left, 0, unspent)
    transpose(curve, by_lane, CLASSES)


@inline
def _copy_row(by_lane: np.ndarray, left: np.ndarray, lane: int, row: np.ndarray) -> None:
    row[0], row[ROW - 1] = left[0, lane], 0.0
    store_at(row, 1, load(by_lane, 2 * lane))
    store_at(row, 1 + LANES, load(by_lane, 2 * lane + 1))

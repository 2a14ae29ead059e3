"""One step of one batch: from the frame, through the network, to the coder's whole numbers.

constriction gives each entry of a row its weight plus 1, out of 2**24, and rescales nothing if
the row already adds up to that. So the decoder hands it whole rows: what rounding leaves over, the
classes, and a zero. The encoder, which knows the class, hands it only three sums: before the
class, the class, and after it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.reflectance.features import (
    FEATURE_ROWS,
    HINT_ROWS,
    INPUT_ROWS,
    LOOKUP_ROWS,
    MEMORY_ROWS,
    TRUE_CLASS,
    describe_step,
)
from serlic_ros.codec.reflectance.windows import PointData, Windows
from serlic_ros.intrinsics import LANES, Lanes, floor, fma, splat
from serlic_ros.jit import inline
from serlic_ros.model import mamba
from serlic_ros.model.files import Model
from serlic_ros.model.layers import aligned_zeros, clamp, exp2
from serlic_ros.model.mamba import OUTPUTS, SELECTION, run_network
from serlic_ros.model.mixture import draw_curve, shape_curve
from serlic_ros.model.packing import Weights
from serlic_ros.model.primitives import is_first_thread, load, store, sync_threads

TRIPLE = 3
SPARE_ENTRIES = 2  # of a decoder's row
WEIGHTS, SUMS = OUTPUTS, SELECTION  # the activations in which `predict_batch` leaves its results

_TOTAL = 1 << 24
_SPENDABLE = _TOTAL - 1024  # leaves room for the ones, and for rounding
_LEAST_PRIOR = 1e-9


class Progress(NamedTuple):
    """Where one pass over some windows stands. All is float32 [batches, ..., LANES]."""

    memory: np.ndarray
    states: np.ndarray
    lasers: np.ndarray  # the embedding of each window's laser
    priors: np.ndarray  # a factor for each class


class Scratch(NamedTuple):
    activations: np.ndarray
    inputs: np.ndarray


def start_pass(model: Model, windows: Windows, factors: np.ndarray) -> Progress:
    def by_window(table: np.ndarray) -> np.ndarray:
        rows = aligned_zeros(len(windows.line), table.shape[1], LANES)
        rows[:] = table.take(windows.line, axis=0, mode="clip").swapaxes(1, 2)
        return rows

    return Progress(
        aligned_zeros(len(windows.line), MEMORY_ROWS, LANES),
        mamba.new_states(model.config, len(windows.line)),
        by_window(model.line_embedding),
        by_window(np.maximum(model.line_prior * factors, _LEAST_PRIOR)),
    )


def new_scratch(model: Model, *copies: int) -> Scratch:
    activations = aligned_zeros(*copies, *mamba.activation_shape(model.config))
    return Scratch(activations, aligned_zeros(*copies, INPUT_ROWS, LANES))


@inline
def predict_batch(
    weights: Weights,
    points: PointData,
    windows: Windows,
    progress: Progress,
    activations: np.ndarray,
    inputs: np.ndarray,
    batch: int,
    step: int,
    is_decoding: bool,
) -> None:
    """Leaves the encoder's triples in the first rows of SUMS; for the decoder, it leaves the
    classes' WEIGHTS, and what is left over in row 0 of SUMS."""
    if is_first_thread():
        describe_step(points, windows, batch, step, progress.memory[batch], inputs)
    sync_threads()
    features, lookups, hints = inputs[FEATURE_ROWS:], inputs[LOOKUP_ROWS:], inputs[HINT_ROWS:]
    run_network(
        weights,
        step,
        features,
        lookups,
        progress.lasers[batch],
        progress.states[batch],
        activations,
    )
    if is_first_thread():
        curve, sums, classes = activations[WEIGHTS], activations[SUMS], len(points.shares)
        if len(weights.tables):  # only a softmax head has any
            for k in range(classes):
                store(curve, k, exp2(load(curve, k)))
        else:
            shape_curve(curve, hints, sums)
            draw_curve(sums, load(hints, 0), points.shares, curve)
        scale = _SPENDABLE / _weigh(curve, progress.priors[batch])
        if is_decoding:
            _round_weights(curve, classes, scale, sums)
        else:
            _sum_triples(curve, classes, scale, load(inputs, TRUE_CLASS), sums)


@inline
def _weigh(curve: np.ndarray, priors: np.ndarray) -> Lanes:
    """Multiply the curve by the priors, and return its sum."""
    summed = splat(0.0)
    for k in range(0, len(priors), 2):
        even, odd = load(curve, k) * load(priors, k), load(curve, k + 1) * load(priors, k + 1)
        store(curve, k, even)
        store(curve, k + 1, odd)
        summed = summed + (even + odd)
    return summed


@inline
def _sum_triples(
    curve: np.ndarray, classes: int, scale: Lanes, true_class: Lanes, sums: np.ndarray
) -> None:
    """All sums are of whole numbers below 2**24, and so exact."""
    from_class = after = is_after = splat(0.0)
    for k in range(classes):
        weight, is_from = floor(load(curve, k) * scale), clamp((k + 1) - true_class, 0.0, 1.0)
        from_class, after = fma(is_from, weight, from_class), fma(is_after, weight, after)
        is_after = is_from
    later_classes = (classes - 1) - true_class
    store(sums, 0, (_TOTAL - TRIPLE) - from_class - later_classes)
    store(sums, 1, from_class - after)
    store(sums, 2, after + later_classes)


@inline
def _round_weights(curve: np.ndarray, classes: int, scale: Lanes, sums: np.ndarray) -> None:
    unspent = splat(_TOTAL - SPARE_ENTRIES - classes)
    for k in range(classes):
        weight = floor(load(curve, k) * scale)
        store(curve, k, weight)
        unspent = unspent - weight
    store(sums, 0, unspent)

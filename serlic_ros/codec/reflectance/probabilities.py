"""One step of one batch: from the points, through the network, to the coder's whole numbers.

A class owns the numbers from its lower *edge* up to the next class's, out of TOTAL. constriction
gives each entry of a row its weight plus 1, and rescales nothing if the row already adds up. So the
encoder hands it *triples*: the weights before the true class, of it, and after it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.reflectance.features import (
    EARLIER_CLASS,
    FEATURE_ROWS,
    HINT_ROWS,
    INPUT_ROWS,
    LAST_CLASS,
    LOOKUP_ROWS,
    MEMORY_ROWS,
    TRUE_CLASS,
    describe_step,
)
from serlic_ros.codec.reflectance.inputs import PointData
from serlic_ros.codec.reflectance.windows import Windows
from serlic_ros.intrinsics import LANES, Lanes, floor, splat
from serlic_ros.jit import inline
from serlic_ros.model import mamba, mixture
from serlic_ros.model.bells import draw_curve, shape_curve
from serlic_ros.model.files import Model
from serlic_ros.model.layers import aligned_zeros, exp2
from serlic_ros.model.mamba import OUTPUTS, run_network
from serlic_ros.model.mixture import TOTAL, lower_edge, shape_mixture
from serlic_ros.model.packing import Weights
from serlic_ros.model.primitives import is_first_thread, load, pick, store, sync_threads

TRIPLE = 3

# Part of the frame format.
_SPENDABLE = TOTAL - 1024  # leaves room for the ones, and for rounding
_LEAST_PRIOR = 1e-9


class Progress(NamedTuple):
    """Where one pass over some windows stands. All is float32 [batches, ..., LANES]."""

    memory: np.ndarray
    states: np.ndarray
    lasers: np.ndarray  # the embedding of each window's laser
    priors: np.ndarray  # a factor for each class, unless the head is a mixture


class Workspace(NamedTuple):
    activations: np.ndarray
    inputs: np.ndarray
    result: np.ndarray  # see `predict_batch`


def start_pass(model: Model, windows: Windows, factors: np.ndarray) -> Progress:
    lines = windows.line.astype(np.intp)

    def by_window(table: np.ndarray) -> np.ndarray:
        rows = aligned_zeros(len(lines), table.shape[1], LANES)
        rows[:] = table.take(lines, axis=0, mode="clip").swapaxes(1, 2)
        return rows

    priors = model.line_prior[:, :0]
    if model.config.head != "mixture":
        priors = np.maximum(model.line_prior * factors, _LEAST_PRIOR)
    return Progress(
        aligned_zeros(len(lines), MEMORY_ROWS, LANES),
        mamba.new_states(model.config, len(lines)),
        by_window(model.line_embedding),
        by_window(priors),
    )


def new_scratch(model: Model, *copies: int) -> Workspace:
    config = model.config
    rows = mixture.SHAPE_ROWS if config.head == "mixture" else config.classes + 1
    shapes = mamba.activation_shape(config), (INPUT_ROWS, LANES), (rows, LANES)
    return Workspace(*(aligned_zeros(*copies, *shape) for shape in shapes))


@inline
def predict_batch(
    weights: Weights,
    points: PointData,
    windows: Windows,
    progress: Progress,
    scratch: Workspace,
    batch: int,
    step: int,
    is_decoding: bool,
) -> None:
    """The encoder's result is its triples. The decoder's is a mixture's shape, or all edges."""
    activations, inputs, result = scratch.activations, scratch.inputs, scratch.result
    if is_first_thread():
        describe_step(points, windows, batch, step, progress.memory[batch], inputs)
    sync_threads()
    features, lookups, hints = inputs[FEATURE_ROWS:], inputs[LOOKUP_ROWS:], inputs[HINT_ROWS:]
    lasers, states = progress.lasers[batch], progress.states[batch]
    run_network(weights, step, features, lookups, lasers, states, activations)
    if not is_first_thread():
        return
    outputs, true_class, edges = activations[OUTPUTS], load(inputs, TRUE_CLASS), points.edges
    if len(edges):
        store(result, mixture.LAST_CLASS, load(inputs, LAST_CLASS))
        store(result, mixture.EARLIER_CLASS, load(inputs, EARLIER_CLASS))
        store(result, mixture.TABLE, load(windows.line, batch) * points.entries)
        shape_mixture(outputs, hints, edges, result)
        if not is_decoding:
            low = lower_edge(result, edges, true_class)
            _store_triples(result, low, lower_edge(result, edges, true_class + 1.0))
        return
    classes = len(points.shares)
    if len(weights.tables):  # only a softmax head has any
        for k in range(classes):
            store(outputs, k, exp2(load(outputs, k)))
    else:
        shape_curve(outputs, hints, result)
        draw_curve(result, load(hints, 0), points.shares, outputs)
    scale = _SPENDABLE / _weigh(outputs, progress.priors[batch])
    _round_to_edges(outputs, classes, scale, true_class, result, is_decoding)


@inline
def _store_triples(result: np.ndarray, low: Lanes, high: Lanes) -> None:
    store(result, 0, low - 1.0)
    store(result, 1, high - low - 1.0)
    store(result, 2, (TOTAL - 1) - high)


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
def _round_to_edges(
    curve: np.ndarray,
    classes: int,
    scale: Lanes,
    true_class: Lanes,
    result: np.ndarray,
    is_decoding: bool,
) -> None:
    """From the top down, so that what rounding leaves over lies below class 0. Sums are exact."""
    edge = splat(TOTAL - 1)
    store(result, classes, edge)
    for k in range(classes - 1, -1, -1):
        edge = edge - (floor(load(curve, k) * scale) + 1.0)
        store(result, k, edge)
    if not is_decoding:
        _store_triples(result, pick(result, true_class), pick(result, true_class + 1.0))

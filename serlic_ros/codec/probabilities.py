"""Runs the network over a frame's windows, and turns its curves into the coder's whole numbers.

constriction gives each entry of a row its weight plus 1, out of 2**24, and rescales nothing if
the row already adds up to that. So the decoder hands it whole rows, while the encoder, which knows
the class, hands it only three sums: before the class, the class, and after it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.context import FETCHED_ROWS, MEMORY_ROWS, Surroundings, Windows, describe_step
from serlic_ros.intrinsics import (
    LANES,
    Lanes,
    at_least,
    floor,
    fma,
    lane_numbers,
    store_at,
    total,
)
from serlic_ros.jit import inline, kernel
from serlic_ros.model import mamba
from serlic_ros.model.config import CLASSES, FEATURES, HINTS
from serlic_ros.model.lanes import affine, aligned_zeros, clamp, exp2, load, store
from serlic_ros.model.mamba import Weights
from serlic_ros.model.mixture import curve, shape_curve
from serlic_ros.model.store import Model

ROW = CLASSES + 2  # first what rounding leaves over, then the classes, then a zero
TRIPLE = 3
_TOTAL = 2.0**24
_SPENDABLE = _TOTAL - 256  # leaves room for the ones, and for rounding
_PATIENCE = 24.0  # a line's own counts outweigh the model once a class was expected this often
_REVISION_STEPS = 4

_START, _SEEN, _EXPECTED, _PRIOR = range(4)
_FEATURES, _HINTS = FETCHED_ROWS, FETCHED_ROWS + FEATURES


class Progress(NamedTuple):
    """Where one pass over some windows stands."""

    memory: np.ndarray  # [batches, MEMORY_ROWS, LANES]
    states: np.ndarray
    tallies: np.ndarray  # [lines, 4, CLASSES]: first prior, seen, expected, current prior
    activations: np.ndarray
    inputs: np.ndarray  # what is fetched, then the features, then the hints


def start_pass(model: Model, windows: Windows, factors: np.ndarray) -> Progress:
    batches, lines = len(windows.first), int(windows.line.max()) + 1
    tallies = aligned_zeros(lines, 4, CLASSES)
    tallies[:, _START] = model.weights.line_prior.take(np.arange(lines), 0, mode="clip") * factors
    return Progress(
        aligned_zeros(batches, MEMORY_ROWS, LANES),
        mamba.new_states(model.config, batches),
        tallies,
        mamba.new_activations(model.config),
        aligned_zeros(_HINTS + 1 + HINTS, LANES),
    )


@kernel
def predict(
    weights: Weights,
    frame: Surroundings,
    windows: Windows,
    progress: Progress,
    steps: tuple[int, int],
    rows: np.ndarray,
    places: np.ndarray,
) -> int:
    """Fill a row for each point at the given range of steps, and return their number.

    With rows of ROW, for the decoder, `places` gets each row's point. With rows of TRIPLE the
    classes must be known.
    """
    tallies, activations, inputs = progress.tallies, progress.activations, progress.inputs
    features, hints = inputs[_FEATURES:], inputs[_HINTS:]
    is_softmax = len(weights.class_bias) > 0
    count = 0
    for step in range(*steps):
        if step % _REVISION_STEPS == 0:
            _revise_priors(tallies)
        for batch in range(len(windows.first)):
            describe_step(
                frame, windows, batch, step, progress.memory[batch], inputs, features, hints
            )
            mamba.embed(weights, features, hints[0], windows.line[batch], activations[0])
            mamba.run_layers(weights, step, progress.states[batch], activations)
            if not is_softmax:
                affine(weights.head, activations[1], activations[2])
                shape_curve(activations[2], hints, activations[3])
            for lane in range(LANES):
                if step < windows.length[batch, lane]:
                    tally, last = tallies[np.uint64(windows.line[batch, lane])], hints[0, lane]
                    tally[_SEEN, np.uint64(int(last))] += np.float32(step > 0)
                    if is_softmax:
                        low, high = _exponentials(weights.head, activations[1], lane)
                    else:
                        low, high = _bells(activations[3], lane, last, frame.shares)
                    is_counted = step + 1 < windows.length[batch, lane]
                    low, high = _to_weights(low, high, tally, is_counted)
                    place = windows.first[batch, lane] + step
                    if rows.shape[1] == TRIPLE:
                        _write_triple(low, high, frame.classes[np.uint64(place)], rows[count])
                    else:
                        _write_row(low, high, rows[count])
                        places[count] = place
                    count += 1
    return count


@inline
def _revise_priors(tallies: np.ndarray) -> None:
    """Each laser favours values of its own. Scale the prior by seen over expected."""
    for line in range(len(tallies)):
        tally = tallies[line]
        for half in range(2):
            start = load(tally[_START], half)
            expected = fma(load(tally[_EXPECTED], half), start, _PATIENCE)
            prior = start * (load(tally[_SEEN], half) + _PATIENCE) / expected
            store(tally[_PRIOR], half, at_least(prior, 1e-9))


@inline
def _exponentials(head: np.ndarray, hidden: np.ndarray, lane: int) -> tuple[Lanes, Lanes]:
    size = len(head) - 1
    low, high = load(head, 2 * size), load(head, 2 * size + 1)
    for k in range(size):
        low = fma(hidden[k, lane], load(head, 2 * k), low)
        high = fma(hidden[k, lane], load(head, 2 * k + 1), high)
    return exp2(low), exp2(high)


@inline
def _bells(shape: np.ndarray, lane: int, last: float, shares: np.ndarray) -> tuple[Lanes, Lanes]:
    low = curve(shape, lane, last, lane_numbers(), load(shares, 0))
    return low, curve(shape, lane, last, lane_numbers() + LANES, load(shares, 1))


@inline
def _to_weights(
    low: Lanes, high: Lanes, tally: np.ndarray, is_counted: bool
) -> tuple[Lanes, Lanes]:
    """Whole numbers in proportion to curve * prior, for the lower and the upper classes."""
    weighted = low * load(tally[_PRIOR], 0), high * load(tally[_PRIOR], 1)
    scale = np.float32(1) / total(weighted[0] + weighted[1])
    if is_counted:  # a window's last class is never seen in time, so it is not expected either
        store(tally[_EXPECTED], 0, fma(low, scale, load(tally[_EXPECTED], 0)))
        store(tally[_EXPECTED], 1, fma(high, scale, load(tally[_EXPECTED], 1)))
    scale *= np.float32(_SPENDABLE)
    return floor(weighted[0] * scale), floor(weighted[1] * scale)


@inline
def _write_row(low: Lanes, high: Lanes, row: np.ndarray) -> None:
    row[0] = np.float32(_TOTAL - ROW) - total(low + high)
    store_at(row, 1, low)
    store_at(row, 1 + LANES, high)
    row[ROW - 1] = 0.0


@inline
def _write_triple(low: Lanes, high: Lanes, true_class: int, row: np.ndarray) -> None:
    """All sums are of whole numbers below 2**24, and so exact."""
    beyond = lane_numbers() - true_class
    after = total(fma(clamp(beyond, 0.0, 1.0), low, clamp(beyond + LANES, 0.0, 1.0) * high))
    from_class = fma(
        clamp(beyond + 1.0, 0.0, 1.0), low, clamp(beyond + (LANES + 1), 0.0, 1.0) * high
    )
    row[1] = total(from_class) - after
    row[2] = after + (CLASSES - 1 - true_class)
    row[0] = _TOTAL - TRIPLE - row[1] - row[2]

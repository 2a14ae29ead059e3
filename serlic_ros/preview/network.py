"""The network that predicts which children a node has. It is all integers, so exact on any CPU.

Each input is a byte, and the first layer is a sum of one row for each. The second layer also runs
once a node. A small head then predicts each child, from the answers for the children before it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import (
    INTS,
    SHORTS,
    add_integers,
    element,
    load_integers,
    pair_products,
    rectify_integers,
    shift_integers,
    store_integers,
    to_shorts,
    total,
)
from serlic_ros.jit import inline
from serlic_ros.preview.decisions import ONE

WIDTH = SHORTS  # of both layers
# What stands for 1, as a power of two: in the first layer's rows, in the second's weights and
# outputs, and in the head's weights. The head gives the logarithm of the odds, in bits.
FIRST_UNIT, SECOND_UNIT, OUTPUT_UNIT, HEAD_UNIT = 9, 11, 8, 10
ROWS = 256 + 3  # for an input. Without the gap, all rows for 0 would share one set of the cache
_STEP_SHIFT = OUTPUT_UNIT + HEAD_UNIT - 4  # to sixteenths of a bit
_MOST_STEPS = 176


def _probabilities() -> np.ndarray:
    odds = np.cumprod([1.0, *[1.0442737824274138] * _MOST_STEPS])  # 2 ** (1 / 16)
    less = np.rint(ONE / (1 + odds)).astype(np.int16)
    return np.concatenate([less[:0:-1], ONE - less])


_PROBABILITIES = _probabilities()


class OctreeWeights(NamedTuple):
    first: np.ndarray  # int16 [inputs, ROWS, 32]
    second: np.ndarray  # int16 [16 pairs of inputs, 32, 2]
    second_bias: np.ndarray  # int32 [32]
    heads: np.ndarray  # int16 [256, 2, 32]: a bias and weights, by 1 and the answers so far


@inline
def first_layer(
    network: OctreeWeights,
    inputs: np.ndarray,
    start: int,
    count: int,
    hidden: np.ndarray,
    lane: int,
) -> None:
    """From the bytes at `start`, to 32 int16s in a row of hidden int32 [lanes, 16]."""
    table = network.first
    summed = load_integers(table, element(inputs, start) * WIDTH)
    for number in range(1, count):
        row = number * ROWS + element(inputs, start + number)
        summed = add_integers(summed, load_integers(table, row * WIDTH))
    store_integers(hidden, lane * INTS, rectify_integers(summed))


@inline
def second_layer(
    network: OctreeWeights, hidden: np.ndarray, outputs: np.ndarray, lane: int
) -> None:
    """To a row of outputs int16 [lanes, 32]."""
    low, high = load_integers(network.second_bias, 0), load_integers(network.second_bias, INTS)
    for pair in range(WIDTH // 2):
        both, start = element(hidden, lane * INTS + pair), pair * 2 * SHORTS
        low = add_integers(low, pair_products(load_integers(network.second, start), both))
        weights = load_integers(network.second, start + SHORTS)
        high = add_integers(high, pair_products(weights, both))
    shift = FIRST_UNIT + SECOND_UNIT - OUTPUT_UNIT
    shorts = to_shorts(shift_integers(low, shift), shift_integers(high, shift))
    store_integers(outputs, lane * SHORTS, shorts)


@inline
def probability(network: OctreeWeights, outputs: np.ndarray, lane: int, answers: int) -> int:
    """That the next child is occupied. `answers` is a 1, and then a bit for each child so far."""
    bias = load_integers(network.heads, answers * 2 * SHORTS)
    weights = load_integers(network.heads, answers * 2 * SHORTS + SHORTS)
    hidden = rectify_integers(add_integers(load_integers(outputs, lane * SHORTS), bias))
    steps = (total(pair_products(hidden, weights)) >> _STEP_SHIFT - 1) + 1 >> 1
    return element(_PROBABILITIES, max(-_MOST_STEPS, min(steps, _MOST_STEPS)) + _MOST_STEPS)

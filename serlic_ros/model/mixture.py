"""The mixture head: a distribution whose cumulative form is closed, so no class needs a visit.

It is a sum of PEAKS bells, spikes at the last two classes and at class 0, and the frame's own
histogram. The encoder evaluates it at the two edges of the true class, and the decoder searches.
`training/mixture.py` is the same in PyTorch.
"""

import numpy as np

from serlic_ros.intrinsics import Lanes, absolute, at_most, copysign, floor, fma, splat
from serlic_ros.jit import inline
from serlic_ros.model.bells import SPIKE_ROW, height, peak_centre
from serlic_ros.model.config import MAX_CLASSES, MIXTURE_SPIKES, PEAK_OUTPUTS, PEAKS
from serlic_ros.model.layers import clamp, exp2
from serlic_ros.model.primitives import gather, load, store

# Part of the frame format.
TOTAL = 1 << 24  # what constriction's probabilities add up to
SLACK = 32  # each class gets this much more, which outweighs all rounding
SPENDABLE = TOTAL - 2 * SLACK * MAX_CLASSES
LOG_SHARPNESS = (-9.0, 3.0)
FAR = 64.0  # beyond this, a bell's tail is nothing beside 1

# Rows of a *shape*: weight, sharpness and centre of each bell, the spikes' weights, then these.
LAST_CLASS, EARLIER_CLASS, TABLE = (SPIKE_ROW + MIXTURE_SPIKES + row for row in range(3))
SHAPE_ROWS = TABLE + 1


@inline
def shape_mixture(
    outputs: np.ndarray, hints: np.ndarray, edges: np.ndarray, shape: np.ndarray
) -> None:
    """From the head's outputs and the hints. `shape` has its last three rows already.

    `edges` is [entries, 4]. For each laser and class it has the lower edge's position, the share
    of the points below it, its least number, and the position of the class's middle.
    """
    anchor = gather(edges, load(shape, TABLE) + load(shape, LAST_CLASS))[3]
    weights = splat(0.0)
    for peak in range(PEAKS):
        row = peak * PEAK_OUTPUTS
        store(shape, 3 * peak, height(load(outputs, row)))
        store(shape, 3 * peak + 1, exp2(clamp(load(outputs, row + 1), *LOG_SHARPNESS)))
        store(shape, 3 * peak + 2, peak_centre(outputs, hints, row, anchor))
        weights = weights + load(shape, 3 * peak)
    for spike in range(MIXTURE_SPIKES):
        store(shape, SPIKE_ROW + spike, height(load(outputs, PEAKS * PEAK_OUTPUTS + spike)))
        weights = weights + load(shape, SPIKE_ROW + spike)
    scale = SPENDABLE / weights
    for peak in range(PEAKS):
        store(shape, 3 * peak, load(shape, 3 * peak) * scale)
    for spike in range(MIXTURE_SPIKES):
        store(shape, SPIKE_ROW + spike, load(shape, SPIKE_ROW + spike) * scale)


@inline
def lower_edge(shape: np.ndarray, edges: np.ndarray, k: Lanes) -> Lanes:
    """The first of the numbers, out of TOTAL, that belong to class k."""
    position, share, least, _ = gather(edges, load(shape, TABLE) + k)
    below = share * load(shape, SPIKE_ROW + 2)
    below = fma(at_most(k, 1.0), load(shape, SPIKE_ROW + 1), below)
    below = fma(clamp(k - load(shape, LAST_CLASS), 0.0, 1.0), load(shape, SPIKE_ROW), below)
    below = fma(clamp(k - load(shape, EARLIER_CLASS), 0.0, 1.0), load(shape, SPIKE_ROW + 3), below)
    for peak in range(PEAKS):
        distance = (position - load(shape, 3 * peak + 2)) * load(shape, 3 * peak + 1)
        below = fma(_sigmoid(distance), load(shape, 3 * peak), below)
    return at_most(floor(below) + least, TOTAL - 1)


@inline
def _sigmoid(x: Lanes) -> Lanes:
    """Close to the distribution function of Student's t, for one division."""
    size = at_most(absolute(x), FAR)
    base = 1.0 / fma(fma(size, 2.5, 1.0), size, 1.0)
    square = base * base
    return copysign(fma(square * square, -0.5, 0.5), x) + 0.5


@inline
def search(
    shape: np.ndarray, edges: np.ndarray, first_bit: int, quantile: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """The class that owns a number, and its two edges. No class is as high as 2 * `first_bit`."""
    k, low, high = splat(0.0), splat(1.0), splat(TOTAL - 1)
    bit = first_bit
    while bit:
        edge = lower_edge(shape, edges, k + bit)
        is_above = clamp(quantile - edge + 1.0, 0.0, 1.0)
        k, low = fma(is_above, bit, k), fma(is_above, edge - low, low)
        high = fma(is_above, high - edge, edge)
        bit >>= 1
    return k, low, high

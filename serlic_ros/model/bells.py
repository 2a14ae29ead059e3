"""The bells head: turns the outputs into a curve over all classes.

The curve is a sum of PEAKS bells, a spike at the previous class, a spike at class 0, and the
frame's own histogram. Each bell is placed by a weighted sum of the hints. Nothing here depends on
what a class means to a sensor, which is why one model serves many.
"""

import numpy as np

from serlic_ros.intrinsics import Lanes, absolute, at_least, fma
from serlic_ros.jit import inline
from serlic_ros.model.config import HINTS, PEAK_OUTPUTS, PEAKS, SPIKES
from serlic_ros.model.layers import clamp, exp2
from serlic_ros.model.primitives import load, store

# Rows of a *shape*: height, sharpness and centre of each bell, then the spikes' heights.
SPIKE_ROW = 3 * PEAKS
MAX_LOG_HEIGHT = 16.0
LOG_SHARPNESS = (-8.0, 1.5)
_MAX_CENTRE = 256.0


@inline
def shape_curve(outputs: np.ndarray, hints: np.ndarray, shape: np.ndarray) -> None:
    """From [BELL_OUTPUTS, LANES] and [1 + HINTS, LANES] to [SPIKE_ROW + SPIKES, LANES]."""
    for peak in range(PEAKS):
        row = peak * PEAK_OUTPUTS
        sharpness = exp2(clamp(load(outputs, row + 1), *LOG_SHARPNESS))
        store(shape, 3 * peak, height(load(outputs, row)) * sharpness)
        store(shape, 3 * peak + 1, sharpness)
        store(shape, 3 * peak + 2, peak_centre(outputs, hints, row, load(hints, 0)))
    for spike in range(SPIKES):
        store(shape, SPIKE_ROW + spike, height(load(outputs, PEAKS * PEAK_OUTPUTS + spike)))


@inline
def peak_centre(outputs: np.ndarray, hints: np.ndarray, row: int, anchor: Lanes) -> Lanes:
    centre = anchor + load(outputs, row + 2)
    for hint in range(HINTS):
        centre = fma(load(outputs, row + 3 + hint), load(hints, 1 + hint), centre)
    return clamp(centre, -_MAX_CENTRE, _MAX_CENTRE)


@inline
def height(output: Lanes) -> Lanes:
    return exp2(clamp(output, -MAX_LOG_HEIGHT, MAX_LOG_HEIGHT))


@inline
def bell(shape: np.ndarray, peak: int, k: int) -> tuple[Lanes, Lanes, Lanes]:
    """Student's t with 7 degrees of freedom at class k; also its argument d and 1 / (1 + d * d)."""
    distance = (k - load(shape, 3 * peak + 2)) * load(shape, 3 * peak + 1)
    base = 1.0 / fma(distance, distance, 1.0)
    square = base * base
    return square * square * load(shape, 3 * peak), distance, base


@inline
def spike_at(centre: Lanes, k: int) -> Lanes:
    """1 where a whole number `centre` is k, else 0."""
    return at_least(1.0 - absolute(centre - k), 0.0)


@inline
def draw_curve(shape: np.ndarray, last: Lanes, shares: np.ndarray, curve: np.ndarray) -> None:
    """Fill [classes, LANES]."""
    for k in range(len(shares)):
        value = fma(
            spike_at(last, k), load(shape, SPIKE_ROW), shares[k] * load(shape, SPIKE_ROW + 2)
        )
        for peak in range(PEAKS):
            value = value + bell(shape, peak, k)[0]
        store(curve, k, value)
    store(curve, 0, load(curve, 0) + load(shape, SPIKE_ROW + 1))

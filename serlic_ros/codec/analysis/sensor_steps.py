"""Finds the steps in which a sensor turns, and those in which it measures ranges."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import TURN, sincos
from serlic_ros.jit import kernel

_MAX_DIVISIONS = 40
_COHERENCE_SAMPLE = 256
_RANGE_STEPS = (
    np.array([*np.arange(1, 10, 0.25), *range(10, 51, 5), 1.953125, 3.90625, 7.8125]) / 1000
)


class Steps(NamedTuple):
    """A way to count the turn between points."""

    angle: float
    usual: float
    a_firing: float
    are_coded: bool = True


def middle_of(values: np.ndarray) -> float:
    """A median that is one of the values."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def rounded_angle(angle: float) -> float:
    """A power-of-two part of a turn, or hundredths of a degree, if one is very close."""
    if abs(angle) > 1e-9:
        part = math.copysign(TURN / 2 ** round(math.log2(TURN / abs(angle))), angle)
        for round_angle in (part, math.radians(round(math.degrees(angle), 2))):
            if abs(round_angle - angle) < 1.5e-3 * abs(angle):
                return round_angle
    return angle


def step_candidates(turns: np.ndarray, gaps: np.ndarray) -> list[Steps]:
    """The likeliest first: the lattice that azimuths lie on, then whole and half firings."""
    moving = np.abs(turns) > 1e-4
    if not moving.any():
        return [Steps(0.0, 1.0, 0.0, are_coded=False)]
    turns, gaps = turns[moving], gaps[moving]
    usual = math.copysign(middle_of(np.abs(turns)), middle_of(turns))
    turns, gaps = (array[np.abs(turns) < 3.25 * abs(usual)] for array in (turns, gaps))
    coherence = _coherence(turns, usual / np.arange(1, _MAX_DIVISIONS + 1))
    finest = int(np.argmax(coherence >= 0.98 * coherence.max())) + 1
    # Do the firings between two points tell how far the beam has turned?
    multiples = np.rint(turns / usual)
    follows = np.mean(multiples == gaps) >= np.mean(multiples == 1) - 0.01
    candidates = []
    for divisions in dict.fromkeys((finest, 1, 2)):
        counts = np.rint(turns * divisions / usual)
        angle = rounded_angle(float(turns @ counts / (counts @ counts)))
        candidates.append(Steps(angle, float(divisions), float(divisions * follows)))
    return [*candidates, Steps(rounded_angle(usual), 1.0, float(follows), are_coded=False)]


def find_range_step(rises: np.ndarray) -> float:
    """The lattice, in metres, that changes of range lie on; 0 if there is none."""
    rises = rises[(rises > 7e-4) & (rises < 0.2)]
    if not len(rises):
        return 0.0
    scores = _coherence(rises, _RANGE_STEPS) * (1 + 0.03 * np.log2(_RANGE_STEPS * 1000))
    scores[1.2 * middle_of(rises) < _RANGE_STEPS] = 0
    return float(_RANGE_STEPS[np.argmax(scores)]) if scores.max() > 0.2 else 0.0


def _coherence(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """1 for a step of which all values are multiples; near 0 for an unrelated one."""
    sums = np.zeros(len(steps))
    values = values[:: -(-len(values) // _COHERENCE_SAMPLE)].copy()
    _add_cosines(values, TURN / steps, sums)
    return sums / len(values)


@kernel
def _add_cosines(values: np.ndarray, frequencies: np.ndarray, sums: np.ndarray) -> None:
    for value in values:
        for k in range(len(frequencies)):
            sums[k] += sincos(value * frequencies[k])[1]

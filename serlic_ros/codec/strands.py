"""Codes STRANDS stretches of a scan side by side, so that a serial predictor fills a vector.

The scan is cut into STRANDS equal parts, the last filled up with copies of its final point.
Arrays are [steps, STRANDS]. Only the reading and writing of residuals is done one by one.
"""

import numpy as np

from serlic_ros.codec.arithmetic import clip, half_octaves, square, whole
from serlic_ros.codec.grid import Grid, index_of, spacing, units_of
from serlic_ros.codec.residuals import Residuals, code
from serlic_ros.intrinsics import (
    STRANDS,
    Doubles,
    absolute,
    at_most,
    floor,
    load_at,
    rint,
    store_at,
    where,
)
from serlic_ros.jit import inline

AXIS_CONTEXTS = 40
SCRATCH_ROWS = 4
_SHARP_CONTEXTS = 8
_LARGEST_COUNT = 2.0**50


def unravel(array: np.ndarray, count: int) -> np.ndarray:
    """From [..., steps, STRANDS] back to [..., places]."""
    return np.ascontiguousarray(array.swapaxes(-1, -2).reshape(*array.shape[:-2], -1)[..., :count])


@inline
def row(array: np.ndarray, step: int) -> Doubles:
    return load_at(array, step * STRANDS)


@inline
def set_row(array: np.ndarray, step: int, value: Doubles) -> None:
    store_at(array, step * STRANDS, value)


@inline
def code_counts(
    stream: Residuals, scratch: np.ndarray, contexts: Doubles, counts: Doubles
) -> Doubles:
    """`code` for a whole number in each strand."""
    set_row(scratch, 0, contexts)
    set_row(scratch, 1, clip(counts, -_LARGEST_COUNT, _LARGEST_COUNT))
    for strand in range(STRANDS):
        scratch[1, strand] = code(stream, int(scratch[0, strand]), int(scratch[1, strand]))
    return row(scratch, 1)


@inline
def code_coordinates(
    stream: Residuals,
    scratch: np.ndarray,
    grid: Grid,
    indices: np.ndarray,
    axes: Doubles,
    contexts: Doubles,
    guesses: Doubles,
) -> Doubles:
    """Code one of the `indices` [3, STRANDS] for each strand, from a guess; returns it in units.

    The residual's sign is chosen so that the second nearest grid value is always at -1.
    """
    set_row(scratch, 0, contexts)
    set_row(scratch, 1, axes)
    nearest = whole(guesses)
    set_row(scratch, 2, nearest if grid.dropped < 0 else guesses)
    set_row(scratch, 3, where(guesses < nearest, 1.0, -1.0))
    for strand in range(STRANDS):
        guess, axis = scratch[2, strand], np.uint64(int(scratch[1, strand]))
        if grid.dropped < 0:
            base, sign = int(guess), int(scratch[3, strand])
        else:
            base = index_of(grid, guess)
            sign = 1 if guess < units_of(grid, base) else -1
        residual = code(stream, int(scratch[0, strand]), sign * (indices[axis, strand] - base))
        indices[axis, strand] = index = base + sign * residual
        scratch[2, strand] = units_of(grid, index)
    return row(scratch, 2)


@inline
def sharpness_context(grid: Grid, guess: Doubles, variance: Doubles) -> Doubles:
    """One of AXIS_CONTEXTS, from a guess's variance and its distance to a cell's border."""
    if grid.dropped >= 0:
        cell = spacing(grid, guess)
        guess, variance = guess / cell, variance / square(cell)
    margin = 0.5 - absolute(guess - rint(guess))
    certainty = floor((half_octaves(24.0 * square(margin) / variance, 23) + 1.5) * (1 / 3))
    level = floor(half_octaves(16.0 * variance, 200) * 0.5)
    near = 2.0 * level + where(margin < 0.25, 1.0, 0.0)
    broad = at_most(where(level < 4.0, near, level + 4.0), AXIS_CONTEXTS - _SHARP_CONTEXTS - 1)
    return where(variance > 1 / 16, _SHARP_CONTEXTS + broad, _SHARP_CONTEXTS - 1 - certainty)

"""Codes DOUBLE_LANES stretches of a scan side by side, so that a serial predictor fills a vector.

The scan is cut into DOUBLE_LANES equal parts, the last filled up with copies of its final point.
Arrays are [steps, DOUBLE_LANES]. Only the reading and writing of residuals is done one by one.
"""

import numpy as np

from serlic_ros.codec.common.exact_math import clip, half_octaves, square
from serlic_ros.codec.entropy.lanes import Scratch, code_counts
from serlic_ros.codec.entropy.residuals import Residuals, code
from serlic_ros.codec.geometry.grid import MAX_UNITS, Grid, index_of, spacing, units_of
from serlic_ros.intrinsics import (
    DOUBLE_LANES,
    Doubles,
    absolute,
    any_of,
    at_least,
    at_most,
    floor,
    fma,
    load_at,
    rint,
    store_at,
    total,
    where,
)
from serlic_ros.jit import inline

FLAG_CONTEXTS, _SHARP_CONTEXTS, _BROAD_CONTEXTS = 8, 8, 32
AXIS_CONTEXTS = FLAG_CONTEXTS + 2 * _SHARP_CONTEXTS + _BROAD_CONTEXTS
_FLAGGED_VARIANCE = 1 / 128


@inline
def row(array: np.ndarray, step: int) -> Doubles:
    return load_at(array, step * DOUBLE_LANES)


@inline
def set_row(array: np.ndarray, step: int, value: Doubles) -> None:
    store_at(array, step * DOUBLE_LANES, value)


@inline
def _nearest(guess: Doubles) -> Doubles:
    """A whole number of units from which every other is an exact count away; never -0.0."""
    return rint(clip(guess, -MAX_UNITS, MAX_UNITS)) + 0.0


@inline
def code_coordinates(
    stream: Residuals,
    scratch: Scratch,
    grid: Grid,
    contexts: Doubles,
    guess: Doubles,
    actual: Doubles,
) -> Doubles:
    """Code a grid value for each lane, as the number of values between it and a guess.

    The sign is chosen so that the second nearest grid value is always at -1.
    """
    if grid.dropped < 0:
        nearest = _nearest(guess)
        sign = where(guess < nearest, 1.0, -1.0)
        return fma(sign, code_counts(stream, scratch, contexts, sign * (actual - nearest)), nearest)
    rows = scratch.doubles
    set_row(rows, 0, contexts)
    set_row(rows, 1, guess)
    set_row(rows, 2, actual)
    for lane in range(DOUBLE_LANES):
        base = index_of(grid, rows[1, lane])
        way = 1 if rows[1, lane] < units_of(grid, base) else -1
        distance = way * (index_of(grid, rows[2, lane]) - base)
        distance = code(stream, int(rows[0, lane]), distance)
        rows[2, lane] = units_of(grid, base + way * distance)
    return row(rows, 2)


@inline
def code_sharp(
    stream: Residuals,
    scratch: Scratch,
    grid: Grid,
    first_context: int,
    guess: Doubles,
    variance: Doubles,
    actual: Doubles,
) -> Doubles:
    """`code_coordinates` for guesses that may well be right, through AXIS_CONTEXTS contexts.

    These tell the variance, and how far the guess is from the border of its cell. Where all the
    lanes' guesses are sharp, one flag says that none is wrong, which spares most of the work.
    """
    cells = guess
    if grid.dropped >= 0:
        cell = spacing(grid, guess)
        cells, variance = guess / cell, variance / square(cell)
    margin = 0.5 - absolute(cells - rint(cells))
    is_broad = variance > 1 / 16
    doubt = (
        _SHARP_CONTEXTS
        - 1
        - floor((half_octaves(24.0 * square(margin) / variance, 23) + 1.5) * (1 / 3))
    )
    contexts = first_context + FLAG_CONTEXTS
    if grid.dropped < 0 and not any_of(variance > _FLAGGED_VARIANCE):
        nearest = _nearest(guess)
        risk = min(int(total(square(at_least(doubt - 2.0, 0.0))) * 0.25), FLAG_CONTEXTS - 1)
        if not code(stream, first_context + risk, int(any_of(absolute(actual - nearest) > 0.0))):
            return nearest
        return code_coordinates(stream, scratch, grid, contexts + doubt, guess, actual)
    level = floor(half_octaves(16.0 * variance, 200) * 0.5)
    near = 2.0 * level + where(margin < 0.25, 1.0, 0.0)
    broad = at_most(where(level < 4.0, near, level + 4.0), _BROAD_CONTEXTS - 1)
    chosen = where(is_broad, _SHARP_CONTEXTS + broad, doubt) + (contexts + _SHARP_CONTEXTS)
    return code_coordinates(stream, scratch, grid, chosen, guess, actual)

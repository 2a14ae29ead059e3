"""The set of values that a coordinate is rounded to.

Rounded coordinates are held as float64 *units*: the coordinate times the grid's scale, exactly.
"""

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import clip, whole
from serlic_ros.intrinsics import (
    Doubles,
    bits_of_double,
    double_of_bits,
    power_of_two_below,
    splat_doubles,
)
from serlic_ros.jit import inline, kernel

_MAGNITUDE = (1 << 63) - 1
MAX_UNITS = 2.0**46  # leaves the predictor's doubles bits to spare


class Grid(NamedTuple):
    """Whole units, or, if `dropped` >= 0, the doubles whose lowest `dropped` bits are 0."""

    scale: float
    dropped: int


@inline
def index_of(grid: Grid, units: float) -> int:
    """The number of the nearest grid value."""
    if grid.dropped < 0:
        return int(whole(units))
    bits = bits_of_double(clip(units, -MAX_UNITS, MAX_UNITS))
    magnitude = ((bits & _MAGNITUDE) + ((1 << grid.dropped) >> 1)) >> grid.dropped
    return magnitude ^ (bits >> 63)


@inline
def units_of(grid: Grid, index: int) -> float:
    if grid.dropped < 0:
        return float(index)
    sign = index >> 63
    return double_of_bits((((index ^ sign) << grid.dropped) & _MAGNITUDE) | (sign << 63))


@inline
def spacing(grid: Grid, units: Doubles) -> Doubles:
    """The distance between neighbouring grid values near some positions, in units."""
    if grid.dropped < 0:
        return splat_doubles(1.0)
    return power_of_two_below(units) * (2.0**-52 * (1 << grid.dropped)) + 1e-30


@kernel
def convert(grid: Grid, units: np.ndarray, indices: np.ndarray, to_units: bool) -> None:
    """Fill the int64 `indices` from the `units`, or the other way round."""
    for i in range(len(units)):
        if to_units:
            units[i] = units_of(grid, indices[i])
        else:
            indices[i] = index_of(grid, units[i])

"""The set of values that a coordinate is rounded to, each numbered by an integer *index*."""

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.arithmetic import clip, whole
from serlic_ros.jit import inline, kernel
from serlic_ros.intrinsics import (
    Doubles,
    bits_of_double,
    double_of_bits,
    power_of_two_below,
    splat_doubles,
)

_MAGNITUDE = (1 << 63) - 1
_MAX_INDEX = 2.0**46  # on a uniform grid; leaves the predictor's doubles bits to spare
_MAX_COORDINATE = 1e12
_SAMPLE = 512
_DECIMAL_SCALES = (1.0, 10.0, 100.0, 1000.0, 1e4, 1e5)
_FLOAT_SCALE = 1000.0


class Grid(NamedTuple):
    """Multiples of 1 / `scale`, or, if `dropped` >= 0, doubles whose low `dropped` bits are 0.

    The predictor counts lengths in *units* of 1 / `scale` with either kind.
    """

    scale: float
    dropped: int


@inline
def index_of(grid: Grid, units: float) -> int:
    """On a grid of floats, the index of the value nearest to a position in units."""
    return _float_index(grid, clip(units / grid.scale, -_MAX_COORDINATE, _MAX_COORDINATE))


@inline
def _float_index(grid: Grid, value: float) -> int:
    bits = bits_of_double(value)
    magnitude = ((bits & _MAGNITUDE) + ((1 << grid.dropped) >> 1)) >> grid.dropped
    return magnitude ^ (bits >> 63)


@inline
def value_of(grid: Grid, index: int) -> float:
    """The coordinate that an index stands for."""
    if grid.dropped < 0:
        return index / grid.scale
    sign = index >> 63
    return double_of_bits((((index ^ sign) << grid.dropped) & _MAGNITUDE) | (sign << 63))


@inline
def units_of(grid: Grid, index: int) -> float:
    return float(index) if grid.dropped < 0 else value_of(grid, index) * grid.scale


@inline
def spacing(grid: Grid, units: Doubles) -> Doubles:
    """The distance between neighbouring grid values near a position, in units."""
    if grid.dropped < 0:
        return splat_doubles(1.0)
    share = grid.scale * 2.0**-52 * (1 << grid.dropped)
    return power_of_two_below(units * (1 / grid.scale)) * share + 1e-30


def choose_grid(xyz: np.ndarray, dtype: np.dtype, precision: float) -> Grid:
    """The coarsest grid that keeps the promise for nearly all of float64 [3, points]."""
    if dtype.kind != "f":
        return Grid(1.0, -1)
    sample = xyz[:, :: max(1, xyz.shape[1] // _SAMPLE) | 1].ravel()
    sample = sample[(np.abs(sample) < _MAX_COORDINATE) & (sample != 0)]
    grid = Grid(_FLOAT_SCALE, 52 - int(np.finfo(dtype).nmant))
    if len(sample):
        used = int(np.bitwise_or.reduce(sample.view(np.int64))) | 1 << 52
        grid = Grid(_FLOAT_SCALE, (used & -used).bit_length() - 1)
    typical_spacing = float(np.abs(sample).mean() if len(sample) else 0) * 2.0 ** (
        grid.dropped - 52
    )
    if precision > max(typical_spacing, 1 / _MAX_INDEX):
        return Grid(1 / precision, -1)
    for scale in _DECIMAL_SCALES:
        on_grid = (np.rint(sample * scale) / scale).astype(dtype) == sample
        if scale * typical_spacing < 0.1 and on_grid.sum() >= 0.99 * len(sample):
            return Grid(scale, -1)
    return grid


def quantise(
    xyz: np.ndarray, dtype: np.dtype, grid: Grid, precision: float
) -> tuple[np.ndarray, np.ndarray]:
    """Indices, int64 [3, points], and which points are on the grid and not at the origin."""
    indices = np.empty(xyz.shape, np.int64)
    held = np.ones(xyz.shape[1], np.bool_)
    is_single = dtype.kind == "f" and dtype.itemsize == 4
    for axis in range(3):
        _quantise(xyz[axis], grid, precision / 2, is_single, indices[axis], held)
    return indices, held & xyz.any(axis=0)


@kernel
def _quantise(
    values: np.ndarray,
    grid: Grid,
    tolerance: float,
    is_single: bool,
    indices: np.ndarray,
    held: np.ndarray,
) -> None:
    largest = min(_MAX_COORDINATE, _MAX_INDEX / grid.scale)
    rounding = 2.0**-24 if is_single else 2.0**-53  # relative; at most one ulp
    for i in range(len(values)):
        value = values[i]
        index = int(whole(value * grid.scale)) if grid.dropped < 0 else _float_index(grid, value)
        restored = value_of(grid, index)
        restored = np.float64(np.float32(restored)) if is_single else restored
        same = bits_of_double(restored) == bits_of_double(value)
        close = (tolerance > 0) & (abs(restored - value) <= tolerance + abs(value) * rounding)
        indices[i] = index
        held[i] &= (same | close) & (abs(value) < largest)


def restore(indices: np.ndarray, grid: Grid) -> np.ndarray:
    """Coordinates as float64, in the shape of `indices`."""
    values = np.empty(indices.shape)
    _restore(indices.reshape(-1), grid, values.reshape(-1))
    return values


@kernel
def _restore(indices: np.ndarray, grid: Grid, values: np.ndarray) -> None:
    for i in range(len(indices)):
        values[i] = value_of(grid, indices[i])

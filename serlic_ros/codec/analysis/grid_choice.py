"""Chooses the grid for a cloud, and rounds its coordinates to it."""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.geometry.grid import MAX_UNITS, Grid, index_of, units_of
from serlic_ros.intrinsics import bits_of_double
from serlic_ros.jit import kernel

_MAX_COORDINATE = 2.0**36
_SAMPLE = 512
_DECIMAL_SCALES = (1.0, 10.0, 100.0, 1000.0, 1e4, 1e5)
_FLOAT_SCALE = 1024.0  # a power of two loses nothing, and makes a unit about a millimetre


def choose_grid(xyz: np.ndarray, dtype: np.dtype, precision: float) -> Grid:
    """The coarsest grid that keeps the promise for nearly all of float64 [3, points]."""
    if dtype.kind != "f":
        return Grid(1.0, -1)
    sample = xyz[:, :: max(1, xyz.shape[1] // _SAMPLE) | 1].ravel()
    sample = sample[(np.abs(sample) < _MAX_COORDINATE) & (sample != 0)]
    if not len(sample):
        return Grid(_FLOAT_SCALE, 52 - int(np.finfo(dtype).nmant))
    used_bits = int(np.bitwise_or.reduce(sample.view(np.int64))) | 1 << 52
    dropped = (used_bits & -used_bits).bit_length() - 1
    size = float(np.abs(sample).mean())
    float_spacing = size * 2.0 ** (dropped - 52)
    is_rounded = precision > max(float_spacing, 64 * size / MAX_UNITS, 1e-30)
    for scale in _DECIMAL_SCALES:  # a cloud that was rounded before may lie on a coarser grid
        if scale * float_spacing < 0.1 and not (is_rounded and scale * precision > 0.99):
            on_grid = (np.rint(sample * scale) / scale).astype(dtype) == sample
            if on_grid.sum() >= 0.99 * len(sample):
                return Grid(scale, -1)
    return Grid(1 / precision, -1) if is_rounded else Grid(_FLOAT_SCALE, dropped)


def quantise(
    xyz: np.ndarray, dtype: np.dtype, grid: Grid, precision: float
) -> tuple[np.ndarray, np.ndarray]:
    """The units of float64 [3, points], and which points the grid holds and are not (0, 0, 0)."""
    units = np.empty(xyz.shape)
    held = np.ones(xyz.shape[1], np.bool_)
    is_single = dtype.kind == "f" and dtype.itemsize == 4
    for axis in range(3):
        _quantise(xyz[axis], grid, precision / 2, is_single, units[axis], held)
    return units, held & ((xyz[0] != 0) | (xyz[1] != 0) | (xyz[2] != 0))


@kernel
def _quantise(
    values: np.ndarray,
    grid: Grid,
    tolerance: float,
    is_single: bool,
    units: np.ndarray,
    held: np.ndarray,
) -> None:
    largest = min(_MAX_COORDINATE, MAX_UNITS / grid.scale)
    rounding = 2.0**-24 if is_single else 2.0**-53  # relative; at most one ulp
    for i in range(len(values)):
        value = values[i]
        units[i] = units_of(grid, index_of(grid, value * grid.scale))
        restored = units[i] / grid.scale
        restored = np.float64(np.float32(restored)) if is_single else restored
        same = bits_of_double(restored) == bits_of_double(value)
        close = (tolerance > 0) & (abs(restored - value) <= tolerance + abs(value) * rounding)
        held[i] &= (same | close) & (abs(value) < largest)

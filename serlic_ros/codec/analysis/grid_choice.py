"""Chooses the grid for a cloud, and rounds its coordinates to it."""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.common.exact_math import whole
from serlic_ros.codec.frame.columns import Column
from serlic_ros.codec.frame.storage import NumberFormat, store_coordinate
from serlic_ros.codec.geometry.grid import MAX_UNITS, Grid, index_of, units_of
from serlic_ros.intrinsics import bits_of_double
from serlic_ros.jit import inline, kernel

_MAX_COORDINATE = 2.0**36
_SAMPLE = 512
_BLOCK = 512  # points that are rounded together
_DECIMAL_SCALES = (1.0, 10.0, 100.0, 1000.0, 1e4, 1e5)
_BINARY_SCALE = 64.0  # the centres of voxels often lie on this grid
_FLOAT_SCALE = 1024.0  # a power of two loses nothing, and makes a unit about a millimetre


def choose_grid(xyz: np.ndarray, dtype: np.dtype, precision: float) -> Grid:
    """The coarsest grid that keeps the promise for nearly all of float64 [3, points]."""
    if dtype.kind != "f":
        return Grid(1.0, -1)
    sample = xyz[:, :: max(1, xyz.shape[1] // _SAMPLE) | 1].ravel()
    sample = sample[(np.abs(sample) < _MAX_COORDINATE) & (sample != 0)]
    if not len(sample):
        return Grid(_FLOAT_SCALE, 52 - int(np.finfo(dtype).nmant))
    if precision < 1 / _BINARY_SCALE and _is_on(sample, _BINARY_SCALE) and not _is_on(sample, 1.0):
        return Grid(_BINARY_SCALE, -1)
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


def _is_on(sample: np.ndarray, scale: float) -> bool:
    return bool((np.rint(sample * scale) == sample * scale).all())


def quantise(
    xyz: np.ndarray, axes: list[Column], grid: Grid, precision: float, point_bytes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The points as they will be decoded; and which the grid holds, and are not (0, 0, 0)."""
    held, (x, y, z) = np.empty(xyz.shape[1], np.bool_), (axis.storage for axis in axes)
    rounded = point_bytes.copy() if precision and x.is_float else np.empty((0, 0), np.uint8)
    _quantise(xyz, (x, y, z), grid, precision / 2, np.empty((3, _BLOCK)), held, rounded)
    return rounded if rounded.size else point_bytes, held


@kernel
def _quantise(
    xyz: np.ndarray,
    axes: tuple[NumberFormat, ...],
    grid: Grid,
    tolerance: float,
    restored: np.ndarray,
    held: np.ndarray,
    rounded: np.ndarray,
) -> None:
    is_single = axes[0].is_float and axes[0].size == 4
    for first in range(0, len(held), _BLOCK):
        block, part = held[first : first + _BLOCK], slice(first, first + _BLOCK)
        block[:] = True
        for axis in range(3):
            _restore(xyz[axis, part], grid, tolerance, is_single, restored[axis], block)
        x, y, z = xyz[0, part], xyz[1, part], xyz[2, part]
        for axis in range(3 if len(rounded) else 0):
            storage, values = axes[axis], restored[axis]
            for i in range(len(block)):
                if block[i]:  # on whole units that also clears the sign of a -0.0
                    store_coordinate(rounded, first + i, storage, values[i])
        for i in range(len(block)):
            block[i] &= (x[i] != 0) | (y[i] != 0) | (z[i] != 0)


@inline
def _restore(
    values: np.ndarray,
    grid: Grid,
    tolerance: float,
    is_single: bool,
    restored: np.ndarray,
    held: np.ndarray,
) -> None:
    largest = min(_MAX_COORDINATE, MAX_UNITS / grid.scale)
    rounding = 2.0**-24 if is_single else 2.0**-53  # relative; at most one ulp
    if grid.dropped < 0:  # the same as below, in a form that vectorises
        for i in range(len(values)):
            restored[i] = whole(values[i] * grid.scale) + 0.0
    else:
        for i in range(len(values)):
            restored[i] = units_of(grid, index_of(grid, values[i] * grid.scale))
    for i in range(len(values)):
        value, near = values[i], restored[i] / grid.scale
        restored[i] = near = np.float64(np.float32(near)) if is_single else near
        same = bits_of_double(near) == bits_of_double(value)
        close = (tolerance > 0) & (abs(near - value) <= tolerance + abs(value) * rounding)
        held[i] &= (same | close) & (abs(value) < largest)

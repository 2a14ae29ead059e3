"""Layers and functions for LANES windows at once. None uses libm, whose last bit varies.

An activation is a float32 array [rows, LANES]: one row a channel, one lane a window.
"""

import math

import numpy as np

from serlic_ros.intrinsics import (
    WIDE_REGISTERS,
    Lanes,
    absolute,
    add_to_exponent,
    at_least,
    at_most,
    bits_as_number,
    copysign,
    fma,
    splat,
    sqrt,
)
from serlic_ros.jit import inline
from serlic_ros.model.primitives import entry, gather, load, my_share, store, sync_threads

LOG2_E = 1.4426950408889634
MAX_EXPONENT = 30.0
NORM_EPSILON = 1e-5
GROUP = 4  # outputs of a dense layer that share each load of an input
KEEP, ADD, RECTIFY = range(3)  # the last two can be added up
_ROUNDER = 1.5 * 2**23  # adding it leaves round(x) in the low mantissa bits
_CACHE_LINE = 64


def aligned_zeros(*shape: int) -> np.ndarray:
    """float32 zeros that start on a cache line, so that no vector straddles two."""
    size = 4 * math.prod(shape)
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % _CACHE_LINE
    return raw[skip : skip + size].view(np.float32).reshape(shape)


@inline
def clamp(x: Lanes, low: float, high: float) -> Lanes:
    """`x` within the limits; NaN becomes `low`."""
    return at_most(at_least(x, low), high)


@inline
def exp2(x: Lanes) -> Lanes:
    """2**x to a relative 1e-4, for x clamped to +-MAX_EXPONENT."""
    return decay(at_most(x, MAX_EXPONENT))


@inline
def decay(x: Lanes) -> Lanes:
    """`exp2` for an x that is not large."""
    x = at_least(x, -MAX_EXPONENT)
    shifted = x + _ROUNDER
    fraction = x - (shifted - _ROUNDER)
    power = fma(fma(fma(0.0551716, fraction, 0.2426111), fraction, 0.6932610), fraction, 0.9999281)
    return add_to_exponent(power, shifted)


@inline
def rough_log2(x: Lanes) -> Lanes:
    """log2 of a positive x: exact at powers of two, and linear between them."""
    return fma(bits_as_number(x), 2.0**-23, -127.0)


@inline
def signed_log(x: Lanes) -> Lanes:
    """An odd function that is linear near 0, and reaches 1 at 15."""
    return copysign(rough_log2(at_most(absolute(x), 2.0**16) + 1.0) * 0.25, x)


@inline
def silu(x: Lanes) -> Lanes:
    return x / (exp2(x * -LOG2_E) + 1.0)


@inline
def softplus(x: Lanes) -> Lanes:
    small = decay(absolute(x) * -LOG2_E)
    series = fma(fma(fma(0.0415511, small, -0.1578384), small, 0.3065610), small, -0.4970308)
    return fma(fma(series, small, 0.9999450), small, at_least(x, 0.0))  # log1p(small) + max(x, 0)


def pack_layer(weights: np.ndarray, bias: np.ndarray | float = 0.0) -> np.ndarray:
    """[out, in] and its bias, laid out as `dense` reads them: [out / GROUP, 1 + in, GROUP]."""
    rows = np.column_stack([np.broadcast_to(bias, len(weights)), weights])
    rows = np.pad(rows, ((0, -len(rows) % GROUP), (0, 0)))
    return rows.reshape(-1, GROUP, rows.shape[1]).swapaxes(1, 2)


@inline
def dense(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, finish: int) -> None:
    """The bias, plus each input's product in turn. `finish` is KEEP, ADD or RECTIFY."""
    for group in my_share(len(layer)):
        w = layer[group]
        for j in range(0, GROUP, GROUP if WIDE_REGISTERS else 2):
            a, b, c, d = splat(w[0, j]), splat(w[0, j + 1]), splat(w[0, 2]), splat(w[0, 3])
            for k in range(1, len(w)):
                x = load(inputs, k - 1)
                a, b = fma(entry(w, k, j, GROUP), x, a), fma(entry(w, k, j + 1, GROUP), x, b)
                if WIDE_REGISTERS:
                    c, d = fma(entry(w, k, 2, GROUP), x, c), fma(entry(w, k, 3, GROUP), x, d)
            _finish(outputs, group * GROUP + j, a, finish)
            _finish(outputs, group * GROUP + j + 1, b, finish)
            if WIDE_REGISTERS:
                _finish(outputs, group * GROUP + 2, c, finish)
                _finish(outputs, group * GROUP + 3, d, finish)
    sync_threads()


@inline
def _finish(outputs: np.ndarray, row: int, value: Lanes, finish: int) -> None:
    if finish & ADD:
        value = value + load(outputs, row)
    store(outputs, row, at_least(value, 0.0) if finish & RECTIFY else value)


@inline
def look_up(table: np.ndarray, width: int, choices: Lanes, outputs: np.ndarray) -> None:
    """Add each lane's row of a `table` [rows * width / 4, 4] to the outputs."""
    for group in my_share(width // 4):
        a, b, c, d = gather(table, fma(choices, width // 4, group))
        _finish(outputs, 4 * group, a, ADD)
        _finish(outputs, 4 * group + 1, b, ADD)
        _finish(outputs, 4 * group + 2, c, ADD)
        _finish(outputs, 4 * group + 3, d, ADD)


@inline
def layer_norm(gain: np.ndarray, bias: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    width = len(gain)
    mean = spread = splat(0.0)
    for j in range(0, width, 4):
        mean = mean + (
            (load(inputs, j) + load(inputs, j + 1)) + (load(inputs, j + 2) + load(inputs, j + 3))
        )
    mean = mean / width
    for j in range(0, width, 2):
        even, odd = load(inputs, j) - mean, load(inputs, j + 1) - mean
        spread = spread + fma(even, even, odd * odd)
    scale = 1.0 / sqrt(spread / width + NORM_EPSILON)
    for j in my_share(width):
        store(outputs, j, fma((load(inputs, j) - mean) * scale, gain[j], bias[j]))
    sync_threads()

"""Layers and functions for LANES windows at once. None uses libm, whose last bit varies.

An activation is a float32 array [rows, LANES]: one row a channel, one lane a window.
"""

import math

import numpy as np

from serlic_ros.jit import inline
from serlic_ros.intrinsics import (
    LANES,
    WIDE_REGISTERS,
    Lanes,
    absolute,
    add_to_exponent,
    at_least,
    at_most,
    bits_as_number,
    copysign,
    fma,
    load_at,
    splat,
    sqrt,
    store_at,
)

LOG2_E = 1.4426950408889634
MAX_EXPONENT = 30.0
NORM_EPSILON = 1e-5
OUTPUT_MULTIPLE = 4  # a dense layer's outputs are padded to a multiple of this
_ROUNDER = 1.5 * 2**23  # adding it leaves round(x) in the low mantissa bits
_CACHE_LINE = 64


def aligned_zeros(*shape: int) -> np.ndarray:
    """float32 zeros that start on a cache line, so that no vector straddles two."""
    size = 4 * math.prod(shape)
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    skip = -raw.ctypes.data % _CACHE_LINE
    return raw[skip : skip + size].view(np.float32).reshape(shape)


@inline
def load(rows: np.ndarray, row: int) -> Lanes:
    return load_at(rows, row * LANES)


@inline
def store(rows: np.ndarray, row: int, value: Lanes) -> None:
    store_at(rows, row * LANES, value)


@inline
def clamp(x: Lanes, low: float, high: float) -> Lanes:
    """`x` within the limits; NaN becomes `low`."""
    return at_most(at_least(x, low), high)


@inline
def exp2(x: Lanes) -> Lanes:
    """2**x to a relative 1e-4, for x clamped to +-MAX_EXPONENT."""
    x = clamp(x, -MAX_EXPONENT, MAX_EXPONENT)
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
    small = exp2(absolute(x) * -LOG2_E)
    series = fma(fma(fma(0.0415511, small, -0.1578384), small, 0.3065610), small, -0.4970308)
    return fma(fma(series, small, 0.9999450), small, at_least(x, 0.0))  # log1p(small) + max(x, 0)


@inline
def dense(weights: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """outputs += weights @ inputs, summed in the order of the inputs; weights is [out, in]."""
    for j in range(0, weights.shape[0], 4 if WIDE_REGISTERS else 2):
        a, b = load(outputs, j), load(outputs, j + 1)
        c = d = splat(0.0)
        if WIDE_REGISTERS:
            c, d = load(outputs, j + 2), load(outputs, j + 3)
        for k in range(weights.shape[1]):
            x = load(inputs, k)
            a = fma(weights[j, k], x, a)
            b = fma(weights[j + 1, k], x, b)
            if WIDE_REGISTERS:
                c = fma(weights[j + 2, k], x, c)
                d = fma(weights[j + 3, k], x, d)
        store(outputs, j, a)
        store(outputs, j + 1, b)
        if WIDE_REGISTERS:
            store(outputs, j + 2, c)
            store(outputs, j + 3, d)


@inline
def linear(weights: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """outputs = weights @ inputs."""
    for j in range(weights.shape[0]):
        store(outputs, j, 0.0)
    dense(weights, inputs, outputs)


@inline
def affine(weights: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """outputs = bias + weights @ inputs, where the bias is the last column of `weights`."""
    size = weights.shape[1] - 1
    for j in range(weights.shape[0]):
        store(outputs, j, weights[j, size])
    dense(weights[:, :size], inputs, outputs)


@inline
def layer_norm(gain: np.ndarray, bias: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    width = len(gain)
    mean = spread = splat(0.0)
    for j in range(width):
        mean = mean + load(inputs, j)
    mean = mean / width
    for j in range(width):
        centred = load(inputs, j) - mean
        spread = fma(centred, centred, spread)
    scale = 1.0 / sqrt(spread / width + NORM_EPSILON)
    for j in range(width):
        store(outputs, j, fma((load(inputs, j) - mean) * scale, gain[j], bias[j]))

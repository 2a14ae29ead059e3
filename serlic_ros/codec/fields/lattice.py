"""Floats that are whole multiples of a step, give or take their rounding: times, ranges, angles.

The multiples are coded as a series of their own. From those, each float is predicted to the last
bit. The lattice may start anew anywhere, as a clock's does with each packet.
"""

import numpy as np

from serlic_ros.codec.common.exact_math import clip, whole
from serlic_ros.codec.entropy.residuals import Residuals, code
from serlic_ros.codec.fields.predictors import settle
from serlic_ros.intrinsics import (
    bits_of_double,
    bits_of_single,
    double_of_bits,
    power_of_two_below,
    single_of_bits,
)
from serlic_ros.jit import inline, kernel

CONTEXTS = 4
_LARGEST = 1e30  # a number beyond it, or a NaN, is on no lattice


@inline
def _key_of(number: float, is_single: bool) -> int:
    if is_single:
        bits = int(bits_of_single(np.float32(number)))
        return bits ^ (bits >> 63 & 0x7FFFFFFF)
    bits = bits_of_double(number)
    return bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF)


@inline
def _number_of(key: int, is_single: bool) -> float:
    if is_single:
        return float(np.float64(single_of_bits(np.int32(key ^ (key >> 63 & 0x7FFFFFFF)))))
    return double_of_bits(key ^ (key >> 63 & 0x7FFFFFFFFFFFFFFF))


@kernel
def count_steps(keys: np.ndarray, is_single: bool, step: float, counts: np.ndarray) -> None:
    """The encoder's multiples."""
    count, before = 0, 0.0
    for i in range(len(keys)):
        number = _number_of(keys[i], is_single)
        if abs(number) < _LARGEST:
            count, before = count + int(whole((number - before) * (1 / step))), number
        counts[i] = count


@kernel
def code_roundings(
    stream: Residuals, keys: np.ndarray, is_single: bool, step: float, counts: np.ndarray
) -> None:
    """The lattice passes through `origin` plus a phase, which lies between `low` and `high`."""
    origin, origin_count, low, high, has_missed = 0.0, 0, 0.0, 0.0, False
    for i in range(len(keys)):
        rise = clip(float(counts[i] - origin_count) * step, -_LARGEST, _LARGEST)
        guess = _key_of(origin + (rise + 0.5 * (low + high)), is_single)
        lowest = _key_of(origin + (rise + low), is_single)
        is_in_doubt = lowest != _key_of(origin + (rise + high), is_single)
        error = code(stream, 2 * is_in_doubt + has_missed, keys[i] - guess)
        number, has_missed = (
            _number_of(settle(stream, keys, i, guess + error), is_single),
            error != 0,
        )
        if (has_missed or is_in_doubt) and abs(number) < _LARGEST:
            half = power_of_two_below(number) * (2.0**-24 if is_single else 2.0**-53)
            phase = (number - origin) - rise
            if not -2 < error < 2:
                origin, origin_count, low, high = number, counts[i], -half, half
            else:
                low, high = (
                    clip(low, phase - half, phase + half),
                    clip(high, phase - half, phase + half),
                )

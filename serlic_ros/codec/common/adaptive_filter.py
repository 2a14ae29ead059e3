"""Predicts a noisy signal along a line with a linear filter that learns as it goes.

It serves ranges and fields alike. Nothing is sent: the decoder's filter learns the same.
"""

from typing import NamedTuple

from serlic_ros.codec.common.exact_math import half_octaves
from serlic_ros.intrinsics import Doubles, Mask, absolute, at_most, copysign, fma, where
from serlic_ros.jit import inline

_LEVELS = 26
CONTEXTS = 2 * _LEVELS
_LEARNING_RATE = 0.012

Taps = tuple[Doubles, ...]  # eight


class Filter(NamedTuple):
    weights: Taps
    recent: tuple[Doubles, Doubles, Doubles, Doubles]  # the latest value first
    last_above: Doubles
    error: Doubles  # the size of the last one
    trend: Doubles  # their running mean


class Above(NamedTuple):
    """The nearest point of the line before, and the point after it."""

    value: Doubles
    next_value: Doubles
    error: Doubles
    next_error: Doubles


@inline
def new_filter(zero: Doubles) -> Filter:
    weights = (zero, zero, zero, zero, zero, zero, zero, zero)
    return Filter(weights, (zero, zero, zero, zero), zero, zero, zero)


@inline
def _within(difference: Doubles, edge: Doubles) -> Doubles:
    return where(absolute(difference) < edge, difference, 0.0)


@inline
def gather_taps(f: Filter, above: Above, edge: Doubles, extra: tuple[Doubles, Doubles]) -> Taps:
    """Differences near the point. One of `edge` or more is another surface's, and counts as 0."""
    last = f.recent[0]
    return (
        _within(f.recent[1] - last, edge),
        _within(f.recent[2] - last, edge),
        _within(f.recent[3] - last, edge),
        _within(above.value - f.last_above, edge),
        _within(above.next_value - above.value, edge),
        _within(above.value - last, edge),
        extra[0],
        extra[1],
    )


@inline
def predict(f: Filter, taps: Taps) -> Doubles:
    w = f.weights
    own = fma(w[0], taps[0], fma(w[1], taps[1], fma(w[2], taps[2], w[5] * taps[5])))
    other = fma(w[3], taps[3], fma(w[4], taps[4], fma(w[6], taps[6], w[7] * taps[7])))
    return f.recent[0] + (own + other)


@inline
def expected_error(f: Filter, above: Above) -> Doubles:
    limit = 4.0 * f.trend
    beside = at_most(above.error, limit) + at_most(above.next_error, limit)
    return fma(0.2, f.error, fma(0.55, f.trend, 0.125 * beside))


@inline
def context_of(expected: Doubles, is_flagged: Mask) -> Doubles:
    return where(is_flagged, _LEVELS, 0.0) + half_octaves(expected * 4.0, _LEVELS)


@inline
def learn(f: Filter, above: Above, taps: Taps, value: Doubles, error: Doubles) -> Filter:
    """Only the error's sign counts, so that an edge does not upset the weights."""
    size = (absolute(taps[0]) + absolute(taps[1])) + (absolute(taps[2]) + absolute(taps[3]))
    size = size + (absolute(taps[4]) + absolute(taps[5])) + (absolute(taps[6]) + absolute(taps[7]))
    rate, w = copysign(_LEARNING_RATE / (size + 1.0), error), f.weights
    weights = (
        fma(rate, taps[0], w[0]), fma(rate, taps[1], w[1]), fma(rate, taps[2], w[2]),
        fma(rate, taps[3], w[3]), fma(rate, taps[4], w[4]), fma(rate, taps[5], w[5]),
        fma(rate, taps[6], w[6]), fma(rate, taps[7], w[7]),
    )  # fmt: skip
    trend = fma(0.75, f.trend, 0.25 * at_most(absolute(error), fma(6.0, f.trend, 4.0)))
    recent = (value, f.recent[0], f.recent[1], f.recent[2])
    return Filter(weights, recent, above.value, absolute(error), trend)

"""Predicts a measurement, such as ambient light or a colour, with the adaptive filter.

A point's *surprise* is its error over the expected size. `known` holds those of two fields that
were coded before, which often surprise at the same points.
"""

import numpy as np

from serlic_ros.codec.common import adaptive_filter
from serlic_ros.codec.common.adaptive_filter import Above, Filter, Taps
from serlic_ros.codec.common.exact_math import clip, whole
from serlic_ros.codec.entropy.lanes import Scratch, code_counts
from serlic_ros.codec.entropy.residuals import Residuals, code
from serlic_ros.codec.fields.predictors import settle
from serlic_ros.intrinsics import (
    DOUBLE_LANES,
    Doubles,
    absolute,
    at_most,
    fma,
    gather,
    lane_numbers,
    load_strided,
    splat_doubles,
    store_strided,
    where,
)
from serlic_ros.jit import inline, kernel

Known = tuple[np.ndarray, np.ndarray]
MAX_LANE_VALUE = 2.0**40


@inline
def _predict(
    state: Filter, beside: Above, latest: Doubles, earlier: Doubles
) -> tuple[Taps, Doubles, Doubles, Doubles]:
    """The taps, the guess, the error to expect, and the context."""
    expected = adaptive_filter.expected_error(state, beside)
    hints = latest * expected, earlier * expected
    taps = adaptive_filter.gather_taps(state, beside, 8.0 * state.trend + 16.0, hints)
    context = adaptive_filter.context_of(expected, absolute(latest) > 1.5)
    return taps, adaptive_filter.predict(state, taps), expected, context


@inline
def _surprise(error: Doubles, expected: Doubles) -> Doubles:
    return clip(error / (expected + 0.25), -8.0, 8.0)


@kernel
def code_filtered(
    stream: Residuals,
    values: np.ndarray,
    spans: np.ndarray,
    above: np.ndarray,
    known: Known,
    surprises: np.ndarray,
    errors: np.ndarray,
) -> None:
    """`errors` starts as 0."""
    state = adaptive_filter.new_filter(0.0)
    for span in range(len(spans)):
        for i in range(spans[span, 0], spans[span, 1]):
            here, beside = np.uint64(i), Above(0.0, 0.0, 0.0, 0.0)
            if i:
                j, k = np.uint64(min(above[here], i - 1)), np.uint64(min(above[here] + 1, i - 1))
                beside = Above(float(values[j]), float(values[k]), errors[j], errors[k])
            taps, guess, expected, context = _predict(state, beside, known[0][here], known[1][here])
            base = whole(guess)
            sign = 1 if guess < base else -1
            error = code(stream, int(context), sign * (values[here] - int(base)))
            value = float(settle(stream, values, i, int(base) + sign * error))
            state = adaptive_filter.learn(state, beside, taps, value, value - guess)
            errors[here], surprises[here] = state.error, _surprise(value - guess, expected)


@kernel
def code_filtered_in_lanes(
    stream: Residuals,
    scratch: Scratch,
    values: np.ndarray,
    above: np.ndarray,
    known: Known,
    surprises: np.ndarray,
    coded: np.ndarray,
) -> None:
    """The same for DOUBLE_LANES equal stretches side by side; then the few values that are left.

    `coded`, float64 [points, 2], gets each value and error. A lane looks only at its own.
    """
    length, zero = len(values) // DOUBLE_LANES, splat_doubles(0.0)
    state, first, beside = (
        adaptive_filter.new_filter(zero),
        lane_numbers() * length,
        Above(zero, zero, zero, zero),
    )
    for t in range(length):
        if t:
            last, near = first + (t - 1), load_strided(above, t, length)
            near = where(near < first, last, at_most(near, last))
            j, k = 2.0 * near, 2.0 * at_most(near + 1.0, last)
            beside = Above(
                gather(coded, j), gather(coded, k), gather(coded, j + 1.0), gather(coded, k + 1.0)
            )
        latest, earlier = load_strided(known[0], t, length), load_strided(known[1], t, length)
        taps, guess, expected, context = _predict(state, beside, latest, earlier)
        base = whole(clip(guess, -MAX_LANE_VALUE, MAX_LANE_VALUE))
        sign = where(guess < base, 1.0, -1.0)
        if stream.decoding:
            value = whole(fma(sign, code_counts(stream, scratch, context, zero), base)) + 0.0
            store_strided(values, t, length, value)
        else:
            value = load_strided(values, t, length)
            code_counts(stream, scratch, context, sign * (value - base))
        state = adaptive_filter.learn(state, beside, taps, value, value - guess)
        store_strided(coded, 2 * t, 2 * length, value)
        store_strided(coded, 2 * t + 1, 2 * length, state.error)
        store_strided(surprises, t, length, _surprise(value - guess, expected))
    for i in range(DOUBLE_LANES * length, len(values)):
        settle(stream, values, i, code(stream, 0, values[i]))
        surprises[i] = 0.0

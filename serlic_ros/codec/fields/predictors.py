"""The kernels that predict a series of whole numbers. Each does both directions.

Each codes `values` over some `spans` [n, 2]: all of them, or a sample to estimate the cost.
"""

import numpy as np

from serlic_ros.codec.common import adaptive_filter
from serlic_ros.codec.common.exact_math import clip, whole
from serlic_ros.codec.entropy.residuals import Residuals, code, size_class
from serlic_ros.jit import inline, kernel

CONTEXTS = 72
PAIR_SLOTS = 1 << 16
PREVIOUS, ON_LINE, AS_LAST_TIME = range(3)


@kernel
def link_points(
    lines: np.ndarray, latest: np.ndarray, pairs: np.ndarray, links: np.ndarray
) -> None:
    """For each stored point, the last on its line, and the last with the same line before it.

    `links` is [2, points], with -1 for none; `latest` and `pairs` start as -1.
    """
    for i in range(len(lines)):
        links[0, i], latest[lines[i]] = latest[lines[i]], i
        slot = (lines[i - 1] * 251 + lines[i]) % PAIR_SLOTS
        links[1, i], pairs[slot] = pairs[slot], i or -1


@kernel
def code_stored(
    stream: Residuals,
    values: np.ndarray,
    spans: np.ndarray,
    rule: int,
    links: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """For counters and clocks, in stored order. `sizes`, uint8, starts as 0.

    AS_LAST_TIME repeats the change that was seen when the same two lasers last fired in turn.
    """
    size = 0
    for span in range(len(spans)):
        for i in range(spans[span, 0], spans[span, 1]):
            link = links[1 if rule == AS_LAST_TIME else 0, i]
            guess = values[i - 1] if i else 0
            if link >= 0 and rule == ON_LINE:
                guess = values[link]
            elif link >= 0 and rule == AS_LAST_TIME:
                guess += values[link] - values[link - 1]
            context = 6 * (sizes[link] if link >= 0 else 6) + size
            error = code(stream, context, values[i] - guess)
            values[i] = guess + error
            sizes[i] = size = size_class(error)


@inline
def _nearest_entry(table: np.ndarray, value: float) -> int:
    low, size = 0, len(table)
    while size > 1:
        half = size >> 1
        low = low + half if table[np.uint64(low + half)] <= value else low
        size -= half
    return low + (low + 1 < len(table) and table[low + 1] - value < value - table[low])


@kernel
def code_following(
    stream: Residuals,
    values: np.ndarray,
    spans: np.ndarray,
    table: np.ndarray,
    changes: np.ndarray,
    gain: float,
) -> None:
    """For a field that repeats the geometry: it changes by `gain` times the geometry's `changes`.

    If there is a `table` of numbers, the values are places in it. A gain of 0 follows nothing.
    """
    size = earlier_size = 0
    for span in range(len(spans)):
        for i in range(spans[span, 0], spans[span, 1]):
            guess = values[i - 1] if i else 0
            if gain != 0 and len(table):
                number = table[min(max(guess, 0), len(table) - 1)]
                guess = _nearest_entry(table, number + gain * changes[i])
            elif gain != 0:
                guess += int(whole(gain * changes[i]))
            error = code(stream, 6 * size + earlier_size, values[i] - guess)
            values[i] = guess + error
            size, earlier_size = size_class(error), size


@kernel
def code_smooth(
    stream: Residuals,
    values: np.ndarray,
    spans: np.ndarray,
    above: np.ndarray,
    known: tuple[np.ndarray, np.ndarray],
    surprises: np.ndarray,
    errors: np.ndarray,
) -> None:
    """For measurements. `surprises` gets each error over its expected size; `errors` starts as 0.

    `known` holds the surprises of two fields coded before, which often surprise at the same points.
    """
    state = adaptive_filter.new_filter(0.0)
    for span in range(len(spans)):
        for i in range(spans[span, 0], spans[span, 1]):
            here = np.uint64(i)
            beside = adaptive_filter.Above(0.0, 0.0, 0.0, 0.0)
            if i:
                j, k = np.uint64(min(above[here], i - 1)), np.uint64(min(above[here] + 1, i - 1))
                beside = adaptive_filter.Above(
                    float(values[j]), float(values[k]), errors[j], errors[k]
                )
            expected = adaptive_filter.expected_error(state, beside)
            hints = known[0][here] * expected, known[1][here] * expected
            taps = adaptive_filter.gather_taps(state, beside, 8.0 * state.trend + 16.0, hints)
            guess = adaptive_filter.predict(state, taps)
            base = whole(guess)
            sign = 1 if guess < base else -1
            context = int(adaptive_filter.context_of(expected, abs(known[0][here]) > 1.5))
            values[here] = int(base) + sign * code(
                stream, context, sign * (values[here] - int(base))
            )
            value = float(values[here])
            state = adaptive_filter.learn(state, beside, taps, value, value - guess)
            errors[here] = state.error
            surprises[here] = clip((value - guess) / (expected + 0.25), -8.0, 8.0)

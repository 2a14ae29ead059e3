"""Predicts counters and clocks in stored order. Like every predictor, it does both directions.

Each of them codes `values` over some `spans` [n, 2]: all of them, or a sample to estimate the cost.
"""

import numpy as np

from serlic_ros.codec.entropy.residuals import Residuals, code, size_class
from serlic_ros.intrinsics import element
from serlic_ros.jit import inline, kernel

CONTEXTS = 72
PAIR_SLOTS = 1 << 16
PREVIOUS, ON_LINE, AS_LAST_TIME = range(3)


@inline
def settle(stream: Residuals, values: np.ndarray, i: int, decoded: int) -> int:
    """Value i. The encoder takes it from `values`, and so need not wait for its prediction."""
    if stream.decoding:
        values[np.uint64(i)] = decoded
        return decoded
    return element(values, i)


@kernel
def link_points(
    lines: np.ndarray, latest: np.ndarray, pairs: np.ndarray, links: np.ndarray
) -> None:
    """For each stored point, the last on its line, and the last with the same line before it.

    `links` is [2, points], with -1 for none; `latest` and `pairs` start as -1.
    """
    before = lines[-1]
    for i in range(len(lines)):
        line = np.uint32(lines[i])
        links[0, i], latest[line] = latest[line], i
        slot, before = np.uint32((before * 251 + lines[i]) % PAIR_SLOTS), lines[i]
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
    size, earlier = 0, links[1 if rule == AS_LAST_TIME else 0]
    for span in range(len(spans)):
        value = values[spans[span, 0] - 1] if spans[span, 0] else 0
        for i in range(spans[span, 0], spans[span, 1]):
            link, guess = element(earlier, i), value
            if link >= 0 and rule == ON_LINE:
                guess = element(values, link)
            elif link >= 0 and rule == AS_LAST_TIME:
                guess += element(values, link) - element(values, link - 1)
            context = 6 * (element(sizes, link) if link >= 0 else 6) + size
            error = code(stream, context, element(values, i) - guess)
            value = settle(stream, values, i, guess + error)
            sizes[np.uint64(i)] = size = size_class(error)

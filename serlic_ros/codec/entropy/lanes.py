"""`residuals.code` for DOUBLE_LANES whole numbers at once, which are held as doubles."""

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import clip
from serlic_ros.codec.entropy.residuals import (
    BITS,
    COUNT,
    SPARE_BYTES,
    TOKEN_BITS,
    TOKENS,
    Residuals,
    leading_bits,
    raw_bits,
    take_token,
)
from serlic_ros.intrinsics import (
    DOUBLE_LANES,
    Doubles,
    absolute,
    any_of,
    at_least,
    element,
    floor,
    fma,
    load_bytes,
    power_of_two_below,
    shift_right,
    store_at,
    store_bytes,
    store_whole,
    top_bits,
    with_lane,
)
from serlic_ros.jit import inline

LARGEST_COUNT = 2.0**48
_PLAIN = 2.0**TOKEN_BITS  # folded integers below this have no raw bits


class Scratch(NamedTuple):
    wholes: np.ndarray  # int32 [DOUBLE_LANES]
    doubles: np.ndarray  # float64 [3, DOUBLE_LANES]


def new_scratch() -> Scratch:
    return Scratch(np.zeros(DOUBLE_LANES, np.int32), np.zeros((3, DOUBLE_LANES)))


@inline
def code_counts(stream: Residuals, scratch: Scratch, contexts: Doubles, counts: Doubles) -> Doubles:
    if stream.decoding:
        return _take_counts(stream, scratch, contexts)
    counts = clip(counts, -LARGEST_COUNT, LARGEST_COUNT)
    tokens = absolute(fma(counts, 2.0, 0.5)) - 0.5  # folded
    if any_of(tokens > _PLAIN - 1):
        tokens = _put_raw_bits(stream, scratch, tokens)
    store_whole(stream.tokens, stream.counters[COUNT], fma(contexts, TOKENS, tokens))
    stream.counters[COUNT] += DOUBLE_LANES
    return counts + 0.0  # never -0.0


@inline
def _put_raw_bits(stream: Residuals, scratch: Scratch, folded: Doubles) -> Doubles:
    """Returns the tokens."""
    unit = power_of_two_below(at_least(folded * (2 / _PLAIN), 1.0))
    leading, count = floor(folded / unit), fma(top_bits(unit), 0.5, -1023.0)
    store_at(scratch.doubles, 0, fma(leading, 0.0 - unit, folded))
    store_whole(scratch.wholes, 0, count)
    at, used = stream.counters[BITS] >> 3, stream.counters[BITS] & 7
    pending = load_bytes(stream.words, at, 1) & ((1 << used) - 1)
    for lane in range(DOUBLE_LANES):
        pending |= int(element(scratch.doubles, lane)) << used
        store_bytes(stream.words, at, 8, pending)
        used += element(scratch.wholes, lane)
        at, pending, used = at + (used >> 3), shift_right(pending, used & 56), used & 7
    stream.counters[BITS] = 8 * at + used
    return fma(count, _PLAIN / 2, leading)


@inline
def _take_counts(stream: Residuals, scratch: Scratch, contexts: Doubles) -> Doubles:
    store_whole(scratch.wholes, 0, contexts)
    counts, either = contexts, 0
    for lane in range(DOUBLE_LANES):
        scratch.wholes[lane] = token = take_token(stream, element(scratch.wholes, lane))
        counts, either = with_lane(counts, lane, (token >> 1) ^ -(token & 1)), either | token
    if either >= 1 << TOKEN_BITS:
        position = min(stream.counters[BITS], 8 * (8 * len(stream.words) - SPARE_BYTES))
        for lane in range(DOUBLE_LANES):
            token = element(scratch.wholes, lane)
            window = shift_right(load_bytes(stream.words, position >> 3, 8), position & 7)
            folded = leading_bits(token) | window & ((1 << raw_bits(token)) - 1)
            position += raw_bits(token)
            counts = with_lane(counts, lane, shift_right(folded, 1) ^ -(folded & 1))
        stream.counters[BITS] = position
    return counts

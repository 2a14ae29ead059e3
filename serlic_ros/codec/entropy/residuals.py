"""A stream of integers with contexts, which one kernel can either fill or draw from.

A predictor calls `code` with what it got wrong. Encoding stores that; decoding ignores it and
returns what was stored. So each predictor is written once, for both directions.

An integer is a token and some raw bits. `tables.py` does the range coding of the tokens.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import bit_length, element, shift_right
from serlic_ros.jit import inline

TOKENS = 256
SPARE_BYTES = 80  # after a decoder's raw bits: enough for a draw in every lane
_NATURAL_MASK = (1 << 31) - 1  # keeps what a damaged frame holds small and positive
TOKEN_BITS = 3  # an integer's leading bits that its token holds

# Counters: the raw bits used, the tokens stored, then for each run the next token to draw.
BITS, COUNT, CURSORS = range(3)


class Residuals(NamedTuple):
    decoding: bool
    tokens: (
        np.ndarray
    )  # uint16. Encoding: context * TOKENS + token. Decoding: see `read_residuals`.
    words: np.ndarray  # int64: the raw bits, lowest first, and some spare words
    counters: np.ndarray  # int64
    runs: np.ndarray  # uint8 [contexts]: contexts that share a table share a run


def new_residuals(capacity: int, contexts: int) -> Residuals:
    """An empty stream for an encoder."""
    words = np.empty(capacity + 2, np.int64)
    words[0] = 0
    counters = np.zeros(CURSORS, np.int64)
    return Residuals(
        False, np.empty(capacity, np.uint16), words, counters, np.zeros(contexts, np.uint8)
    )


@inline
def raw_bits(token: int) -> int:
    return max((token >> (TOKEN_BITS - 1)) - 1, 0)


@inline
def put_bits(stream: Residuals, value: int, count: int) -> None:
    position = stream.counters[BITS]
    word, used = np.uint64(position >> 6), position & 63
    stream.words[word] = stream.words[word] & ((1 << used) - 1) | value << used
    stream.words[word + np.uint64(1)] = shift_right(value >> 1, 63 - used)
    stream.counters[BITS] = position + count


@inline
def take_bits(stream: Residuals, count: int) -> int:
    """Past the end, as in a damaged frame, the last word repeats."""
    position = stream.counters[BITS]
    word, used = np.uint64(min(position >> 6, len(stream.words) - 2)), position & 63
    stream.counters[BITS] = position + count
    window = shift_right(stream.words[word], used)
    window |= stream.words[word + np.uint64(1)] << 1 << (63 - used)
    return window & ((1 << count) - 1)


@inline
def take_token(stream: Residuals, context: int) -> int:
    cursor = np.uint64(CURSORS + stream.runs[np.uint64(context)])
    place = stream.counters[cursor]
    stream.counters[cursor] = place + 1
    return int(element(stream.tokens, place))


@inline
def leading_bits(token: int) -> int:
    """The folded integer, with its raw bits still 0."""
    count = raw_bits(token)
    return (token - (count << (TOKEN_BITS - 1))) << count


@inline
def code(stream: Residuals, context: int, value: int) -> int:
    """Store `value`, or fetch the stored one; returns it either way.

    The tests for 0 let the CPU run ahead through a stream that is mostly zeros.
    """
    if stream.decoding:
        token = take_token(stream, context)
        if not token:
            return 0
        folded = leading_bits(token) | take_bits(stream, raw_bits(token))
        return shift_right(folded, 1) ^ -(folded & 1)
    place, token = stream.counters[COUNT], 0
    stream.counters[COUNT] = place + 1
    if value:
        folded = (value << 1) ^ (value >> 63)  # 0, -1, 1, -2 become 0, 1, 2, 3
        count = max(bit_length(folded) - TOKEN_BITS, 0)
        put_bits(stream, folded & ((1 << count) - 1), count)
        token = (count << (TOKEN_BITS - 1)) + shift_right(folded, count)
    stream.tokens[np.uint64(place)] = context * TOKENS + token
    return value


@inline
def code_natural(stream: Residuals, context: int, value: int) -> int:
    """`code` for a number that is never negative, with a token to itself from 0 to 7."""
    folded = code(stream, context, (value >> 1) ^ -(value & 1))
    return ((folded << 1) ^ (folded >> 63)) & _NATURAL_MASK


@inline
def size_class(error: int) -> int:
    """0 to 5, for sizes of 0, 1, up to 3, up to 15, up to 255, and more."""
    if not error:
        return 0
    bits = bit_length(abs(error))
    return min(bits, 2) + (bits > 2) + (bits > 4) + (bits > 8)

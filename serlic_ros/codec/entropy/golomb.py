"""Exponential Golomb codes, for lists of numbers that are too short to pay for a table."""

import numpy as np

from serlic_ros.codec.entropy.residuals import (
    BITS,
    CURSORS,
    SPARE_BYTES,
    Residuals,
    new_residuals,
    put_bits,
    take_bits,
)
from serlic_ros.codec.frame.wire import Reader, Writer
from serlic_ros.intrinsics import bit_length
from serlic_ros.jit import inline, kernel

MAX_NUMBER = 1 << 36
_MAX_COUNT = 1 << 16
_MAX_ORDER = 36


def write_numbers(writer: Writer, numbers: np.ndarray, order: int) -> None:
    """Signed, and smaller than MAX_NUMBER. Those of `order` bits, folded, cost the least."""
    notes = new_residuals(2 * len(numbers), 0)
    _code_numbers(notes, numbers, order)
    writer.number(order)
    writer.blob(used_bytes(notes))


def read_numbers(reader: Reader, size: int) -> np.ndarray:
    numbers, order = np.zeros(size, np.int64), reader.number(_MAX_ORDER)
    _code_numbers(raw_bits_of(reader.blob(), np.zeros(0, np.uint8)), numbers, order)
    return numbers


@kernel
def _code_numbers(notes: Residuals, numbers: np.ndarray, order: int) -> None:
    for i in range(len(numbers)):
        folded = code_golomb(notes, (numbers[i] << 1) ^ (numbers[i] >> 63), order)
        numbers[i] = (folded >> 1) ^ -(folded & 1)


@kernel
def best_order(numbers: np.ndarray) -> tuple[int, int]:
    """The bits of `write_numbers`, and the order that gives them."""
    least, best = 1 << 62, 0
    for order in range(_MAX_ORDER + 1):
        bits = 0
        for number in numbers:
            bits += 2 * bit_length(((number << 1) ^ (number >> 63)) + (1 << order)) - 1 - order
        least, best = (bits, order) if bits < least else (least, best)
    return least, best


def write_counts(writer: Writer, counts: np.ndarray) -> None:
    """A short list of counts that change little from one to the next."""
    notes = new_residuals(2 * len(counts), 0)
    code_golomb_counts(notes, counts)
    writer.blob(used_bytes(notes))


def read_counts(reader: Reader, size: int) -> np.ndarray:
    counts = np.zeros(size, np.int64)
    code_golomb_counts(raw_bits_of(reader.blob(), np.zeros(0, np.uint8)), counts)
    return counts


def raw_bits_of(data: memoryview, runs: np.ndarray) -> Residuals:
    return Residuals(
        True, np.zeros(1, np.uint16), to_words(data), np.zeros(CURSORS, np.int64), runs
    )


def used_bytes(stream: Residuals) -> bytes:
    size = -(-int(stream.counters[BITS]) // 8)
    return stream.words[: size // 8 + 1].astype("<i8").tobytes()[:size]


def to_words(data: memoryview) -> np.ndarray:
    return np.frombuffer(bytes(data) + bytes(SPARE_BYTES + -len(data) % 8), "<i8").astype(np.int64)


@kernel
def code_golomb_counts(notes: Residuals, counts: np.ndarray) -> None:
    count = 0
    for i in range(len(counts)):
        change = counts[i] - count
        folded = code_golomb(notes, (change << 1) ^ (change >> 63), bit_length(count) // 2)
        counts[i] = count = min(abs(count + ((folded >> 1) ^ -(folded & 1))), _MAX_COUNT)


@inline
def code_golomb(notes: Residuals, count: int, order: int) -> int:
    """An exponential Golomb code: zeros that give the length, a one, then the bits."""
    if notes.decoding:
        bits = order
        while bits < 40 and not take_bits(notes, 1):
            bits += 1
        return (1 << bits) + take_bits(notes, bits) - (1 << order)
    shifted = count + (1 << order)
    bits = bit_length(shifted) - 1
    put_bits(notes, 1 << (bits - order), bits - order + 1)
    put_bits(notes, shifted - (1 << bits), bits)
    return count

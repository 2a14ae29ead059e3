"""Replaces a column's values by their ranks among the values that occur."""

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import shift_right
from serlic_ros.jit import kernel

MAX_ENTRIES = 1 << 16
_HASH = -0x61C8864680B583EB  # 2**64 divided by the golden ratio
_MAX_PROBES = 64  # keeps keys that were made to collide from taking quadratic time


class Dictionary(NamedTuple):
    keys: np.ndarray  # int64 [entries], ascending
    counts: np.ndarray  # int64 [entries]
    ranks: np.ndarray  # int64 [points]


def build_dictionary(keys: np.ndarray, limit: int) -> Dictionary | None:
    """None if more than `limit` values occur."""
    table_bits = limit.bit_length() + 2
    table = np.zeros((1 << table_bits) + _MAX_PROBES, np.int32)
    found, counts = np.empty(limit, np.int64), np.zeros(limit, np.int64)
    entries = np.empty(len(keys), np.int64)
    size = _collect(keys, table_bits, table, found, counts, entries)
    if size < 0:
        return None
    order = np.argsort(found[:size])
    rank_of_entry = np.empty(size, np.int64)
    rank_of_entry[order] = np.arange(size)
    return Dictionary(found[order], counts[order], rank_of_entry.take(entries))


@kernel
def _collect(
    keys: np.ndarray,
    table_bits: int,
    table: np.ndarray,
    found: np.ndarray,
    counts: np.ndarray,
    entries: np.ndarray,
) -> int:
    """Number the distinct keys in order of appearance; -1 if they do not fit `found`."""
    size = 0
    for i in range(len(keys)):
        home = slot = shift_right(keys[i] * _HASH, 64 - table_bits)
        while table[slot] and found[table[slot] - 1] != keys[i]:
            slot += 1
            if slot - home == _MAX_PROBES:
                return -1
        if not table[slot]:
            if size == len(found):
                return -1
            found[size] = keys[i]
            size += 1
            table[slot] = size
        entries[i] = table[slot] - 1
        counts[entries[i]] += 1
    return size

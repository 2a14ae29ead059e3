"""Replaces a column's values by their ranks among the values that occur."""

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import element, shift_right
from serlic_ros.jit import kernel

MAX_ENTRIES = 1 << 16
_FEW_ENTRIES = 1023
_HASH = -0x61C8864680B583EB  # 2**64 divided by the golden ratio
_MAX_PROBES = 64  # keeps keys that were made to collide from taking quadratic time


class Dictionary(NamedTuple):
    keys: np.ndarray  # int64 [entries], ascending
    counts: np.ndarray  # int64 [entries]
    ranks: np.ndarray  # int64 [points]


def build_dictionary(keys: np.ndarray, limit: int) -> Dictionary | None:
    """None if more than `limit` values occur."""
    entries = np.empty(len(keys), np.int64)
    for room in sorted({min(limit, _FEW_ENTRIES), limit}):  # a small table stays in the cache
        table_bits = room.bit_length() + 2
        table = np.zeros((1 << table_bits) + _MAX_PROBES + 1, np.int32)
        found, counts = np.empty((2, room), np.int64)
        if (size := _collect(keys, table_bits, table, found, counts, entries)) >= 0:
            break
    else:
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
        key = keys[i]
        home = slot = shift_right(key * _HASH, 64 - table_bits)
        entry = element(table, slot) - 1
        while entry >= 0 and element(found, entry) != key:
            slot += 1
            entry = element(table, slot) - 1
            if slot - home == _MAX_PROBES:
                return -1
        if entry < 0:
            if size == len(found):
                return -1
            entry, found[size], counts[size] = size, key, 0
            table[slot] = size = size + 1
        entries[i] = entry
        counts[np.uint64(entry)] += 1
    return size

"""Entropy coding of yes-or-no decisions, each with a probability of its own.

constriction takes 25 ns for such a symbol, as long as the network that predicts it. So decisions
are sorted into a few bins by their probability, and each bin is coded eight decisions at a time
with one fixed table. A decoder unpacks every bin first, and its kernels then draw on them.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from constriction import stream as constriction

from serlic_ros.codec.entropy.ans import coded_bytes, read_coder
from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.intrinsics import element, set_element
from serlic_ros.jit import inline, kernel

ONE = 4096  # probabilities are whole numbers out of this
# Of the less likely answer, its probability: where each bin starts, and what its table assumes.
_EDGES = (0, 14, 42, 96, 180, 300, 460, 660, 900, 1170, 1460, 1755)
_CHANCES = (6, 26, 66, 135, 237, 377, 557, 777, 1033, 1314, 1607, 1901)
_BINS = len(_EDGES)
_GROUPS_A_BYTE = 512  # the likeliest group takes more than this part of a byte
# The coder's first state. From 0, a run of no surprises would take no bytes, however long.
_START = np.array([0, 1], np.uint32)

_PROBABILITIES = np.arange(ONE)
# For each probability of a yes: twice its bin, plus the likelier answer.
_CLASSES = (
    2 * np.searchsorted(_EDGES, np.minimum(_PROBABILITIES, ONE - _PROBABILITIES), "right")
    - 2
    + (_PROBABILITIES > ONE // 2)
).astype(np.uint8)


class Decisions(NamedTuple):
    """An encoder's log, or a decoder's bins. A surprise is the less likely answer."""

    is_decoding: bool
    entries: np.ndarray  # uint8. Logged: twice the bin, plus 1 for a surprise. In a bin: that 1
    cursors: np.ndarray  # int64 [bins]: the next entry of each; the log has only the first
    ends: np.ndarray  # int64 [bins]

    def check(self) -> None:
        require((self.cursors <= self.ends).all(), "its voxels need more data than it has")

    def check_spent(self) -> None:
        self.check()
        require((self.ends - self.cursors < 8).all(), "it has more data than its voxels need")


@inline
def decide(decisions: Decisions, probability: int, answer: int) -> int:
    """Log `answer`, or draw it; returns it. `probability` is that of a yes, below ONE."""
    kind, entries = element(_CLASSES, probability), decisions.entries
    place = kind >> 1 if decisions.is_decoding else 0
    cursor = element(decisions.cursors, place)
    set_element(decisions.cursors, place, cursor + 1)
    if decisions.is_decoding:
        return element(entries, min(cursor, len(entries) - 1)) ^ (kind & 1)
    set_element(entries, cursor, kind ^ answer)
    return answer


def new_log(capacity: int) -> Decisions:
    cursors = np.zeros(_BINS, np.int64)
    return Decisions(False, np.empty(capacity, np.uint8), cursors, cursors + capacity)


def write_decisions(log: Decisions) -> bytes:
    entries = log.entries[: log.cursors[0]]
    groups = np.zeros((_BINS, len(entries) // 8 + 1), np.uint8)
    counts = np.zeros(_BINS, np.int64)
    _sort_into_bins(entries, groups, counts)
    sizes = -(-counts // 8)
    coder, writer = constriction.stack.AnsCoder(_START), Writer()
    for row, size, table in reversed([*zip(groups, sizes, _tables(), strict=True)]):
        coder.encode_reverse(row[:size].astype(np.int32), table)
    writer.number(*sizes)
    return writer.finish() + coded_bytes(coder)


def read_decisions(reader: Reader) -> Decisions:
    room = _GROUPS_A_BYTE * reader.left
    sizes = np.array([reader.number(room) for _ in range(_BINS)], np.int64)
    require(sizes.sum() <= room, f"it claims {8 * sizes.sum()} decisions, more than it can hold")
    coder = read_coder(reader)
    pairs = zip(_tables(), sizes.tolist(), strict=True)
    groups = [coder.decode(table, size).astype(np.uint8) for table, size in pairs]
    require(np.array_equal(coder.get_compressed(), _START), "its bins do not match their data")
    entries = np.unpackbits(np.concatenate([*groups, np.zeros(1, np.uint8)]), bitorder="little")
    ends = 8 * np.cumsum(sizes)
    return Decisions(True, entries, ends - 8 * sizes, ends)


@functools.cache
def _tables() -> list[Any]:
    surprises = [group.bit_count() for group in range(256)]
    weights = [[float(p**n * (ONE - p) ** (8 - n)) for n in surprises] for p in _CHANCES]
    return [constriction.model.Categorical(np.array(row), perfect=False) for row in weights]


@kernel
def _sort_into_bins(entries: np.ndarray, groups: np.ndarray, counts: np.ndarray) -> None:
    """Pack the surprises into groups [bins, any], lowest bit first."""
    for entry in entries:
        row = np.uint64(entry >> 1)
        count = counts[row]
        groups[row, np.uint64(count >> 3)] |= (entry & 1) << (count & 7)
        counts[row] = count + 1

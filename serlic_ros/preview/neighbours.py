"""One level of the octree: its nodes, and the cells around each.

The 27 cells around a cell, itself included, are numbered (dx + 1) + 3 (dy + 1) + 9 (dz + 1), and
its children x + 2 y + 4 z. A slot is a place for a node: 8 times its parent's number, plus which
child it would be. Eight more slots, always empty, stand for the children of a missing parent.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import element, set_element
from serlic_ros.jit import inline, kernel

AROUND, MIDDLE = 27, 13
OFFSETS = np.array([(cell % 3 - 1, cell // 3 % 3 - 1, cell // 9 - 1) for cell in range(AROUND)])
CORNERS = np.array([(child & 1, child >> 1 & 1, child >> 2) for child in range(8)])

# [child, cell]: which cell around the parent holds that cell around the child, and as which child.
_TARGETS = CORNERS[:, None] + OFFSETS
_HOLDERS = ((_TARGETS // 2 + 1) @ [1, 3, 9]).astype(np.uint8)
_CHILDREN = (_TARGETS % 2 @ [1, 2, 4]).astype(np.uint8)


class Parents(NamedTuple):
    """A level that has been coded."""

    codes: np.ndarray  # int64 [nodes], ascending
    occupancy: np.ndarray  # uint8 [nodes]: a bit for each child
    neighbours: np.ndarray  # int32 [nodes, 27]: each one's first slot
    crowds: np.ndarray  # uint8 [nodes]: how many of those exist


def above_root() -> Parents:
    """One node, whose only child is the root."""
    neighbours = np.where(np.arange(AROUND)[None] == MIDDLE, 0, 8).astype(np.int32)
    return Parents(np.zeros(1, np.int64), np.ones(1, np.uint8), neighbours, np.ones(1, np.uint8))


def link(parents: Parents, codes: np.ndarray, slots: np.ndarray, occupancy: np.ndarray) -> Parents:
    """The children of `parents` as parents themselves."""
    count = len(codes)
    first_slots = np.full(8 * len(parents.codes) + 8, 8 * count, np.int32)
    first_slots[slots] = np.arange(0, 8 * count, 8, dtype=np.int32)
    level = Parents(codes, occupancy, np.empty((count, AROUND), np.int32), np.empty_like(occupancy))
    _link(parents.neighbours, slots, first_slots, level.neighbours, level.crowds)
    return level


@kernel
def _link(
    above: np.ndarray,
    slots: np.ndarray,
    first_slots: np.ndarray,
    neighbours: np.ndarray,
    crowds: np.ndarray,
) -> None:
    for node in range(len(slots)):
        slot, crowd = slots[node], 0
        for cell in range(AROUND):
            first = element(first_slots, slot_around(above, slot, cell))
            set_element(neighbours, node * AROUND + cell, first)
            crowd += first < 8 * len(slots)
        crowds[node] = crowd


@inline
def slot_around(neighbours: np.ndarray, slot: int, cell: int) -> int:
    """`neighbours` are those of the parents."""
    route = (slot & 7) * AROUND + cell
    first = element(neighbours, (slot >> 3) * AROUND + element(_HOLDERS, route))
    return first + element(_CHILDREN, route)

"""What the network knows of a node: a row of bytes, each a set of children or two small numbers.

A slot's int32 has a byte of children for each of the two references. Its top byte is this
frame's: 0 for no node, UNCODED for one that is yet to come, or else its children.
"""

from __future__ import annotations

import functools

import numpy as np

from serlic_ros.intrinsics import element, set_element
from serlic_ros.jit import inline
from serlic_ros.preview import places as at
from serlic_ros.preview.morton import to_int
from serlic_ros.preview.neighbours import AROUND, CORNERS, MIDDLE, OFFSETS, slot_around
from serlic_ros.preview.rates import observe, two_counts, two_rates

UNCODED = 255  # a node with all its children shows one less
FEATURES = 16  # of a byte
REFERENCES = 2
# After the cells around the node come pairs of numbers, and then each reference's children.
_SIZES, _DIRECTION, _BEAMS, _LAYERS, _RINGS, _COUNTS, _CROWD, KEY_INPUTS = range(AROUND, AROUND + 8)
_TRUST, _AGREEMENT, _EARLIER = range(KEY_INPUTS, KEY_INPUTS + 3)
INPUTS = _EARLIER + 8 * REFERENCES
ROW = 64  # bytes that a node has room for

# The children of the cells around a node that touch it fit in one byte for each set of axes along
# which a cell is offset. For each cell: those children, in both references' bytes.
_IS_TOUCHING = ((OFFSETS[:, None] == 0) | ((OFFSETS[:, None] < 0) == CORNERS)).all(axis=2)
_TOUCHING = (_IS_TOUCHING @ (1 << np.arange(8)) * 0x0101).astype(np.int32)


@functools.cache
def features() -> np.ndarray:
    """uint8 [INPUTS, 256, FEATURES]: what the first layer's weights multiply."""
    byte = np.arange(256)[:, None]
    masks = [1, 2, 4, 8, 16, 32, 64, 128, 0x55, 0xAA, 0x33, 0xCC, 0x0F, 0xF0, 0xFF]
    children = np.hstack([byte & masks > 0, byte * 0])
    cell = np.where(byte == UNCODED, np.arange(FEATURES) == FEATURES - 1, children)
    numbers = np.hstack([(n - np.arange(0, 16, 2)).clip(0, 2) for n in (byte & 15, byte >> 4)])
    kinds = [cell] * AROUND + [numbers] * (_EARLIER - AROUND) + [children] * 8 * REFERENCES
    return np.array(kinds, np.uint8)


@inline
def gather_cells(
    neighbours: np.ndarray, by_slot: np.ndarray, slot: int, cells: np.ndarray, lane: int
) -> None:
    """Into a row of cells int32 [lanes, 32]."""
    for cell in range(AROUND):
        set_element(cells, 32 * lane + cell, element(by_slot, slot_around(neighbours, slot, cell)))


@inline
def describe_node(
    cells: np.ndarray,
    lane: int,
    rates: np.ndarray,
    places: np.ndarray,
    node: int,
    slot: int,
    crowd: int,
    inputs: np.ndarray,
    start: int,
) -> None:
    """The inputs of a key frame, from `start` on."""
    for cell in range(AROUND):
        set_element(inputs, start + cell, element(cells, 32 * lane + cell) >> 24)
    set_element(inputs, start + MIDDLE, 1 << (slot & 7))
    place = at.read_place(places, node)
    set_element(inputs, start + _SIZES, place.sizes)
    set_element(inputs, start + _DIRECTION, place.direction)
    set_element(inputs, start + _BEAMS, two_rates(rates, place.lower_beam, place.upper_beam))
    set_element(inputs, start + _LAYERS, two_rates(rates, place.layer, place.layer + 1))
    set_element(inputs, start + _RINGS, two_rates(rates, place.ring, place.ring + 1))
    set_element(inputs, start + _COUNTS, two_counts(rates, place.lower_beam, place.layer))
    lone = element(rates, place.scale + at.LONE) >> 12
    set_element(inputs, start + _CROWD, min(crowd - 1, 15) | lone << 4)


@inline
def describe_references(
    cells: np.ndarray,
    lane: int,
    rates: np.ndarray,
    places: np.ndarray,
    node: int,
    inputs: np.ndarray,
    start: int,
) -> None:
    """The further inputs of a predicted frame."""
    scale = at.read_place(places, node).scale
    set_element(inputs, start + _TRUST, two_rates(rates, scale + at.MOVED, scale + at.STILL))
    moved = still = to_int(0)
    for cell in range(32):  # the spare five are zero, and fill the vectors
        word = element(cells, 32 * lane + cell)
        now = to_int(word >> 24 & 255)
        moved = to_int(moved + ((now > 0) & (now == to_int(word & 255))))
        still = to_int(still + ((now > 0) & (now == to_int(word >> 8 & 255))))
    set_element(inputs, start + _AGREEMENT, min(moved, 15) | min(still, 15) << 4)
    for axes in range(8):
        word = 0
        for corner in range(8):
            if corner & ~axes == 0:
                cell = MIDDLE
                for axis in range(3):
                    cell += (axes >> axis & 1) * (2 * (corner >> axis & 1) - 1) * (1, 3, 9)[axis]
                word |= element(cells, 32 * lane + cell) & element(_TOUCHING, cell)
        for number in range(REFERENCES):
            set_element(inputs, start + _EARLIER + 8 * number + axes, word >> 8 * number)


@inline
def observe_node(
    rates: np.ndarray, places: np.ndarray, node: int, children: int, references: int
) -> None:
    place = at.read_place(places, node)
    lower, upper = children & 0x0F > 0, children & 0xF0 > 0
    observe(rates, place.lower_beam, lower)
    observe(rates, place.upper_beam, upper)
    observe(rates, place.layer, lower)
    observe(rates, place.layer + 1, upper)
    outer = at.outer_children(place.direction)
    observe(rates, place.ring, children & ~outer > 0)
    observe(rates, place.ring + 1, children & outer > 0)
    observe(rates, place.scale + at.LONE, children & children - 1 == 0)
    observe(rates, place.scale + at.MOVED, children == references & 255)
    observe(rates, place.scale + at.STILL, children == references >> 8 & 255)

"""An octree as one sorted list of nodes for each height, built from the voxels up.

A node's height is the logarithm of its size in voxels.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import element, set_element
from serlic_ros.jit import kernel
from serlic_ros.preview.grid import TAG_BITS


class Nodes(NamedTuple):
    codes: np.ndarray  # int64, ascending
    children: np.ndarray  # int32: a byte for each of the two sets of points that a tree may hold

    def children_of(self, codes: np.ndarray) -> np.ndarray:
        """uint8, in the first set, for some of the nodes."""
        is_all = len(codes) == len(self.codes)
        wanted = slice(None) if is_all else np.searchsorted(self.codes, codes)
        return self.children[wanted].astype(np.uint8)

    def by_slot(self, parents: np.ndarray) -> np.ndarray:
        """`children` in the slots below the nodes of another tree, which have these codes."""
        by_slot = np.zeros(8 * len(parents) + 8, np.int32)
        _scatter(parents, self.codes, self.children, by_slot)
        return by_slot


Tree = list[Nodes]  # by height, from 1 up
NO_NODES = Nodes(np.zeros(0, np.int64), np.zeros(0, np.int32))


def build_tree(keys: np.ndarray, depth: int, has_sets: bool = False) -> Tree:
    """From sorted keys. With `has_sets`, each key's tag says which set its point is in."""
    tree = []
    below, shift = NO_NODES._replace(codes=keys), TAG_BITS
    for _ in range(depth):
        nodes = Nodes(np.empty(len(below.codes), np.int64), np.empty(len(below.codes), np.int32))
        count = _merge(*below, shift, int(has_sets), *nodes)
        below, shift = Nodes(nodes.codes[:count], nodes.children[:count]), 0
        tree.append(below)
    return tree


@kernel
def _merge(
    codes: np.ndarray,
    children: np.ndarray,
    shift: int,
    set_mask: int,
    parent_codes: np.ndarray,
    parent_children: np.ndarray,
) -> int:
    """The parents of nodes, or with a `shift` those of keys; returns their number."""
    count, last, bits = 0, -1, 0
    for node in range(len(codes)):
        code = codes[node] >> shift
        if shift:
            sets = 1 << 8 * (codes[node] & set_mask)
        else:
            sets = (children[node] & 255 > 0) | (children[node] > 255) << 8
        is_new = 1 * (code >> 3 != last)
        count, last = count + is_new, code >> 3
        bits = bits & is_new - 1 | sets << (code & 7)
        set_element(parent_codes, count - 1, last)
        set_element(parent_children, count - 1, bits)
    return count


@kernel
def _scatter(
    parents: np.ndarray, codes: np.ndarray, children: np.ndarray, by_slot: np.ndarray
) -> None:
    """Both lists are sorted, so one pass pairs them."""
    parent = node = 0
    while parent < len(parents) and node < len(codes):
        code, wanted = element(codes, node), element(parents, parent)
        if code >> 3 == wanted:
            set_element(by_slot, 8 * parent + (code & 7), element(children, node))
        node += code >> 3 <= wanted
        parent += code >> 3 > wanted

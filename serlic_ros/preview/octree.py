"""Walks the octree from its root down, the same way to encode and to decode.

A leaf is a voxel, of height 0, or a node that is too far from the sensor to be split.
"""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.frame.wire import Reader, require
from serlic_ros.intrinsics import set_element
from serlic_ros.jit import kernel
from serlic_ros.preview.decisions import Decisions, new_log, read_decisions, write_decisions
from serlic_ros.preview.editions import Edition
from serlic_ros.preview.grid import DOUBLINGS, VoxelGrid
from serlic_ros.preview.inputs import ROW
from serlic_ros.preview.morton import from_code
from serlic_ros.preview.neighbours import Parents, above_root, link
from serlic_ros.preview.occupancy import LANES, LaneBuffers, Level, code_level
from serlic_ros.preview.places import FIRST_LAYER, RATES, find_places
from serlic_ros.preview.rates import UNKNOWN
from serlic_ros.preview.tree import NO_NODES, Tree, build_tree

Leaves = list[np.ndarray]  # their ascending codes, by height from 0 up


def encode_octree(
    keys: np.ndarray,
    grid: VoxelGrid,
    edition: Edition,
    references: Tree | None,
    levels: list[Level] | None = None,
) -> tuple[Leaves, bytes]:
    """From sorted keys. `levels` collects the network's inputs, to train on."""
    truth = build_tree(keys, grid.depth)
    log = new_log(8 * sum(len(nodes.codes) for nodes in truth))
    return _walk(grid, edition, references, log, truth, len(keys), levels), write_decisions(log)


def decode_octree(
    reader: Reader, grid: VoxelGrid, edition: Edition, references: Tree | None, most_leaves: int
) -> Leaves:
    decisions = read_decisions(reader)
    leaves = _walk(grid, edition, references, decisions, None, most_leaves, None)
    decisions.check_spent()
    return leaves


def _walk(
    grid: VoxelGrid,
    edition: Edition,
    references: Tree | None,
    decisions: Decisions,
    truth: Tree | None,
    most_leaves: int,
    levels: list[Level] | None,
) -> Leaves:
    network = edition.key if references is None else edition.predicted
    rates, buffers = np.full(RATES, UNKNOWN, np.int32), LaneBuffers.new()
    parents, leaves = above_root(), [np.zeros(0, np.int64)] * (DOUBLINGS + 1)
    for height in range(grid.depth, -1, -1) if grid.depth else ():
        count = int(np.count_nonzero(np.unpackbits(parents.occupancy)))
        require(count + sum(map(len, leaves)) <= most_leaves, "it has more voxels than it claims")
        codes, slots, far = _split(grid, parents, height, count)
        if height <= DOUBLINGS:
            leaves[height] = far if height else codes
        if height == 0:
            break
        size = 1 << height - 1  # of a child
        level = Level(
            slots,
            (references[height - 1] if references else NO_NODES).by_slot(parents.codes),
            find_places(codes, (np.array(grid.sensor) + 0.5) / size, grid.voxel * size),
            truth[height - 1].children_of(codes) if truth else np.zeros(len(codes), np.uint8),
            np.zeros((LANES if levels is None else len(codes), ROW), np.uint8),
        )
        rates[FIRST_LAYER:] = UNKNOWN
        code_level(network, parents, level, rates, decisions, buffers)
        decisions.check()
        if levels is not None:
            levels.append(level)
        if height > 1:
            parents = link(parents, codes, slots, level.occupancy)
        else:  # voxels need no neighbours
            parents = parents._replace(codes=codes, occupancy=level.occupancy)
    return leaves


def _split(
    grid: VoxelGrid, parents: Parents, height: int, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The parents' children: the codes and slots of the near ones, and the codes of the far."""
    codes, slots = np.empty(count + 1, np.int64), np.empty(count + 1, np.int32)
    _list_children(parents.codes, parents.occupancy, codes, slots)
    codes, slots = codes[:count], slots[:count]
    if not (grid.near and 0 < height <= DOUBLINGS):
        return codes, slots, codes[:0]
    is_far = np.empty(count, bool)
    _find_far(codes, 1 << height, np.array(grid.sensor), grid.near, is_far)
    return codes[~is_far], slots[~is_far], codes[is_far]


@kernel
def _list_children(
    parents: np.ndarray, occupancy: np.ndarray, codes: np.ndarray, slots: np.ndarray
) -> None:
    count = 0
    for parent in range(len(parents)):
        code, bits = parents[parent], occupancy[parent]
        for child in range(8):
            set_element(codes, count, 8 * code + child)
            set_element(slots, count, 8 * parent + child)
            count += bits >> child & 1


@kernel
def _find_far(
    codes: np.ndarray, size: int, sensor: np.ndarray, near: int, is_far: np.ndarray
) -> None:
    for node in range(len(codes)):
        i, j, k = from_code(codes[node])
        x = (2 * i + 1) * size - 2 * sensor[0] - 1  # in half voxels
        y = (2 * j + 1) * size - 2 * sensor[1] - 1
        z = (2 * k + 1) * size - 2 * sensor[2] - 1
        is_far[node] = x * x + y * y + z * z > near * size * near * size

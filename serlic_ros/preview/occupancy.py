"""Codes which children the nodes of one level have. Encoder, decoder and trainer all run this.

A node is predicted from those before it, so a decoder has to wait for each in turn. To keep the
CPU busy, the level is cut into lanes, and each step codes the next node of every lane.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import element, set_element
from serlic_ros.jit import inline, kernel
from serlic_ros.model.layers import aligned_zeros
from serlic_ros.preview import network as net
from serlic_ros.preview.decisions import Decisions, decide
from serlic_ros.preview.inputs import (
    INPUTS,
    KEY_INPUTS,
    ROW,
    UNCODED,
    describe_node,
    describe_references,
    gather_cells,
    observe_node,
)
from serlic_ros.preview.neighbours import Parents
from serlic_ros.preview.network import OctreeWeights

LANES = 8
NO_CHILD_YET = 128  # seven answers of no, after which the eighth must be yes
_NODES_A_LANE = 64  # at the least
_REVERSED = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.int16)


class Level(NamedTuple):
    slots: np.ndarray  # int32 [nodes]
    by_slot: np.ndarray  # int32 [slots]: the references' children
    places: np.ndarray  # int32 [7, nodes]
    occupancy: np.ndarray  # uint8 [nodes]: given to an encoder, and filled by a decoder
    inputs: np.ndarray  # uint8 [LANES, ROW], or [nodes, ROW] to keep them all


class LaneBuffers(NamedTuple):
    """Each has a row for a lane."""

    cells: np.ndarray
    hidden: np.ndarray
    outputs: np.ndarray
    answers: np.ndarray
    chances: np.ndarray

    @classmethod
    def new(cls) -> LaneBuffers:
        cells, hidden, outputs = (aligned_zeros(LANES, size) for size in (32, 16, 16))
        numbers = np.zeros((2, LANES), np.int64)
        return cls(cells.view(np.int32), hidden.view(np.int32), outputs.view(np.int16), *numbers)


@kernel
def code_level(
    network: OctreeWeights,
    parents: Parents,
    level: Level,
    rates: np.ndarray,
    decisions: Decisions,
    buffers: LaneBuffers,
) -> None:
    slots, by_slot, places, occupancy, inputs = level
    cells, hidden, outputs, answers, _ = buffers
    count = len(slots)
    for node in range(count):
        set_element(by_slot, slots[node], element(by_slot, slots[node]) | UNCODED << 24)
    steps = max(_NODES_A_LANE, -(-count // LANES))
    for step in range(min(steps, count)):
        lanes = -(-(count - step) // steps)
        first, stride = (step * ROW, steps * ROW) if len(inputs) >= count else (0, ROW)
        for lane in range(lanes):
            slot = element(slots, lane * steps + step)
            gather_cells(parents.neighbours, by_slot, slot, cells, lane)
        for lane in range(lanes):
            node, start = lane * steps + step, first + lane * stride
            slot = element(slots, node)
            crowd = element(parents.crowds, slot >> 3)
            describe_node(cells, lane, rates, places, node, slot, crowd, inputs, start)
            if len(network.first) > KEY_INPUTS:
                describe_references(cells, lane, rates, places, node, inputs, start)
        for lane in range(lanes):
            if len(network.first) > KEY_INPUTS:  # a constant count lets the compiler unroll the sum
                net.first_layer(network, inputs, first + lane * stride, INPUTS, hidden, lane)
            else:
                net.first_layer(network, inputs, first + lane * stride, KEY_INPUTS, hidden, lane)
        for lane in range(lanes):
            net.second_layer(network, hidden, outputs, lane)
        _code_children(network, buffers, lanes, occupancy[step:], steps, decisions)
        for lane in range(lanes):
            node, children = lane * steps + step, element(_REVERSED, element(answers, lane) & 255)
            set_element(occupancy, node, children)
            slot = element(slots, node)
            references = element(by_slot, slot) & 0xFFFF
            set_element(by_slot, slot, references | min(children, UNCODED - 1) << 24)
            observe_node(rates, places, node, children, references)


@inline
def _code_children(
    network: OctreeWeights,
    buffers: LaneBuffers,
    lanes: int,
    truths: np.ndarray,
    stride: int,
    decisions: Decisions,
) -> None:
    """Leaves in each lane's `answers` a 1, and then a bit for each child."""
    answers, chances = buffers.answers, buffers.chances
    for lane in range(lanes):
        set_element(answers, lane, 1)
    for child in range(8):
        for lane in range(lanes):
            chance = net.probability(network, buffers.outputs, lane, element(answers, lane))
            set_element(chances, lane, chance)
        for lane in range(lanes):
            so_far, answer = element(answers, lane), 1
            if so_far != NO_CHILD_YET:
                truth = element(truths, lane * stride) >> child & 1
                answer = decide(decisions, element(chances, lane), truth)
            set_element(answers, lane, 2 * so_far + answer)

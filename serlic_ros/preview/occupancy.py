"""Codes which children the nodes of one level have. Encoder, decoder and trainer all run this.

A node is predicted from those before it, so a decoder has to wait for each in turn. To keep the
CPU busy, the level is cut into lanes, and each step codes the next node of every lane.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import element, set_element
from serlic_ros.jit import kernel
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
from serlic_ros.preview.network import Network

LANES = 8
_NODES_A_LANE = 64  # at the least
_REVERSED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little").astype(
    int
)


class Level(NamedTuple):
    slots: np.ndarray  # int32 [nodes]
    by_slot: np.ndarray  # int32 [slots]: the references' children
    places: np.ndarray  # int32 [7, nodes]
    occupancy: np.ndarray  # uint8 [nodes]: given to an encoder, and filled by a decoder
    inputs: np.ndarray  # uint8 [LANES, ROW], or [nodes, ROW] to keep them all


class Scratch(NamedTuple):
    """Each has a row for a lane."""

    cells: np.ndarray
    hidden: np.ndarray
    outputs: np.ndarray
    answers: np.ndarray
    chances: np.ndarray

    @classmethod
    def new(cls) -> Scratch:
        cells, hidden, outputs = (aligned_zeros(LANES, size) for size in (32, 16, 16))
        numbers = np.zeros((2, LANES), np.int64)
        return cls(cells.view(np.int32), hidden.view(np.int32), outputs.view(np.int16), *numbers)


@kernel
def code_level(
    network: Network,
    parents: Parents,
    level: Level,
    rates: np.ndarray,
    decisions: Decisions,
    scratch: Scratch,
) -> None:
    slots, by_slot, places, occupancy, inputs = level
    cells, hidden, outputs, answers, chances = scratch
    count = len(slots)
    for node in range(count):
        set_element(by_slot, slots[node], element(by_slot, slots[node]) | UNCODED << 24)
    steps = max(_NODES_A_LANE, -(-count // LANES))
    for step in range(min(steps, count)):
        lanes = -(-(count - step) // steps)
        first, stride = (step * ROW, steps * ROW) if len(inputs) >= count else (0, ROW)
        for lane in range(lanes):
            gather_cells(
                parents.neighbours, by_slot, element(slots, lane * steps + step), cells, lane
            )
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
            set_element(answers, lane, 1)
        for child in range(8):
            for lane in range(lanes):
                chance = net.probability(network, outputs, lane, element(answers, lane))
                set_element(chances, lane, chance)
            for lane in range(lanes):
                so_far, answer = element(answers, lane), 1
                if so_far != 128:  # a node has some child
                    truth = element(occupancy, lane * steps + step) >> child & 1
                    answer = decide(decisions, element(chances, lane), truth)
                set_element(answers, lane, 2 * so_far + answer)
        for lane in range(lanes):
            node, children = lane * steps + step, element(_REVERSED, element(answers, lane) & 255)
            set_element(occupancy, node, children)
            slot = element(slots, node)
            references = element(by_slot, slot) & 0xFFFFFF
            set_element(by_slot, slot, references | min(children, UNCODED - 1) << 24)
            observe_node(rates, places, node, children, references)

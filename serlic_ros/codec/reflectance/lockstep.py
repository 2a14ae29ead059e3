"""Takes classes out of constriction's ANS states inside a kernel, in step with the network.

Each lane has a coder of its own, so that all the lanes can search for their classes at once.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.reflectance.inputs import PointData, set_class
from serlic_ros.codec.reflectance.windows import Windows, busy_lanes
from serlic_ros.intrinsics import LANES, Lanes, bit_length, shift_right, splat
from serlic_ros.jit import inline, kernel
from serlic_ros.model.layers import aligned_zeros, clamp
from serlic_ros.model.mixture import TOTAL, search
from serlic_ros.model.primitives import load, pick, store

_PRECISION, _WORD = 24, 32
_QUANTILE, _CLASS, _LOW, _HIGH = range(4)


class Coders(NamedTuple):
    """One for each lane, or a single one that all lanes share. The encoder has none."""

    words: np.ndarray  # uint32: each coder's are taken from its end
    states: np.ndarray  # int64 [coders], read as unsigned
    firsts: np.ndarray  # int64 [coders]: where its words start
    ends: np.ndarray  # and where those end that are left
    rows: np.ndarray  # float32 [4, LANES], to work in


def open_coders(parts: list[bytes]) -> Coders:
    """Each part is what `AnsCoder.get_compressed` gave, without any zero bytes at its end."""
    padded = [part + bytes(-len(part) % 4) for part in parts]
    bounds = np.cumsum([0, *map(len, padded)]) // 4
    words = np.frombuffer(b"".join(padded), "<u4").astype(np.uint32)
    states = np.zeros(len(parts), np.int64)
    coders = Coders(words, states, bounds[:-1], bounds[1:].copy(), aligned_zeros(4, LANES))
    _start(coders)
    return coders


@kernel
def _start(coders: Coders) -> None:
    for coder in range(len(coders.states)):
        _refill(coders, coder, 0)
        _refill(coders, coder, coders.states[coder])


@inline
def _refill(coders: Coders, coder: int, state: int) -> None:
    end = coders.ends[coder]
    if shift_right(state, _WORD) == 0 and end > coders.firsts[coder]:
        state = state << _WORD | coders.words[np.uint64(end - 1)]
        coders.ends[coder] = end - 1
    coders.states[coder] = state


@inline
def take_classes(
    points: PointData, windows: Windows, batch: int, step: int, result: np.ndarray, coders: Coders
) -> None:
    """Decode a class for each window of a batch, from the `result` of `predict_batch`."""
    rows, is_mixture, lanes = coders.rows, len(points.edges) > 0, busy_lanes(windows, batch, step)
    side_by_side = len(coders.states) > 1
    if side_by_side:
        for lane in range(lanes):
            rows[_QUANTILE, lane] = np.int32(coders.states[lane] & (TOTAL - 1))
        if is_mixture:
            found = search(result, points.edges, points.entries // 2, load(rows, _QUANTILE))
        else:
            found = _count_edges(result, load(rows, _QUANTILE))
        store(rows, _CLASS, found[0])
        store(rows, _LOW, found[1])
        store(rows, _HIGH, found[2])
    for lane in range(lanes):
        coder = lane if side_by_side else 0
        state = coders.states[coder]
        quantile = state & (TOTAL - 1)
        if side_by_side:
            k, low, high = int(rows[_CLASS, lane]), rows[_LOW, lane], rows[_HIGH, lane]
        else:
            k = _find_class(result, lane, np.float32(quantile))
            low, high = result[np.uint64(k), lane], result[np.uint64(k + 1), lane]
        state = shift_right(state, _PRECISION) * int(high - low) + (quantile - int(low))
        _refill(coders, coder, state)
        set_class(points, np.uint64(int(windows.first[batch, lane]) + step), np.uint8(k))


@inline
def _count_edges(edges: np.ndarray, quantile: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """As `search`, where every edge is at hand."""
    k, beyond = splat(0.0), quantile + 1.0
    for row in range(1, len(edges) - 1):
        k = k + clamp(beyond - load(edges, row), 0.0, 1.0)
    return k, pick(edges, k), pick(edges, k + 1.0)


@inline
def _find_class(edges: np.ndarray, lane: int, quantile: np.float32) -> int:
    """For one lane, as a shared coder needs: a binary search without branches."""
    k, last = 0, len(edges) - 2
    for bit in range(bit_length(last) - 1, -1, -1):
        middle = min(k + (1 << bit), last)
        k += (middle - k) * (edges[np.uint64(middle), lane] <= quantile)
    return k

"""Finds, for each point, the nearest ones on the lines above and below."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import clip
from serlic_ros.codec.order.lines import Scan
from serlic_ros.intrinsics import Doubles
from serlic_ros.jit import inline, kernel


class Neighbours(NamedTuple):
    """For each place in a scan, the nearest place in the lines before and after; else itself."""

    above: np.ndarray  # int32 [members]
    below: np.ndarray


def find_neighbours(scan: Scan, along: np.ndarray) -> Neighbours:
    """Pair each place with those of adjacent lines that have about the same `along`, float32."""
    neighbours = Neighbours(*np.tile(np.arange(len(along), dtype=np.int32), (2, 1)))
    table = np.empty(table_size(int(np.diff(scan.starts).max())), np.int32)
    _find_neighbours(scan.starts, along, table, neighbours)
    return neighbours


def table_size(longest_line: int) -> int:
    return 2 * longest_line + 1


@kernel
def _find_neighbours(
    starts: np.ndarray, along: np.ndarray, table: np.ndarray, neighbours: Neighbours
) -> None:
    lines = len(starts) - 1
    for line in range(lines):
        if starts[line] < starts[line + 1]:
            cells = index_line(along, starts[line], starts[line + 1], table)
            for i in range(starts[line + 1], starts[min(line + 2, lines)]):
                neighbours.above[i] = table[np.uint64(int(cell_of(cells, along[i])))]
            for i in range(starts[max(line - 1, 0)], starts[line]):
                neighbours.below[i] = table[np.uint64(int(cell_of(cells, along[i])))]


@inline
def cell_of(cells: tuple[Doubles, Doubles, Doubles], along: Doubles) -> Doubles:
    """A place in the table that `index_line` made, once it is rounded down."""
    low, density, last = cells
    return clip((along - low) * density, 0.0, last)


@inline
def index_line(
    along: np.ndarray, start: int, end: int, table: np.ndarray
) -> tuple[float, float, float]:
    """Divide a line's span into cells, and put a nearby place into each cell of `table`."""
    low = high = along[start]
    for i in range(start, end):
        low = min(low, along[i])
        high = max(high, along[i])
    count = 2 * (end - start)
    cells = (np.float64(low), count / (np.float64(high) - low + 1e-9), count - 1.0)
    for cell in range(count + 1):
        table[cell] = -1
    for i in range(start, end):
        table[np.uint64(int(cell_of(cells, along[i])))] = i
    place = table[0]
    for cell in range(count):  # an empty cell takes the next cell's place, or else the last one
        place = table[cell + 1] if table[cell + 1] >= 0 else place
        place = table[cell] if table[cell] >= 0 else place
        table[cell] = place
    return cells

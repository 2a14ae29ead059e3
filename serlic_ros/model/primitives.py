"""How the work on one batch of windows is shared out, and how its data is moved.

On a CPU one thread does it all. On a GPU a block of threads does, and `cuda/` replaces these.
"""

import numpy as np

from serlic_ros.intrinsics import LANES, Lanes, element, interleave, load_at, store_at
from serlic_ros.jit import inline


@inline
def load(rows: np.ndarray, row: int) -> Lanes:
    return load_at(rows, row * LANES)


@inline
def store(rows: np.ndarray, row: int, value: Lanes) -> None:
    store_at(rows, row * LANES, value)


@inline
def entry(matrix: np.ndarray, row: int, column: int, columns: int) -> float:
    """matrix[row, column], where the number of `columns` is a constant."""
    return element(matrix, row * columns + column)


@inline
def my_share(count: int) -> range:
    """The part of range(count) that falls to this thread."""
    return range(count)


@inline
def my_lanes() -> range:
    return range(LANES)


@inline
def is_first_thread() -> bool:
    """Whether this thread does the work that is not shared out."""
    return True


@inline
def sync_threads() -> None:
    """Afterwards, each thread can read what the others have stored."""


@inline
def look_up(table: np.ndarray, choices: np.ndarray, out: np.ndarray, scratch: np.ndarray) -> None:
    """out[j, lane] += table[choices[lane], j]. `scratch` is [2 * LANES, LANES] or more."""
    width = table.shape[1]
    for first in range(0, width, LANES):
        for lane in range(LANES):
            store(scratch, lane, load_at(table, int(choices[lane]) * width + first))
        transpose(scratch, scratch[LANES:])
        for j in range(LANES):
            store(out, first + j, load(out, first + j) + load(scratch, LANES + j))


@inline
def transpose(source: np.ndarray, target: np.ndarray) -> None:
    """Of the first LANES rows; those of `source` are overwritten.

    Dealing out two halves in turn moves one bit of every index from the row to the lane.
    """
    _deal_quarters(source, target)
    _deal_quarters(target, source)
    for row in range(LANES // 2):
        first, second = interleave(load(source, row), load(source, LANES // 2 + row))
        store(target, 2 * row, first)
        store(target, 2 * row + 1, second)


@inline
def _deal_quarters(source: np.ndarray, target: np.ndarray) -> None:
    quarter = LANES // 4
    for row in range(quarter):
        evens = interleave(load(source, row), load(source, 2 * quarter + row))
        odds = interleave(load(source, quarter + row), load(source, 3 * quarter + row))
        for half in range(2):
            first, second = interleave(evens[half], odds[half])
            store(target, 4 * row + 2 * half, first)
            store(target, 4 * row + 2 * half + 1, second)

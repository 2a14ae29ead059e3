"""How the work on one batch of windows is shared out, and how its data is moved.

On a CPU one thread does it all. On a GPU a block of threads does, and `cuda/` replaces these.
"""

import numpy as np

from serlic_ros.intrinsics import (
    LANES,
    Lanes,
    element,
    gather_quads,
    gather_rows,
    load_at,
    prefetch_quads,
    store_at,
)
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
def is_first_thread() -> bool:
    """Whether this thread does the work that is not shared out."""
    return True


@inline
def sync_threads() -> None:
    """Afterwards, each thread can read what the others have stored."""


@inline
def gather(table: np.ndarray, entries: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The four numbers of each lane's entry in a table [entries, 4]."""
    return gather_quads(table, entries)


@inline
def gather_ahead(table: np.ndarray, entries: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """`gather`, for lanes that walk through a large table: too many for a CPU to foresee."""
    return prefetch_quads(table, entries)


@inline
def pick(rows: np.ndarray, choices: Lanes) -> Lanes:
    """For each lane, the row that it chooses."""
    return gather_rows(rows, choices)

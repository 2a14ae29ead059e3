"""Predicts a field that repeats the geometry, such as a range or an azimuth."""

import numpy as np

from serlic_ros.codec.common.exact_math import clip, whole
from serlic_ros.codec.entropy.residuals import Residuals, code, size_class
from serlic_ros.codec.fields.predictors import settle
from serlic_ros.intrinsics import element
from serlic_ros.jit import inline, kernel

_CELLS_AN_ENTRY = 4
_KEPT = 0.875  # of the difference between a steady field and its guide; part of the frame format


def index_table(table: np.ndarray) -> np.ndarray:
    """For equal cells over a table's span, the last entry before each; empty unless it rises."""
    if len(table) < 2 or not (table[1:] > table[:-1]).all():
        return np.empty(0, np.int32)
    index = np.empty(_CELLS_AN_ENTRY * len(table) + 1, np.int32)
    _index(table, index)
    return index


@inline
def _cell_of(table: np.ndarray, index: np.ndarray, value: float) -> int:
    density = (len(index) - 2) / (table[-1] - table[0])
    return int(clip((value - table[0]) * density, 0.0, len(index) - 2))


@kernel
def _index(table: np.ndarray, index: np.ndarray) -> None:
    entry = 0
    for cell in range(len(index)):
        while entry + 1 < len(table) and _cell_of(table, index, table[entry + 1]) < cell:
            entry += 1
        index[cell] = entry


@inline
def _nearest_entry(table: np.ndarray, index: np.ndarray, value: float) -> int:
    low, size = 0, len(table)
    if len(index):
        cell = _cell_of(table, index, value)
        low = element(index, cell)
        size = max(element(index, cell + 1) - low + 1, min(2, len(table) - low))
    while size > 1:
        half = size >> 1
        low = low + half if element(table, low + half) <= value else low
        size -= half
    following = min(low + 1, len(table) - 1)
    is_nearer = element(table, following) - value < value - element(table, low)
    return following if is_nearer else low


@kernel
def code_following(
    stream: Residuals,
    values: np.ndarray,
    spans: np.ndarray,
    numbers: tuple[np.ndarray, np.ndarray],
    changes: np.ndarray,
    gain: float,
    is_steady: bool,
) -> None:
    """The field changes by `gain` times the geometry's `changes`. A gain of 0 follows nothing.

    `numbers` is a table and its index. If it has entries, the values are places in it. If not,
    and the field `is_steady`, what rounding has left over is carried along.
    """
    (table, index), size, earlier_size, carried = numbers, 0, 0, 0.0
    for span in range(len(spans)):
        value = values[spans[span, 0] - 1] if spans[span, 0] else 0
        for i in range(spans[span, 0], spans[span, 1]):
            guess = value
            if gain != 0 and len(table):
                number = element(table, min(max(guess, 0), len(table) - 1))
                guess = _nearest_entry(table, index, number + gain * element(changes, i))
            elif gain != 0:
                carried += gain * element(changes, i)
                guess, carried = guess + int(whole(carried)), carried - whole(carried)
            context, sign = 6 * size + earlier_size, 1
            if is_steady:  # as in `code_coordinates`, the second nearest is at -1
                context = 8 * min(max(size, earlier_size), 3) + int(
                    clip(16 * abs(carried), 0.0, 7.0)
                )
                sign = 1 if carried < 0 else -1
            error = sign * code(stream, context, sign * (element(values, i) - guess))
            carried = _KEPT * (carried - error) if is_steady and -2 < error < 2 else 0.0
            value = settle(stream, values, i, guess + error)
            size, earlier_size = size_class(error), size

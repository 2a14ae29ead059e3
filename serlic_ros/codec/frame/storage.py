"""The kernels that move numbers of any type out of a cloud's bytes, and into them."""

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import (
    bits_of_double,
    bits_of_single,
    load_bytes,
    shift_right,
    store_bytes,
    swap_bytes,
)
from serlic_ros.jit import inline, kernel

_BLOCK = 64  # points


class NumberFormat(NamedTuple):
    """Where in a point a number is, and how it is stored."""

    offset: int
    size: int
    is_signed: bool
    is_float: bool
    is_swapped: bool


def read_only(array: np.ndarray) -> np.ndarray:
    """Numba would compile a kernel once more for an array that can be written."""
    view = array.view()
    view.setflags(write=False)
    return view


@inline
def _load(data: np.ndarray, at: int, size: int) -> int:
    if size == 4:
        return load_bytes(data, at, 4)
    if size == 8:
        return load_bytes(data, at, 8)
    return load_bytes(data, at, 2) if size == 2 else load_bytes(data, at, 1)


@inline
def _store(point_bytes: np.ndarray, point: int, storage: NumberFormat, bits: int) -> None:
    at, size = point * point_bytes.shape[1] + storage.offset, storage.size
    if storage.is_swapped:
        bits = swap_bytes(bits << (64 - 8 * size))
    if size == 4:
        store_bytes(point_bytes, at, 4, bits)
    elif size == 8:
        store_bytes(point_bytes, at, 8, bits)
    elif size == 2:
        store_bytes(point_bytes, at, 2, bits)
    else:
        store_bytes(point_bytes, at, 1, bits)


@inline
def store_coordinate(
    point_bytes: np.ndarray, point: int, storage: NumberFormat, value: float
) -> None:
    if not storage.is_float:
        _store(point_bytes, point, storage, int(value))
    elif storage.size == 4:
        _store(point_bytes, point, storage, bits_of_single(np.float32(value)))
    else:
        _store(point_bytes, point, storage, bits_of_double(value))


@inline
def _magnitude_bits(storage: NumberFormat) -> int:
    """Those that a negative number's key has inverted."""
    return shift_right(-1, 65 - 8 * storage.size) if storage.is_float else 0


@kernel
def read_keys(
    point_bytes: np.ndarray,
    storage: NumberFormat,
    points: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
) -> None:
    """The key of `points[i]` goes to `slots[i]`. An empty array stands for 0, 1, 2 and so on."""
    spare, flipped = 64 - 8 * storage.size, _magnitude_bits(storage)
    kept = -1 if storage.is_signed else shift_right(-1, spare)
    for i in range(len(keys)):
        at = (points[i] if len(points) else i) * point_bytes.shape[1] + storage.offset
        bits = _load(point_bytes, at, storage.size)
        bits = (swap_bytes(bits) if storage.is_swapped else bits << spare) >> spare & kept
        keys[np.uint64(slots[i] if len(slots) else i)] = bits ^ (bits >> 63 & flipped)


@kernel
def write_keys(
    point_bytes: np.ndarray,
    storage: NumberFormat,
    points: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
) -> None:
    """The other way. A single key stands for all."""
    flipped, last = _magnitude_bits(storage), len(keys) - 1
    for i in range(len(points) or len(point_bytes)):
        key = keys[np.uint64(min(slots[i] if len(slots) else i, last))]
        _store(point_bytes, points[i] if len(points) else i, storage, key ^ (key >> 63 & flipped))


def varying_bytes(point_bytes: np.ndarray) -> np.ndarray:
    """Which bytes of a point are not the same in all."""
    first = np.tile(point_bytes[0], _BLOCK)
    changes = np.zeros_like(first)
    _compare(read_only(point_bytes).reshape(-1), first, changes)
    return changes.reshape(_BLOCK, -1).max(axis=0) > 0


@kernel
def _compare(data: np.ndarray, first: np.ndarray, changes: np.ndarray) -> None:
    for start in range(0, len(data), len(first)):
        block = data[start : start + len(first)]
        for i in range(len(block)):
            changes[i] |= block[i] ^ first[i]

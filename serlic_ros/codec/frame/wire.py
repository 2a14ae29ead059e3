"""The plain pieces that frames are made of: whole numbers, doubles and byte strings."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable

import numpy as np

from serlic_ros.codec.entropy.pco import pack, unpack
from serlic_ros.codec.frame.columns import from_keys, to_keys
from serlic_ros.errors import FrameError

_MAX_NUMBER_BYTES = 10
FEW = 24  # up to this many values take fewer bytes one by one than through pcodec


class Writer:
    """Collects pieces. A piece may be left for later, so that another thread does its work."""

    def __init__(self) -> None:
        self._pieces: list[bytes | Callable[[], bytes]] = []

    def number(self, *values: int) -> None:
        self.raw(_to_numbers(values))

    def signed(self, *values: int) -> None:
        self.number(*(2 * v if v >= 0 else -2 * v - 1 for v in map(int, values)))

    def double(self, *values: float) -> None:
        self._pieces.append(struct.pack(f"<{len(values)}d", *values))

    def raw(self, data: bytes) -> None:
        self._pieces.append(data)

    def blob(self, data: bytes) -> None:
        self.raw(_with_size(data))

    def text(self, text: str) -> None:
        self.blob(text.encode())

    def later(self, make: Callable[[], bytes]) -> None:
        """A blob that `finish` makes."""
        self._pieces.append(make)

    def keys(self, keys: np.ndarray, dtype: np.dtype) -> None:
        """Numbers with no better predictor than pcodec's. The reader must know how many."""
        if len(keys) <= FEW:
            self.signed(*keys[:1], *(keys[1:] - keys[:-1]))
        else:
            self.later(lambda: pack(from_keys(keys, dtype)))

    def finish(self) -> bytes:
        return b"".join(_with_size(piece()) if callable(piece) else piece for piece in self._pieces)


def _with_size(data: bytes) -> bytes:
    return _to_numbers([len(data)]) + data


def _to_numbers(values: Iterable[int]) -> bytes:
    """Seven bits a byte, lowest first."""
    piece = bytearray()
    for value in map(int, values):
        rest = value
        while rest > 0x7F:
            piece.append(rest & 0x7F | 0x80)
            rest >>= 7
        piece.append(rest)
    return bytes(piece)


class Reader:
    """Reads what a `Writer` wrote, and raises `FrameError` for anything else."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data = memoryview(data)
        self._position = 0

    @property
    def left(self) -> int:
        return len(self._data) - self._position

    def take(self, size: int) -> memoryview:
        if size > self.left:
            raise FrameError(
                f"the frame is damaged: a part needs {size} bytes, of {self.left} left"
            )
        self._position += size
        return self._data[self._position - size : self._position]

    def number(self, limit: int = (1 << 64) - 1) -> int:
        value = shift = 0
        for byte in self._data[self._position : self._position + _MAX_NUMBER_BYTES]:
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                break
        else:
            raise FrameError("the frame is damaged: a number has no end")
        self._position += shift // 7
        if value > limit:
            raise FrameError(f"the frame is damaged: it holds {value} where the limit is {limit}")
        return value

    def signed(self) -> int:
        value = self.number()
        return (value >> 1) ^ -(value & 1)

    def double(self) -> float:
        return float(struct.unpack("<d", self.take(8))[0])

    def blob(self) -> memoryview:
        return self.take(self.number())

    def text(self) -> str:
        try:
            return str(self.blob(), "utf-8")
        except UnicodeDecodeError as error:
            raise FrameError(f"the frame is damaged: {error}") from None

    def keys(self, count: int, dtype: np.dtype) -> np.ndarray:
        if count <= FEW:
            return np.array([self.signed() for _ in range(count)], np.int64).cumsum()
        blob = self.blob()
        try:
            return to_keys(unpack(blob, count, dtype))
        except ValueError as error:
            raise FrameError(f"the frame is damaged: {error}") from None


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise FrameError(f"the frame is damaged: {otherwise}")

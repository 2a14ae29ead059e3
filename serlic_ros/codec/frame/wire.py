"""The plain pieces that frames are made of: whole numbers, doubles and byte strings."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable

import numpy as np

from serlic_ros.codec.entropy.pco import pack, unpack
from serlic_ros.codec.frame.columns import from_keys, to_keys
from serlic_ros.errors import FrameError

VERSION = 2  # of the frame format
_MAX_NUMBER_BYTES = 10
_ZERO, _SINGLE, _DOUBLE, _EARLIER = range(4)
FEW = 24  # up to this many values take fewer bytes one by one than through pcodec


# Works out what some of a section costs: stored points, which may repeat, and bits for each.
FindCosts = Callable[[], tuple[np.ndarray, np.ndarray]]


class Writer:
    """Collects pieces. A piece may be left for later, so that another thread does its work."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._later: list[tuple[int, Callable[[], bytes]]] = []  # and where each goes
        self.costs: list[FindCosts] = []
        self.residual_bits = 0.0  # about what its streams of residuals will take

    def number(self, *values: int) -> None:
        """Seven bits a byte, lowest first."""
        for value in values:
            rest = int(value)
            while rest > 0x7F:
                self._data.append(rest & 0x7F | 0x80)
                rest >>= 7
            self._data.append(rest)

    def signed(self, *values: int) -> None:
        self.number(*[2 * v if v >= 0 else -2 * v - 1 for v in map(int, values)])

    def double(self, *values: float) -> None:
        self._data += struct.pack(f"<{len(values)}d", *values)

    def doubles(self, *values: float) -> None:
        """A number with two bits for each, then those that are neither 0 nor an earlier one."""
        kinds, rest = 0, Writer()
        for place, value in enumerate(values):
            if value and value in values[:place]:
                kinds |= _EARLIER << 2 * place
                rest.number(values.index(value))
            elif value or math.copysign(1, value) < 0:
                is_short = abs(value) < 1e38 and float(np.float32(value)) == value
                kinds |= (_SINGLE if is_short else _DOUBLE) << 2 * place
                rest.raw(struct.pack("<f" if is_short else "<d", value))
        self.number(kinds)
        self.raw(rest.finish())

    def raw(self, data: bytes | bytearray) -> None:
        self._data += data

    def blob(self, data: bytes) -> None:
        self.number(len(data))
        self._data += data

    def text(self, text: str) -> None:
        self.blob(text.encode())

    def later(self, make: Callable[[], bytes]) -> None:
        """A blob that `finish` makes."""
        self._later.append((len(self._data), make))

    def keys(self, keys: np.ndarray, dtype: np.dtype) -> None:
        """Numbers with no better predictor than pcodec's. The reader must know how many."""
        if len(keys) <= FEW:
            self.signed(*keys[:1].tolist(), *(keys[1:] - keys[:-1]).tolist())
        else:
            self.later(lambda: pack(from_keys(keys, dtype)))

    def finish(self) -> bytes:
        if not self._later:
            return bytes(self._data)
        whole, start = Writer(), 0
        for end, make in self._later:
            whole.raw(self._data[start:end])
            whole.blob(make())
            start = end
        return whole.finish() + self._data[start:]


class Reader:
    """Reads what a `Writer` wrote, and raises `FrameError` for anything else."""

    def __init__(self, data: bytes | memoryview, version: int = VERSION) -> None:
        self._data, self.version = memoryview(data), version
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

    def doubles(self, count: int) -> list[float]:
        if self.version == 1:
            return [self.double() for _ in range(count)]
        kinds = self.number()
        values: list[float] = []
        for place in range(count):
            kind = kinds >> 2 * place & 3
            if kind == _EARLIER:
                values.append(values[self.number(place - 1)])
            elif kind == _SINGLE:
                values.append(struct.unpack("<f", self.take(4))[0])
            else:
                values.append(0.0 if kind == _ZERO else self.double())
        return values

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

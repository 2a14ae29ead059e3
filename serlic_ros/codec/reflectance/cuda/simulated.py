"""`exact.py` for numba-cuda's simulator, whose own float32 functions round wrongly.

A double holds the sum, product, quotient or root of float32s well enough to round it again.
"""

from __future__ import annotations

import ctypes
import math
import struct


class Lane:
    __slots__ = ("value",)
    __array_ufunc__ = None  # so that a NumPy number on the left defers to these operators

    def __init__(self, value: float) -> None:
        self.value = ctypes.c_float(value).value

    def __add__(self, other: Number) -> Lane:
        return Lane(self.value + to_float(other))

    def __sub__(self, other: Number) -> Lane:
        return Lane(self.value - to_float(other))

    def __rsub__(self, other: float) -> Lane:
        return Lane(other) - self

    def __mul__(self, other: Number) -> Lane:
        return Lane(self.value * to_float(other))

    def __truediv__(self, other: Number) -> Lane:
        return Lane(self.value / to_float(other))

    def __rtruediv__(self, other: float) -> Lane:
        return Lane(other) / self

    __radd__, __rmul__ = __add__, __mul__


Number = Lane | float


def to_float(a: Number) -> float:
    return a.value if isinstance(a, Lane) else ctypes.c_float(a).value


def splat(a: Number) -> Lane:
    return Lane(to_float(a))


def fma(a: Number, b: Number, c: Number) -> Lane:
    """An inexact sum is moved to the double with an odd last bit, which is never a tie."""
    product, addend = to_float(a) * to_float(b), to_float(c)
    summed = product + addend
    lost = math.fsum((product, addend, -summed)) if math.isfinite(summed) else 0.0
    if lost and summed / math.ulp(summed) % 2 == 0:
        summed = math.nextafter(summed, math.copysign(math.inf, lost))
    return Lane(summed)


def sqrt(a: Number) -> Lane:
    return Lane(math.sqrt(to_float(a)))


def floor(a: Number) -> Lane:
    return Lane(math.floor(to_float(a)))


def absolute(a: Number) -> Lane:
    return Lane(abs(to_float(a)))


def copysign(size: Number, sign: Number) -> Lane:
    return Lane(math.copysign(to_float(size), to_float(sign)))


def at_least(a: Number, limit: Number) -> Lane:
    return splat(a if to_float(a) > to_float(limit) else limit)


def at_most(a: Number, limit: Number) -> Lane:
    return splat(a if to_float(a) < to_float(limit) else limit)


def add_to_exponent(a: Number, shifted: Number) -> Lane:
    bits = (_bits(a) + (_bits(shifted) << 23)) & 0xFFFFFFFF
    return Lane(struct.unpack("f", struct.pack("I", bits))[0])


def bits_as_number(a: Number) -> Lane:
    return Lane(_bits(a))


def _bits(a: Number) -> int:
    return int(struct.unpack("i", struct.pack("f", to_float(a)))[0])

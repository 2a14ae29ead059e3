"""Functions of one float64, or of a vector of them, that give the same bits on every platform.

The last bit of libm's sine, logarithm and so on does not.
"""

from serlic_ros.intrinsics import (
    Doubles,
    absolute,
    at_least,
    at_most,
    bits_of_double,
    copysign,
    fma,
    rint,
    top_bits,
    where,
)
from serlic_ros.jit import inline

PI = 3.141592653589793
TURN = 2 * PI
_LARGEST = 2.0**52


@inline
def clip(x: Doubles, low: Doubles, high: Doubles) -> Doubles:
    """`x` within the limits; NaN becomes `low`."""
    return at_most(at_least(x, low), high)


@inline
def whole(x: Doubles) -> Doubles:
    """The nearest whole number, ties to even; limited so that every x converts to an int."""
    return rint(clip(x, -_LARGEST, _LARGEST))


@inline
def square(x: Doubles) -> Doubles:
    return x * x


@inline
def rough_log2(x: float) -> float:
    """log2 of a positive x: exact at powers of two, and linear between them."""
    return bits_of_double(x) * 2.0**-52 - 1023.0


@inline
def half_octaves(x: Doubles, count: int) -> Doubles:
    """0 below 1.5, then one more at 1.5, 2, 3, 4, 6, 8 and so on, up to `count` - 1."""
    return at_most(top_bits(at_least(x, 1.0)) - 2046.0, count - 1)


@inline
def wrap(angle: Doubles) -> Doubles:
    """The same direction, between -pi and pi."""
    return angle - TURN * rint(angle * (1 / TURN))


@inline
def sincos(angle: Doubles) -> tuple[Doubles, Doubles]:
    """Sine and cosine, to 1e-10."""
    half_turns = rint(angle * (1 / PI))
    x = fma(half_turns, -PI, angle)
    sign = fma(absolute(fma(rint(0.5 * half_turns), -2.0, half_turns)), -2.0, 1.0)
    u = x * x
    v = u * u
    sine = fma(u, -2.386834652103103e-8, 2.752397107463265e-6)
    sine = fma(v, sine, fma(u, -0.0001984083282326196, 0.008333330720557737))
    sine = fma(v, sine, fma(u, -0.1666666660882607, 0.9999999999788490))
    cosine = fma(v, 1.990785685e-9, fma(u, -2.752469638432e-7, 2.480104064845601e-5))
    cosine = fma(v, cosine, fma(u, -0.001388888418000423, 0.04166666647338485))
    cosine = fma(v, cosine, fma(u, -0.4999999999702401, 0.9999999999992518))
    return sign * x * sine, sign * cosine


@inline
def atan2(y: Doubles, x: Doubles) -> Doubles:
    """The angle of (x, y), to 1e-7; 0 for the origin."""
    across, along = absolute(y), absolute(x)
    t = at_most(across, along) / at_least(at_least(across, along), 1e-300)
    u = t * t
    series = fma(fma(fma(-0.0040540580, u, 0.0218612288), u, -0.0559098861), u, 0.0964200441)
    series = fma(fma(fma(series, u, -0.1390853351), u, 0.1994653599), u, -0.3332985605)
    angle = t * fma(series, u, 0.9999993329)
    angle = where(across > along, 0.5 * PI - angle, angle)
    return copysign(where(x < 0.0, PI - angle, angle), y)

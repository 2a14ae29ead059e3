"""A Kalman filter that follows a laser's beam in one plane: sideways, or up and down.

A point at distance `lever` along the beam lies `lever * angle error + offset error` off it. So
near and far points together reveal where the beam starts, and no calibration is needed. With no
noise the filter is a running least-squares fit; with some, it follows a moving or wobbling beam.
"""

from typing import NamedTuple

from serlic_ros.codec.common.exact_math import clip, square
from serlic_ros.intrinsics import Doubles, Mask, absolute, at_most, fma, where
from serlic_ros.jit import inline

_OUTLIER = 16.0  # in variances
_LOST_SURPRISE = 8.0
_LOST_ANGLE = 0.03


class Motion(NamedTuple):
    """How a beam moves. All but `rate` and `leeway` are variances."""

    rate: float  # radians a step, at the start of a line
    leeway: float  # how far the rate may stray from that
    rate_doubt: float  # at the start of a line
    offset_doubt: float
    angle_noise: float  # what each firing adds
    rate_noise: float
    offset_noise: float
    jitter: float  # of each point's own angle


class Beam(NamedTuple):
    angle: Doubles
    rate: Doubles
    offset: Doubles  # of the beam from the origin, at a right angle to it
    aa: Doubles  # the covariance of these three
    ar: Doubles
    ao: Doubles
    rr: Doubles
    ro: Doubles
    oo: Doubles
    surprise: Doubles  # the running mean of squared errors, over what was expected


@inline
def new_beam(zero: Doubles, motion: Motion) -> Beam:
    return Beam(zero, zero + motion.rate, zero, zero, zero, zero, zero, zero, zero, zero + 1.0)


@inline
def lean(offset: Doubles, distance: Doubles) -> Doubles:
    """How far the direction of a point, seen from the origin, is off its beam's."""
    sine = clip(offset / distance, -0.9, 0.9)
    return sine * fma(sine * sine, 1 / 6, 1.0)


@inline
def restart(
    b: Beam,
    chosen: Mask,
    motion: Motion,
    bearing: Doubles,
    distance: Doubles,
    offset: Doubles,
    rounding: Doubles,
) -> Beam:
    """Where `chosen`, forget the beam, and aim one with the given offset through a point."""
    oo = at_most(motion.offset_doubt, 0.01 * square(distance))
    return Beam(
        where(chosen, bearing - lean(offset, distance), b.angle),
        where(chosen, motion.rate, b.rate),
        where(chosen, offset, b.offset),
        where(chosen, (oo + rounding) / square(distance), b.aa),
        where(chosen, 0.0, b.ar),
        where(chosen, (0.0 - oo) / distance, b.ao),
        where(chosen, motion.rate_doubt, b.rr),
        where(chosen, 0.0, b.ro),
        where(chosen, oo, b.oo),
        where(chosen, 1.0, b.surprise),
    )


@inline
def advance(b: Beam, motion: Motion, steps: Doubles, firings: Doubles) -> Beam:
    ar = fma(steps, b.rr, b.ar)
    aa = fma(steps, b.ar + ar, fma(square(firings), motion.angle_noise, b.aa))
    rr, oo = fma(firings, motion.rate_noise, b.rr), fma(square(firings), motion.offset_noise, b.oo)
    angle, ao = fma(steps, b.rate, b.angle), fma(steps, b.ro, b.ao)
    return Beam(angle, b.rate, b.offset, aa, ar, ao, rr, b.ro, oo, b.surprise)


@inline
def spread(b: Beam, motion: Motion, lever: Doubles) -> Doubles:
    """The variance of a point's distance from the beam, before rounding."""
    return absolute(fma(lever, fma(lever, b.aa + motion.jitter, 2.0 * b.ao), b.oo))


@inline
def correct(
    b: Beam, motion: Motion, lever: Doubles, error: Doubles, variance: Doubles, slack: Doubles
) -> Beam:
    """Take in a point `error` off the beam, where `variance` was expected.

    `slack` is further variance of the angle, for a point whose number of steps was in doubt.
    """
    squared = square(error)
    surprise = fma(0.9375, b.surprise, 0.0625 * at_most(squared / variance, 2 * _OUTLIER))
    # After an outlier the beam is not where it was believed to be: doubt the angle and the offset.
    jolt = where(squared > _OUTLIER * variance, squared, 0.0)
    aa, oo = b.aa + slack + jolt / square(lever), b.oo + jolt
    a, r, o = fma(lever, aa, b.ao), fma(lever, b.ar, b.ro), fma(lever, b.ao, oo)
    inverse = 1.0 / fma(slack, square(lever), fma(2.0, jolt, variance))
    gain_a, gain_r, gain_o = a * inverse, r * inverse, o * inverse
    rate = clip(
        fma(gain_r, error, b.rate), motion.rate - motion.leeway, motion.rate + motion.leeway
    )
    return Beam(
        fma(gain_a, error, b.angle), rate, fma(gain_o, error, b.offset),
        aa - gain_a * a, b.ar - gain_a * r, b.ao - gain_a * o,
        b.rr - gain_r * r, b.ro - gain_r * o, oo - gain_o * o, surprise,
    )  # fmt: skip


@inline
def is_lost(b: Beam, lever: Doubles, error: Doubles, rounding: Doubles) -> Mask:
    """Whether a corrected beam is better started afresh. So it is with any NaN."""
    allowed = fma(_OUTLIER, rounding, square(_LOST_ANGLE * lever))
    is_near = (square(error) < allowed) & (absolute(b.offset) < lever)
    return where(is_near, b.surprise, 2 * _LOST_SURPRISE) > _LOST_SURPRISE

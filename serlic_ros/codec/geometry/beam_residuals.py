"""Codes where on its expected beam a point lies, and how far off it."""

from __future__ import annotations

from typing import NamedTuple

from serlic_ros.codec.common import adaptive_filter
from serlic_ros.codec.common.exact_math import square, whole
from serlic_ros.codec.entropy.lanes import Scratch, code_counts
from serlic_ros.codec.entropy.residuals import Residuals
from serlic_ros.codec.geometry import kalman
from serlic_ros.codec.geometry.beam_prediction import CodedPoint, Ray, Sensor, rounding_at, swap
from serlic_ros.codec.geometry.grid import Grid, spacing
from serlic_ros.codec.geometry.lanes import (
    AXIS_CONTEXTS,
    code_coordinates,
    code_sharp,
)
from serlic_ros.intrinsics import (
    Doubles,
    Mask,
    absolute,
    fma,
    where,
)
from serlic_ros.jit import inline

RESIDUALS_A_POINT = 6  # at most, with flags
FIRST, STEPS = 0, 1
RANGE = STEPS + 2 * 3 * 5
UPWARD = RANGE + adaptive_filter.CONTEXTS
SIDEWAYS = UPWARD + AXIS_CONTEXTS
FORWARD = SIDEWAYS + AXIS_CONTEXTS
CONTEXTS = FORWARD + AXIS_CONTEXTS

_UNKNOWN = 1e30  # a variance


class Coder(NamedTuple):
    """What coding one step's residuals takes."""

    stream: Residuals
    scratch: Scratch
    grid: Grid
    x: Doubles  # the encoder's points, in units
    y: Doubles
    z: Doubles
    is_first: Mask


@inline
def code_count(coder: Coder, context: Doubles, count: Doubles) -> Doubles:
    return code_counts(coder.stream, coder.scratch, where(coder.is_first, FIRST, context), count)


@inline
def code_near(
    coder: Coder, contexts: int, guess: Doubles, variance: Doubles, actual: Doubles
) -> Doubles:
    variance = where(coder.is_first, _UNKNOWN, variance)
    return code_sharp(coder.stream, coder.scratch, coder.grid, contexts, guess, variance, actual)


@inline
def code_leading(
    coder: Coder, guess: Doubles, expected: Doubles, flag: Mask, actual: Doubles
) -> Doubles:
    """Code the coordinate that stands in for the range, and is `expected` off its guess."""
    context = RANGE + adaptive_filter.context_of(expected / spacing(coder.grid, guess), flag)
    context = where(coder.is_first, FIRST, context)
    return code_coordinates(coder.stream, coder.scratch, coder.grid, context, guess, actual)


@inline
def code_lattice_range(
    coder: Coder, sensor: Sensor, guess: Doubles, actual: Doubles, expected: Doubles, flag: Mask
) -> Doubles:
    """Code a distance as a multiple of the sensor's range step."""
    density = 1 / sensor.range_step
    base = whole(guess * density)
    context = RANGE + adaptive_filter.context_of(expected * density, flag)
    return (base + code_count(coder, context, whole(actual * density) - base)) * sensor.range_step


@inline
def code_at_range(
    coder: Coder, sensor: Sensor, ray: Ray, distance: Doubles, doubt: Doubles
) -> CodedPoint:
    """The range is known, with variance `doubt`. Each coordinate sharpens the next guess."""
    turn, tilt, aside = ray.turn, ray.tilt, ray.turn.offset * ray.handedness
    u, v = swap(ray, coder.x, coder.y)
    level = distance * ray.cos_up - tilt.offset * ray.sin_up
    side_spread = kalman.spread(turn, sensor.sideways, level)
    up_spread = kalman.spread(tilt, sensor.upward, distance)

    guess = fma(distance, ray.sin_up, tilt.offset * ray.cos_up)
    variance = fma(up_spread * tilt.surprise, square(ray.cos_up), doubt * square(ray.sin_up))
    z = code_near(coder, UPWARD, guess, variance, coder.z)
    rounding, slope = rounding_at(coder.grid, guess), ray.sin_up / ray.cos_up
    trust = up_spread / (up_spread + doubt + rounding)
    level = level - trust * slope * (z - guess)
    doubt = fma(trust * rounding, square(slope), doubt)

    guess = fma(level, ray.across, aside * ray.along)
    variance = fma(side_spread * turn.surprise, square(ray.along), doubt * square(ray.across))
    v = code_near(coder, SIDEWAYS, guess, variance, v)
    rounding, slope = rounding_at(coder.grid, guess), ray.across / ray.along
    trust = side_spread / (side_spread + doubt + rounding)

    guess = level * ray.along - aside * ray.across - trust * slope * (v - guess)
    u = code_near(coder, FORWARD, guess, fma(trust * rounding, square(slope), doubt), u)
    return CodedPoint(u, v, z, distance, side_spread, up_spread)


@inline
def code_on_beam(
    coder: Coder, sensor: Sensor, ray: Ray, distance: Doubles, expected: Doubles, flag: Mask
) -> CodedPoint:
    """The range is only a guess. The first coordinate then says where on the beam the point is."""
    turn, tilt, aside = ray.turn, ray.tilt, ray.turn.offset * ray.handedness
    u, v = swap(ray, coder.x, coder.y)
    back = tilt.offset * ray.sin_up
    guess = (distance * ray.cos_up - back) * ray.along - aside * ray.across
    u = code_leading(coder, guess, expected * absolute(ray.along * ray.cos_up), flag, u)

    stretch, secant = 1.0 / ray.along, 1.0 / ray.cos_up
    level = fma(aside, ray.across, u) * stretch
    distance = (level + back) * secant
    doubt = rounding_at(coder.grid, u) * square(stretch)
    side_spread = kalman.spread(turn, sensor.sideways, level)
    up_spread = kalman.spread(tilt, sensor.upward, distance)

    guess = fma(distance, ray.sin_up, tilt.offset * ray.cos_up)
    variance = fma(up_spread, tilt.surprise, doubt * square(ray.sin_up)) * square(secant)
    z = code_near(coder, UPWARD, guess, variance, coder.z)
    guess = fma(level, ray.across, aside * ray.along)
    variance = fma(side_spread * turn.surprise, square(stretch), doubt * square(ray.across))
    v = code_near(coder, SIDEWAYS, guess, variance, v)
    return CodedPoint(u, v, z, distance, side_spread, up_spread)

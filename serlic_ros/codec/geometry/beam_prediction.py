"""Where a laser's beam should point next, and what a coded point teaches about it."""

from __future__ import annotations

from typing import NamedTuple

from serlic_ros.codec.common.exact_math import atan2, clip, sincos, square
from serlic_ros.codec.geometry import kalman
from serlic_ros.codec.geometry.grid import Grid, spacing
from serlic_ros.codec.geometry.kalman import Beam, Motion
from serlic_ros.codec.geometry.pose import Triple
from serlic_ros.intrinsics import (
    Doubles,
    Mask,
    absolute,
    any_of,
    at_least,
    at_most,
    fma,
    sqrt,
    where,
)
from serlic_ros.jit import inline

_MAX_TILT_FIRINGS = 16.0  # the rate of climb is not trusted across a longer gap


class Sensor(NamedTuple):
    """What the encoder found out about the sensor."""

    usual_steps: float  # from one firing to the next
    steps_a_firing: float  # what each further firing between two points adds
    step_variance: float  # of rounding an angle to steps; 0 if steps follow firings exactly
    range_step: float  # 0 if ranges lie on no lattice
    sideways: Motion
    upward: Motion


class Ray(NamedTuple):
    """The expected beam. Of the horizontal axes, `u` is the one closer to it, and `v` the other."""

    turn: Beam
    tilt: Beam
    is_y: Mask  # whether u is y
    along: Doubles  # the share of a horizontal move along the beam that goes into u
    across: Doubles  # and into v
    handedness: Doubles  # -1 if (u, v) is (y, x)
    sin_up: Doubles
    cos_up: Doubles


class CodedPoint(NamedTuple):
    """A coded point, and the variances that the two beams had at its range."""

    u: Doubles
    v: Doubles
    z: Doubles
    distance: Doubles
    side_spread: Doubles
    up_spread: Doubles


@inline
def predict_ray(sensor: Sensor, turn: Beam, tilt: Beam, steps: Doubles) -> Ray:
    firings = at_least(absolute(steps) * (1 / sensor.usual_steps), 1.0)
    climb = clip(steps * (1 / sensor.usual_steps), -_MAX_TILT_FIRINGS, _MAX_TILT_FIRINGS)
    turn = kalman.advance(turn, sensor.sideways, steps, firings)
    tilt = kalman.advance(tilt, sensor.upward, climb, firings)
    sine, cosine = sincos(turn.angle)
    sin_up, cos_up = sincos(tilt.angle)
    is_y = absolute(sine) > absolute(cosine)
    along, across = where(is_y, sine, cosine), where(is_y, cosine, sine)
    handedness = where(is_y, -1.0, 1.0)
    return Ray(turn, tilt, is_y, along, across, handedness, sin_up, at_least(cos_up, 1e-6))


@inline
def swap(ray: Ray, a: Doubles, b: Doubles) -> tuple[Doubles, Doubles]:
    """From (x, y) to (u, v), and back."""
    return where(ray.is_y, b, a), where(ray.is_y, a, b)


@inline
def range_of(x: Doubles, y: Doubles, z: Doubles, ray: Ray) -> Doubles:
    u, v = swap(ray, x, y)
    level = fma(u, ray.along, v * ray.across)
    return fma(level, ray.cos_up, z * ray.sin_up)


@inline
def rounding_at(grid: Grid, coordinate: Doubles) -> Doubles:
    """The variance that the grid adds."""
    return square(spacing(grid, coordinate)) * (1 / 12)


@inline
def roundings_at(grid: Grid, a: Doubles, b: Doubles, c: Doubles) -> Triple:
    return rounding_at(grid, a), rounding_at(grid, b), rounding_at(grid, c)


@inline
def follow(
    roundings: Triple, is_first: Mask, sensor: Sensor, ray: Ray, point: CodedPoint
) -> tuple[Beam, Beam, Doubles, Doubles, Mask]:
    """The beams after a point; its range, that range's rounding, and whether a beam is new."""
    u, v, z = point.u, point.v, point.z
    level = fma(u, ray.along, v * ray.across)
    distance = fma(level, ray.cos_up, z * ray.sin_up)
    side_error = (v * ray.along - u * ray.across) * ray.handedness - ray.turn.offset
    up_error = z * ray.cos_up - level * ray.sin_up - ray.tilt.offset
    u_rounding, v_rounding, z_rounding = roundings
    rounding = fma(v_rounding - u_rounding, square(ray.across), u_rounding)
    side_rounding = fma(u_rounding - v_rounding, square(ray.across), v_rounding)
    up_rounding = fma(rounding - z_rounding, square(ray.sin_up), z_rounding)

    is_in_doubt = point.side_spread > 0.25 * sensor.step_variance * square(level)
    slack = where(is_in_doubt, sensor.step_variance, 0.0)
    variance = point.side_spread + side_rounding
    turn = kalman.correct(ray.turn, sensor.sideways, level, side_error, variance, slack)
    variance = point.up_spread + up_rounding
    tilt = kalman.correct(ray.tilt, sensor.upward, distance, up_error, variance, 0.0)

    new_turn = is_first | kalman.is_lost(turn, level, side_error, side_rounding)
    new_tilt = is_first | kalman.is_lost(tilt, distance, up_error, up_rounding)
    if any_of(new_turn | new_tilt):
        level = at_least(sqrt(fma(u, u, v * v)), 1e-9)
        reach = sqrt(fma(level, level, z * z))
        bearing = atan2(*swap(ray, v, u))
        turn = kalman.restart(turn, new_turn, sensor.sideways, bearing, level, 0.0, side_rounding)
        # Lasers of one sensor sit at much the same height.
        offset = where(absolute(ray.tilt.offset) < 0.25 * reach, ray.tilt.offset, 0.0)
        offset = where(square(offset) < 1e4 * sensor.upward.offset_doubt, offset, 0.0)
        tilt = kalman.restart(
            tilt, new_tilt, sensor.upward, atan2(z, level), reach, offset, up_rounding
        )
        reach = sqrt(at_least(square(reach) - square(turn.offset) - square(tilt.offset), 0.0))
        distance = where(new_turn | new_tilt, reach, distance)
    return turn, tilt, distance, rounding, new_turn | new_tilt


@inline
def follow_phase(
    ray: Ray,
    turn: Beam,
    tilt: Beam,
    phase: Doubles,
    variance: Doubles,
    error: Doubles,
    rounding: Doubles,
) -> tuple[Doubles, Doubles]:
    """A Kalman filter for where along the beam the lattice of ranges starts, and its variance."""
    variance = variance + where(square(error) > 16.0 * (variance + rounding), square(error), 0.0)
    gain = variance / (variance + rounding)
    # Turning a beam that passes beside the origin moves every point along it.
    swing = (turn.angle - ray.turn.angle) * turn.offset * ray.cos_up
    swing = fma(tilt.angle - ray.tilt.angle, tilt.offset, swing)
    variance = fma(gain + 2e-5, rounding, at_most(1e-2 * square(swing), 1.0))
    return fma(gain, error, phase + swing), variance

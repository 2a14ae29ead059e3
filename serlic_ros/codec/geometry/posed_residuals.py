"""`beam_residuals.py` for a sensor with a pose, whose beams may lie at any angle to the grid.

The beam is followed in the sensor's frame, and the point is coded on the cloud's own grid, so it is
rounded only once. Each coordinate is a measurement of where the point is: how far ahead on the
beam, aside and above. A Kalman filter carries what one coordinate tells over to the next.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import square
from serlic_ros.codec.geometry import kalman
from serlic_ros.codec.geometry.beam_prediction import CodedPoint, Ray, Sensor, rounding_at, swap
from serlic_ros.codec.geometry.beam_residuals import UPWARD, Coder, code_leading, code_near
from serlic_ros.codec.geometry.lanes import AXIS_CONTEXTS
from serlic_ros.codec.geometry.pose import Triple, origin_on, share_on, to_sensor
from serlic_ros.intrinsics import Doubles, Mask, absolute, fma, splat_doubles, where
from serlic_ros.jit import inline


class _Axis(NamedTuple):
    """An axis of the cloud, as the beam sees it."""

    ahead: Doubles  # the share of a move along the beam that goes into this coordinate
    aside: Doubles
    above: Doubles
    start: Doubles  # the coordinate at which the beam starts
    value: Doubles  # the point's: at first only in the encoder


class _Belief(NamedTuple):
    """Where the point is expected, from the beam's start."""

    ahead: Doubles
    aside: Doubles
    above: Doubles
    hh: Doubles  # the covariance of these three: aHead, aSide, aBove
    hs: Doubles
    hb: Doubles
    ss: Doubles
    sb: Doubles
    bb: Doubles


@inline
def code_posed(
    coder: Coder,
    sensor: Sensor,
    pose: np.ndarray,
    ray: Ray,
    distance: Doubles,
    doubt: Doubles,
    expected: Doubles,
    flag: Mask,
) -> tuple[Triple, CodedPoint]:
    """The point in the cloud's frame, and in the sensor's.

    On a lattice, `distance` is known with variance `doubt`. Otherwise it is a guess.
    """
    x, y = _axis(coder, pose, ray, 0, coder.x), _axis(coder, pose, ray, 1, coder.y)
    z = _axis(coder, pose, ray, 2, coder.z)
    # `u` becomes the axis closest to the beam, and `w` the more upright of the others.
    is_y = absolute(y.ahead) > absolute(x.ahead)
    u, v = _exchange(is_y, x, y)
    is_z = absolute(z.ahead) > absolute(u.ahead)
    u, w = _exchange(is_z, u, z)
    is_v = absolute(v.above) > absolute(w.above)
    v, w = _exchange(is_v, v, w)

    zero, is_on_lattice = splat_doubles(0.0), sensor.range_step > 0
    by_side, by_up = zero, zero  # how far back along the beam a move off it takes the point
    if not is_on_lattice:
        guess = fma(distance, u.ahead, u.start)
        u = _with_value(u, code_leading(coder, guess, expected * absolute(u.ahead), flag, u.value))
        stretch = 1.0 / u.ahead
        distance, doubt = (u.value - u.start) * stretch, rounding_at(coder.grid, u.value)
        doubt, by_side, by_up = doubt * square(stretch), u.aside * stretch, u.above * stretch
    level = distance * ray.cos_up - ray.tilt.offset * ray.sin_up
    side_spread = kalman.spread(ray.turn, sensor.sideways, level)
    up_spread = kalman.spread(ray.tilt, sensor.upward, distance)
    ss, bb = side_spread * ray.turn.surprise, up_spread * ray.tilt.surprise
    hs, hb = zero - by_side * ss, zero - by_up * bb
    belief = _Belief(distance, zero, zero, doubt - by_side * hs - by_up * hb, hs, hb, ss, zero, bb)
    for turn in range(3):
        if turn < 2 or is_on_lattice:
            w, belief = _code_axis(coder, UPWARD + turn * AXIS_CONTEXTS, w, belief)
        w, v, u = v, u, w

    v, w = _exchange(is_v, v, w)
    u, z = _exchange(is_z, u, w)
    x, y = _exchange(is_y, u, v)
    forward, left, height = to_sensor(pose, coder.grid.scale, x.value, y.value, z.value)
    forward, left = swap(ray, forward, left)
    point = CodedPoint(forward, left, height, distance, side_spread, up_spread)
    return (x.value, y.value, z.value), point


@inline
def _axis(coder: Coder, pose: np.ndarray, ray: Ray, axis: int, value: Doubles) -> _Axis:
    zero = splat_doubles(0.0)
    cosine, sine = swap(ray, ray.along, ray.across)
    level = share_on(pose, axis, cosine, sine, zero)
    aside = share_on(pose, axis, zero - sine, cosine, zero)
    upright = pose[2, axis]
    ahead = fma(level, ray.cos_up, upright * ray.sin_up)
    above = upright * ray.cos_up - level * ray.sin_up
    offset = fma(aside, ray.turn.offset, above * ray.tilt.offset)
    return _Axis(ahead, aside, above, offset + origin_on(pose, axis, coder.grid.scale), value)


@inline
def _with_value(axis: _Axis, value: Doubles) -> _Axis:
    return _Axis(axis.ahead, axis.aside, axis.above, axis.start, value)


@inline
def _exchange(chosen: Mask, a: _Axis, b: _Axis) -> tuple[_Axis, _Axis]:
    return _pick(chosen, b, a), _pick(chosen, a, b)


@inline
def _pick(chosen: Mask, a: _Axis, b: _Axis) -> _Axis:
    return _Axis(
        where(chosen, a.ahead, b.ahead),
        where(chosen, a.aside, b.aside),
        where(chosen, a.above, b.above),
        where(chosen, a.start, b.start),
        where(chosen, a.value, b.value),
    )


@inline
def _along(axis: _Axis, ahead: Doubles, aside: Doubles, above: Doubles) -> Doubles:
    return fma(axis.ahead, ahead, fma(axis.aside, aside, axis.above * above))


@inline
def _code_axis(coder: Coder, contexts: int, axis: _Axis, b: _Belief) -> tuple[_Axis, _Belief]:
    guess = axis.start + _along(axis, b.ahead, b.aside, b.above)
    h, s = _along(axis, b.hh, b.hs, b.hb), _along(axis, b.hs, b.ss, b.sb)
    a = _along(axis, b.hb, b.sb, b.bb)
    variance = absolute(_along(axis, h, s, a))
    value = code_near(coder, contexts, guess, variance, axis.value)
    inverse, error = 1.0 / (variance + rounding_at(coder.grid, guess)), value - guess
    gain_h, gain_s, gain_a = h * inverse, s * inverse, a * inverse
    return _with_value(axis, value), _Belief(
        fma(gain_h, error, b.ahead), fma(gain_s, error, b.aside), fma(gain_a, error, b.above),
        b.hh - gain_h * h, b.hs - gain_h * s, b.hb - gain_h * a,
        b.ss - gain_s * s, b.sb - gain_s * a, b.bb - gain_a * a,
    )  # fmt: skip

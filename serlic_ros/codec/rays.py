"""Codes positions as points on the beam of a laser. One kernel does both directions.

Along a line a point has about one unknown, its range. So for each point: count the steps that
the beam has turned, code the range, and code how far the grid point is from where that leads.
Lengths are in the grid's units, and arrays are laid out as `strands.py` describes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec import smooth, tracking
from serlic_ros.codec.arithmetic import atan2, clip, sincos, square, whole, wrap
from serlic_ros.codec.grid import Grid, spacing
from serlic_ros.codec.residuals import Residuals
from serlic_ros.codec.scan import index_line, look_up, table_size
from serlic_ros.codec.strands import (
    AXIS_CONTEXTS,
    SCRATCH_ROWS,
    code_coordinates,
    code_counts,
    row,
    set_row,
    sharpness_context,
)
from serlic_ros.codec.tracking import Beam, Motion
from serlic_ros.intrinsics import (
    STRANDS,
    Doubles,
    Mask,
    absolute,
    any_of,
    at_least,
    at_most,
    fma,
    splat_doubles,
    sqrt,
    where,
)
from serlic_ros.jit import inline, kernel

RESIDUALS_A_POINT = 5
FIRST, STEPS = 0, 1
RANGE = STEPS + 3 * 5 * 5
UPWARD = RANGE + smooth.CONTEXTS
SIDEWAYS = UPWARD + AXIS_CONTEXTS
FORWARD = SIDEWAYS + AXIS_CONTEXTS
CONTEXTS = FORWARD + AXIS_CONTEXTS

_JITTER_SLOTS = 1 << 13
_EDGE = 0.03  # a change of range by this share is a new surface
_MAX_STEPS = 2.0**30
_MAX_TILT_FIRINGS = 16.0  # the rate of climb is not trusted across a longer gap


class Sensor(NamedTuple):
    """What the encoder found out about the sensor."""

    usual_steps: float  # from one firing to the next
    steps_a_firing: float  # what each further firing between two points adds
    step_variance: float  # of rounding an angle to steps; 0 if steps follow firings exactly
    range_step: float  # 0 if ranges lie on no lattice
    sideways: Motion
    upward: Motion


class Points(NamedTuple):
    indices: np.ndarray  # int64 [steps, 3, STRANDS]; the decoder fills it in
    source: np.ndarray  # float64, the same before rounding; for the encoder's choices alone
    firings: np.ndarray  # int32 [steps, STRANDS]
    gaps: np.ndarray  # float64: the firings since the point before; -1 at the start of a line


class Trace(NamedTuple):
    """What the kernel leaves behind. Fields that repeat the geometry are predicted from it."""

    ranges: np.ndarray  # float64 [steps + 1, STRANDS], as are the next three
    azimuths: np.ndarray
    elevations: np.ndarray
    errors: np.ndarray  # of the predicted ranges
    jitter: np.ndarray  # int8 [STRANDS, slots]: by firing, the latest miss in counting steps
    tables: np.ndarray  # int32 [STRANDS, cells]: finds the step of the point above
    cells: np.ndarray  # float64 [STRANDS, 4]: how to use `tables`, and where the line began
    scratch: np.ndarray


def new_trace(steps: int) -> Trace:
    series = np.empty((4, steps + 1, STRANDS))
    series[:, :2] = 0.0
    return Trace(
        *series,
        np.zeros((STRANDS, _JITTER_SLOTS), np.int8),
        np.zeros((STRANDS, table_size(steps)), np.int32),
        np.zeros((STRANDS, 4)),
        np.zeros((SCRATCH_ROWS, STRANDS)),
    )


class _Coder(NamedTuple):
    """What coding one step's residuals takes."""

    stream: Residuals
    scratch: np.ndarray
    grid: Grid
    indices: np.ndarray
    is_first: Mask


class _Ray(NamedTuple):
    """The expected beam. Of the horizontal axes, `u` is the one closer to it, and `v` the other."""

    turn: Beam
    tilt: Beam
    u_axis: Doubles
    along: Doubles  # the share of a horizontal move along the beam that goes into u
    across: Doubles  # and into v
    handedness: Doubles  # -1 if (u, v) is (y, x)
    sin_up: Doubles
    cos_up: Doubles


class _Hit(NamedTuple):
    """A coded point, and the variances that the two beams had at its range."""

    u: Doubles
    v: Doubles
    z: Doubles
    distance: Doubles
    side_spread: Doubles
    up_spread: Doubles


@kernel
def code_rays(stream: Residuals, sensor: Sensor, grid: Grid, points: Points, trace: Trace) -> None:
    zero = splat_doubles(0.0)
    turn, tilt = tracking.new_beam(zero, sensor.sideways), tracking.new_beam(zero, sensor.upward)
    ranges = smooth.new_filter(zero)
    phase, phase_variance, miss = zero, zero, zero
    for t in range(len(points.gaps)):
        is_first = row(points.gaps, t) < 0.0
        coder = _Coder(stream, trace.scratch, grid, points.indices[t], is_first)
        if t and any_of(is_first):
            _index_finished_lines(points, trace, t)
        steps, miss = _code_steps(coder, sensor, points, trace, t, turn, miss)
        ray = _aim(sensor, turn, tilt, steps)

        above = _find_above(trace, t, wrap(ray.turn.angle))
        edge = _EDGE * ranges.recent[0]
        taps = smooth.gather_taps(ranges, above, edge, (zero, zero))
        guess, expected = smooth.predict(ranges, taps), smooth.expected_error(ranges, above)
        is_broken = (steps < 0.5) | (steps > 1.75 * sensor.usual_steps) | (above.error > edge)
        if sensor.range_step > 0:
            actual = zero if stream.decoding else _range_of(points.source[t], ray) * grid.scale
            distance = _code_notch(
                coder, sensor, guess - phase, actual - phase, expected, is_broken
            )
            hit = _code_at_range(coder, sensor, ray, phase + distance, phase_variance)
        else:
            hit = _code_on_beam(coder, sensor, ray, guess, expected, is_broken)

        turn, tilt, actual, rounding, is_new = _follow(coder, sensor, ray, hit)
        distance = actual
        if sensor.range_step > 0:
            error = actual - hit.distance
            phase, phase_variance = _follow_phase(
                ray, turn, tilt, phase, phase_variance, error, rounding
            )
            phase = where(is_new, actual, phase)
            phase_variance = where(is_new, rounding, phase_variance)
            distance = where(is_new, actual, hit.distance)
        ranges = smooth.learn(ranges, above, taps, distance, distance - guess)
        set_row(trace.ranges, t, distance)
        set_row(trace.errors, t, ranges.error)
        set_row(trace.azimuths, t, wrap(turn.angle))
        set_row(trace.elevations, t, tilt.angle)


@inline
def _code_count(coder: _Coder, context: Doubles, count: Doubles) -> Doubles:
    return code_counts(coder.stream, coder.scratch, where(coder.is_first, FIRST, context), count)


@inline
def _code_axis(coder: _Coder, axis: Doubles, context: Doubles, guess: Doubles) -> Doubles:
    context = where(coder.is_first, FIRST, context)
    return code_coordinates(
        coder.stream, coder.scratch, coder.grid, coder.indices, axis, context, guess
    )


@inline
def _code_near(
    coder: _Coder, axis: Doubles, contexts: int, guess: Doubles, variance: Doubles
) -> Doubles:
    return _code_axis(coder, axis, contexts + sharpness_context(coder.grid, guess, variance), guess)


@inline
def _rounding(coder: _Coder, coordinate: Doubles) -> Doubles:
    """The variance that the grid adds."""
    return square(spacing(coder.grid, coordinate)) * (1 / 12)


@inline
def _code_steps(
    coder: _Coder, sensor: Sensor, points: Points, trace: Trace, t: int, turn: Beam, miss: Doubles
) -> tuple[Doubles, Doubles]:
    """The steps since the last point, and how many more these are than the firings suggest."""
    gap = row(points.gaps, t)
    steps = expected = whole(fma(gap - 1.0, sensor.steps_a_firing, sensor.usual_steps))
    if sensor.step_variance == 0:
        return steps, miss
    if not coder.stream.decoding:
        x, y = row(points.source[t], 0), row(points.source[t], 1)
        bearing = atan2(y, x) - tracking.lean(turn.offset, sqrt(x * x + y * y) * coder.grid.scale)
        steps = whole(clip(wrap(bearing - turn.angle) / turn.rate, -_MAX_STEPS, _MAX_STEPS))
    # Lasers that fire together share the wobble of the motor, and its effect on the count.
    for strand in range(STRANDS):
        trace.scratch[0, strand] = trace.jitter[strand, _jitter_slot(points, t, strand)]
    context = fma(fma(clip(gap - 1.0, 0.0, 2.0), 5.0, row(trace.scratch, 0) + 2.0), 5.0, miss + 2.0)
    surplus = _code_count(coder, STEPS + context, steps - expected)
    miss = clip(surplus, -2.0, 2.0)
    set_row(trace.scratch, 0, miss)
    for strand in range(STRANDS):
        trace.jitter[strand, _jitter_slot(points, t, strand)] = int(trace.scratch[0, strand])
    return expected + surplus, miss


@inline
def _jitter_slot(points: Points, t: int, strand: int) -> int:
    return np.uint64(points.firings[t, strand] & (_JITTER_SLOTS - 1))


@inline
def _aim(sensor: Sensor, turn: Beam, tilt: Beam, steps: Doubles) -> _Ray:
    firings = at_least(absolute(steps) * (1 / sensor.usual_steps), 1.0)
    climb = clip(steps * (1 / sensor.usual_steps), -_MAX_TILT_FIRINGS, _MAX_TILT_FIRINGS)
    turn = tracking.advance(turn, sensor.sideways, steps, firings)
    tilt = tracking.advance(tilt, sensor.upward, climb, firings)
    sine, cosine = sincos(turn.angle)
    sin_up, cos_up = sincos(tilt.angle)
    is_y = absolute(sine) > absolute(cosine)
    along, across = where(is_y, sine, cosine), where(is_y, cosine, sine)
    u_axis, handedness = where(is_y, 1.0, 0.0), where(is_y, -1.0, 1.0)
    return _Ray(turn, tilt, u_axis, along, across, handedness, sin_up, at_least(cos_up, 1e-6))


@inline
def _index_finished_lines(points: Points, trace: Trace, t: int) -> None:
    for strand in range(STRANDS):
        if points.gaps[t, strand] < 0:
            cells = trace.cells[strand]
            found = index_line(trace.azimuths[:, strand], int(cells[3]), t, trace.tables[strand])
            cells[0], cells[1], cells[2], cells[3] = found[0], found[1], found[2], t


@inline
def _find_above(trace: Trace, t: int, azimuth: Doubles) -> smooth.Above:
    scratch, latest = trace.scratch, np.uint64(max(t - 1, 0))
    set_row(scratch, 0, azimuth)
    for strand in range(STRANDS):
        cells = trace.cells[strand, 0], trace.cells[strand, 1], trace.cells[strand, 2]
        above = np.uint64(look_up(trace.tables[strand], cells, scratch[0, strand]))
        following = min(above + np.uint64(1), latest)
        scratch[0, strand] = trace.ranges[above, strand]
        scratch[1, strand] = trace.ranges[following, strand]
        scratch[2, strand] = trace.errors[above, strand]
        scratch[3, strand] = trace.errors[following, strand]
    return smooth.Above(row(scratch, 0), row(scratch, 1), row(scratch, 2), row(scratch, 3))


@inline
def _range_of(source: np.ndarray, ray: _Ray) -> Doubles:
    x, y, is_y = row(source, 0), row(source, 1), ray.u_axis > 0.5
    level = fma(where(is_y, y, x), ray.along, where(is_y, x, y) * ray.across)
    return fma(level, ray.cos_up, row(source, 2) * ray.sin_up)


@inline
def _code_notch(
    coder: _Coder, sensor: Sensor, guess: Doubles, actual: Doubles, expected: Doubles, flag: Mask
) -> Doubles:
    """Code a distance as a multiple of the sensor's range step."""
    density = 1 / sensor.range_step
    base = whole(guess * density)
    context = RANGE + smooth.context_of(expected * density, flag)
    return (base + _code_count(coder, context, whole(actual * density) - base)) * sensor.range_step


@inline
def _code_at_range(
    coder: _Coder, sensor: Sensor, ray: _Ray, distance: Doubles, doubt: Doubles
) -> _Hit:
    """The range is known, with variance `doubt`. Each coordinate sharpens the guess for the next."""
    turn, tilt, aside = ray.turn, ray.tilt, ray.turn.offset * ray.handedness
    level = distance * ray.cos_up - tilt.offset * ray.sin_up
    side_spread = tracking.spread(turn, sensor.sideways, level)
    up_spread = tracking.spread(tilt, sensor.upward, distance)

    guess = fma(distance, ray.sin_up, tilt.offset * ray.cos_up)
    variance = fma(up_spread * tilt.surprise, square(ray.cos_up), doubt * square(ray.sin_up))
    z = _code_near(coder, splat_doubles(2.0), UPWARD, guess, variance)
    rounding, slope = _rounding(coder, guess), ray.sin_up / ray.cos_up
    trust = up_spread / (up_spread + doubt + rounding)
    level = level - trust * slope * (z - guess)
    doubt = fma(trust * rounding, square(slope), doubt)

    guess = fma(level, ray.across, aside * ray.along)
    variance = fma(side_spread * turn.surprise, square(ray.along), doubt * square(ray.across))
    v = _code_near(coder, 1.0 - ray.u_axis, SIDEWAYS, guess, variance)
    rounding, slope = _rounding(coder, guess), ray.across / ray.along
    trust = side_spread / (side_spread + doubt + rounding)

    guess = level * ray.along - aside * ray.across - trust * slope * (v - guess)
    u = _code_near(coder, ray.u_axis, FORWARD, guess, fma(trust * rounding, square(slope), doubt))
    return _Hit(u, v, z, distance, side_spread, up_spread)


@inline
def _code_on_beam(
    coder: _Coder, sensor: Sensor, ray: _Ray, distance: Doubles, expected: Doubles, flag: Mask
) -> _Hit:
    """The range is only a guess. The first coordinate then says where on the beam the point is."""
    turn, tilt, aside = ray.turn, ray.tilt, ray.turn.offset * ray.handedness
    back = tilt.offset * ray.sin_up
    guess = (distance * ray.cos_up - back) * ray.along - aside * ray.across
    expected = expected * absolute(ray.along * ray.cos_up) / spacing(coder.grid, guess)
    u = _code_axis(coder, ray.u_axis, RANGE + smooth.context_of(expected, flag), guess)

    stretch, secant = 1.0 / ray.along, 1.0 / ray.cos_up
    level = fma(aside, ray.across, u) * stretch
    distance = (level + back) * secant
    doubt = _rounding(coder, u) * square(stretch)
    side_spread = tracking.spread(turn, sensor.sideways, level)
    up_spread = tracking.spread(tilt, sensor.upward, distance)

    guess = fma(distance, ray.sin_up, tilt.offset * ray.cos_up)
    variance = fma(up_spread, tilt.surprise, doubt * square(ray.sin_up)) * square(secant)
    z = _code_near(coder, splat_doubles(2.0), UPWARD, guess, variance)
    guess = fma(level, ray.across, aside * ray.along)
    variance = fma(side_spread * turn.surprise, square(stretch), doubt * square(ray.across))
    v = _code_near(coder, 1.0 - ray.u_axis, SIDEWAYS, guess, variance)
    return _Hit(u, v, z, distance, side_spread, up_spread)


@inline
def _follow(
    coder: _Coder, sensor: Sensor, ray: _Ray, hit: _Hit
) -> tuple[Beam, Beam, Doubles, Doubles, Mask]:
    """The beams after a point; its range, that range's rounding, and whether a beam is new."""
    u, v, z = hit.u, hit.v, hit.z
    level = fma(u, ray.along, v * ray.across)
    distance = fma(level, ray.cos_up, z * ray.sin_up)
    side_error = (v * ray.along - u * ray.across) * ray.handedness - ray.turn.offset
    up_error = z * ray.cos_up - level * ray.sin_up - ray.tilt.offset
    u_rounding, v_rounding, z_rounding = (
        _rounding(coder, u),
        _rounding(coder, v),
        _rounding(coder, z),
    )
    rounding = fma(v_rounding - u_rounding, square(ray.across), u_rounding)
    side_rounding = fma(u_rounding - v_rounding, square(ray.across), v_rounding)
    up_rounding = fma(rounding - z_rounding, square(ray.sin_up), z_rounding)

    is_in_doubt = hit.side_spread > 0.25 * sensor.step_variance * square(level)
    slack = where(is_in_doubt, sensor.step_variance, 0.0)
    variance = hit.side_spread + side_rounding
    turn = tracking.correct(ray.turn, sensor.sideways, level, side_error, variance, slack)
    variance = hit.up_spread + up_rounding
    tilt = tracking.correct(ray.tilt, sensor.upward, distance, up_error, variance, 0.0)

    new_turn = coder.is_first | tracking.is_lost(turn, level, side_error, side_rounding)
    new_tilt = coder.is_first | tracking.is_lost(tilt, distance, up_error, up_rounding)
    if any_of(new_turn | new_tilt):
        is_y = ray.u_axis > 0.5
        level = at_least(sqrt(fma(u, u, v * v)), 1e-9)
        reach = sqrt(fma(level, level, z * z))
        bearing = atan2(where(is_y, u, v), where(is_y, v, u))
        turn = tracking.restart(turn, new_turn, sensor.sideways, bearing, level, 0.0, side_rounding)
        # Lasers of one sensor sit at much the same height.
        offset = where(absolute(ray.tilt.offset) < 0.25 * reach, ray.tilt.offset, 0.0)
        offset = where(square(offset) < 1e4 * sensor.upward.offset_doubt, offset, 0.0)
        tilt = tracking.restart(
            tilt, new_tilt, sensor.upward, atan2(z, level), reach, offset, up_rounding
        )
        reach = sqrt(at_least(square(reach) - square(turn.offset) - square(tilt.offset), 0.0))
        distance = where(new_turn | new_tilt, reach, distance)
    return turn, tilt, distance, rounding, new_turn | new_tilt


@inline
def _follow_phase(
    ray: _Ray,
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

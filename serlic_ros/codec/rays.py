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
from serlic_ros.codec.grid import MAX_UNITS, Grid, spacing
from serlic_ros.codec.residuals import Residuals
from serlic_ros.codec.scan import cell_of, index_line, table_size
from serlic_ros.codec.strands import (
    AXIS_CONTEXTS,
    SCRATCH_ROWS,
    code_coordinates,
    code_counts,
    code_sharp,
    row,
    set_row,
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
    element,
    fma,
    gather,
    splat_doubles,
    sqrt,
    strand_numbers,
    where,
)
from serlic_ros.jit import inline, kernel

RESIDUALS_A_POINT = 6  # at most, with flags
FIRST, STEPS = 0, 1
RANGE = STEPS + 2 * 3 * 5
UPWARD = RANGE + smooth.CONTEXTS
SIDEWAYS = UPWARD + AXIS_CONTEXTS
FORWARD = SIDEWAYS + AXIS_CONTEXTS
CONTEXTS = FORWARD + AXIS_CONTEXTS

JITTER_SLOTS = 1 << 12
_EDGE = 0.03  # a change of range by this share is a new surface
_UNKNOWN = 1e30  # a variance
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
    units: np.ndarray  # float64 [steps, 3, STRANDS]; the decoder fills it in
    source: np.ndarray  # float64, the same before rounding; for the encoder's choices alone
    slots: np.ndarray  # float64 [steps, STRANDS]: where `Trace.jitter` has the point's firing
    gaps: np.ndarray  # float64: the firings since the point before; -1 at the start of a line


class Trace(NamedTuple):
    """What the kernel leaves behind. Fields that repeat the geometry are predicted from it."""

    ranges: np.ndarray  # float64 [steps + 1, STRANDS], as are the next three
    azimuths: np.ndarray
    elevations: np.ndarray
    errors: np.ndarray  # of the predicted ranges
    jitter: np.ndarray  # by firing and strand, the latest miss in counting steps
    tables: np.ndarray  # [STRANDS, cells]: finds the step of the point above
    cells: np.ndarray  # [4, STRANDS]: how to use `tables`, and where the line began
    scratch: np.ndarray


def new_trace(steps: int) -> Trace:
    series = np.empty((4, steps + 1, STRANDS))
    series[:, :2] = 0.0
    return Trace(
        *series,
        np.zeros(JITTER_SLOTS * STRANDS),
        np.zeros((STRANDS, table_size(steps))),
        np.zeros((4, STRANDS)),
        np.zeros((SCRATCH_ROWS, STRANDS)),
    )


class _Coder(NamedTuple):
    """What coding one step's residuals takes."""

    stream: Residuals
    scratch: np.ndarray
    grid: Grid
    units: np.ndarray  # [3, STRANDS]
    is_first: Mask


class _Ray(NamedTuple):
    """The expected beam. Of the horizontal axes, `u` is the one closer to it, and `v` the other."""

    turn: Beam
    tilt: Beam
    is_y: Mask  # whether u is y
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
        coder = _Coder(stream, trace.scratch, grid, points.units[t], is_first)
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

        x, y = _swap(ray, hit.u, hit.v)
        set_row(coder.units, 0, x)
        set_row(coder.units, 1, y)
        set_row(coder.units, 2, hit.z)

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
        distance = clip(distance, 0.0, 2 * MAX_UNITS)  # a NaN would stay in the filter for good
        ranges = smooth.learn(ranges, above, taps, distance, distance - guess)
        set_row(trace.ranges, t, distance)
        set_row(trace.errors, t, ranges.error)
        set_row(trace.azimuths, t, wrap(turn.angle))
        set_row(trace.elevations, t, tilt.angle)


@inline
def _code_count(coder: _Coder, context: Doubles, count: Doubles) -> Doubles:
    return code_counts(coder.stream, coder.scratch, where(coder.is_first, FIRST, context), count)


@inline
def _code_near(
    coder: _Coder, contexts: int, guess: Doubles, variance: Doubles, actual: Doubles
) -> Doubles:
    variance = where(coder.is_first, _UNKNOWN, variance)
    return code_sharp(coder.stream, coder.scratch, coder.grid, contexts, guess, variance, actual)


@inline
def _swap(ray: _Ray, a: Doubles, b: Doubles) -> tuple[Doubles, Doubles]:
    """From (x, y) to (u, v), and back."""
    return where(ray.is_y, b, a), where(ray.is_y, a, b)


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
    slots = row(points.slots, t)
    shared = where(gap > 1.5, 7.0, 2.0) + gather(trace.jitter, slots)
    context = fma(shared, 3.0, clip(miss, -1.0, 1.0) + 1.0)
    surplus = _code_count(coder, STEPS + context, steps - expected)
    miss = clip(surplus, -2.0, 2.0)
    set_row(trace.scratch, 0, miss)
    for strand in range(STRANDS):
        slot = np.uint64(int(element(points.slots, t * STRANDS + strand)))
        trace.jitter[slot] = element(trace.scratch, strand)
    return expected + surplus, miss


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
    handedness = where(is_y, -1.0, 1.0)
    return _Ray(turn, tilt, is_y, along, across, handedness, sin_up, at_least(cos_up, 1e-6))


@inline
def _index_finished_lines(points: Points, trace: Trace, t: int) -> None:
    cells = trace.cells
    for strand in range(STRANDS):
        if points.gaps[t, strand] < 0:
            start, azimuths = int(cells[3, strand]), trace.azimuths[:, strand]
            cells[0, strand], cells[1, strand], cells[2, strand] = index_line(
                azimuths, start, t, trace.tables[strand]
            )
            cells[3, strand] = t


@inline
def _find_above(trace: Trace, t: int, azimuth: Doubles) -> smooth.Above:
    cell = cell_of((row(trace.cells, 0), row(trace.cells, 1), row(trace.cells, 2)), azimuth)
    step = gather(trace.tables, fma(strand_numbers(), trace.tables.shape[1], cell))
    above = fma(step, STRANDS, strand_numbers())
    following = fma(at_most(step + 1.0, max(t - 1, 0)), STRANDS, strand_numbers())
    ranges, errors = trace.ranges, trace.errors
    return smooth.Above(
        gather(ranges, above),
        gather(ranges, following),
        gather(errors, above),
        gather(errors, following),
    )


@inline
def _range_of(source: np.ndarray, ray: _Ray) -> Doubles:
    u, v = _swap(ray, row(source, 0), row(source, 1))
    level = fma(u, ray.along, v * ray.across)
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
    u, v = _swap(ray, row(coder.units, 0), row(coder.units, 1))
    level = distance * ray.cos_up - tilt.offset * ray.sin_up
    side_spread = tracking.spread(turn, sensor.sideways, level)
    up_spread = tracking.spread(tilt, sensor.upward, distance)

    guess = fma(distance, ray.sin_up, tilt.offset * ray.cos_up)
    variance = fma(up_spread * tilt.surprise, square(ray.cos_up), doubt * square(ray.sin_up))
    z = _code_near(coder, UPWARD, guess, variance, row(coder.units, 2))
    rounding, slope = _rounding(coder, guess), ray.sin_up / ray.cos_up
    trust = up_spread / (up_spread + doubt + rounding)
    level = level - trust * slope * (z - guess)
    doubt = fma(trust * rounding, square(slope), doubt)

    guess = fma(level, ray.across, aside * ray.along)
    variance = fma(side_spread * turn.surprise, square(ray.along), doubt * square(ray.across))
    v = _code_near(coder, SIDEWAYS, guess, variance, v)
    rounding, slope = _rounding(coder, guess), ray.across / ray.along
    trust = side_spread / (side_spread + doubt + rounding)

    guess = level * ray.along - aside * ray.across - trust * slope * (v - guess)
    u = _code_near(coder, FORWARD, guess, fma(trust * rounding, square(slope), doubt), u)
    return _Hit(u, v, z, distance, side_spread, up_spread)


@inline
def _code_on_beam(
    coder: _Coder, sensor: Sensor, ray: _Ray, distance: Doubles, expected: Doubles, flag: Mask
) -> _Hit:
    """The range is only a guess. The first coordinate then says where on the beam the point is."""
    turn, tilt, aside = ray.turn, ray.tilt, ray.turn.offset * ray.handedness
    u, v = _swap(ray, row(coder.units, 0), row(coder.units, 1))
    back = tilt.offset * ray.sin_up
    guess = (distance * ray.cos_up - back) * ray.along - aside * ray.across
    expected = expected * absolute(ray.along * ray.cos_up) / spacing(coder.grid, guess)
    context = where(coder.is_first, FIRST, RANGE + smooth.context_of(expected, flag))
    u = code_coordinates(coder.stream, coder.scratch, coder.grid, context, guess, u)

    stretch, secant = 1.0 / ray.along, 1.0 / ray.cos_up
    level = fma(aside, ray.across, u) * stretch
    distance = (level + back) * secant
    doubt = _rounding(coder, u) * square(stretch)
    side_spread = tracking.spread(turn, sensor.sideways, level)
    up_spread = tracking.spread(tilt, sensor.upward, distance)

    guess = fma(distance, ray.sin_up, tilt.offset * ray.cos_up)
    variance = fma(up_spread, tilt.surprise, doubt * square(ray.sin_up)) * square(secant)
    z = _code_near(coder, UPWARD, guess, variance, row(coder.units, 2))
    guess = fma(level, ray.across, aside * ray.along)
    variance = fma(side_spread * turn.surprise, square(stretch), doubt * square(ray.across))
    v = _code_near(coder, SIDEWAYS, guess, variance, v)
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
        level = at_least(sqrt(fma(u, u, v * v)), 1e-9)
        reach = sqrt(fma(level, level, z * z))
        bearing = atan2(*_swap(ray, v, u))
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

"""Codes positions as points on the beam of a laser. One kernel does both directions.

Along a line a point has about one unknown, its range. So for each point: count the steps that
the beam has turned, code the range, and code how far the grid point is from where that leads.
Lengths are in the grid's units, and arrays are laid out as `lanes.py` describes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common import adaptive_filter
from serlic_ros.codec.common.exact_math import atan2, clip, whole, wrap
from serlic_ros.codec.entropy.lanes import Scratch, new_scratch
from serlic_ros.codec.entropy.residuals import COUNT, Residuals
from serlic_ros.codec.geometry import kalman
from serlic_ros.codec.geometry.beam_prediction import (
    CodedPoint,
    Ray,
    Sensor,
    follow,
    follow_phase,
    predict_ray,
    range_of,
    roundings_at,
    swap,
)
from serlic_ros.codec.geometry.beam_residuals import (
    STEPS,
    Coder,
    code_at_range,
    code_count,
    code_lattice_range,
    code_on_beam,
)
from serlic_ros.codec.geometry.grid import MAX_UNITS, Grid
from serlic_ros.codec.geometry.kalman import Beam
from serlic_ros.codec.geometry.lanes import (
    row,
    set_row,
)
from serlic_ros.codec.geometry.pose import Triple, to_sensor
from serlic_ros.codec.geometry.posed_residuals import code_posed
from serlic_ros.codec.order.neighbours import cell_of, index_line, table_size
from serlic_ros.intrinsics import (
    DOUBLE_LANES,
    Doubles,
    Mask,
    any_of,
    at_most,
    element,
    floor,
    fma,
    gather,
    lane_numbers,
    load_strided,
    splat_doubles,
    sqrt,
    store_strided,
    store_whole,
    where,
)
from serlic_ros.jit import inline, kernel

JITTER_SLOTS = 1 << 12
_EDGE = 0.03  # a change of range by this share is a new surface
_MAX_STEPS = 2.0**30

# The points are a table, float64 [places, COLUMNS], with the lanes one after another. After x, y
# and z comes a point's gap times JITTER_SLOTS, plus its firing's slot. The *gap* is the firings
# since the point before, or -1 at the start of a line.
COLUMNS, FIRING = 4, 3


class Trace(NamedTuple):
    """What the kernel leaves behind. Fields that repeat the geometry are predicted from it."""

    ranges: np.ndarray  # float64 [steps + 1, DOUBLE_LANES], as are the next three
    azimuths: np.ndarray
    elevations: np.ndarray
    errors: np.ndarray  # of the predicted ranges
    jitter: np.ndarray  # by firing and lane, the latest miss in counting steps
    tables: np.ndarray  # [DOUBLE_LANES, cells]: finds the step of the point above
    cells: np.ndarray  # [4, DOUBLE_LANES]: how to use `tables`, and where the line began
    draws: np.ndarray  # int64 [steps]: the residuals that the encoder has stored after each
    scratch: Scratch


def new_trace(steps: int) -> Trace:
    ranges, azimuths, elevations, errors = np.empty((4, steps + 1, DOUBLE_LANES))
    return Trace(
        ranges,
        azimuths,
        elevations,
        errors,
        np.empty(JITTER_SLOTS * DOUBLE_LANES, np.int8),
        np.empty((DOUBLE_LANES, table_size(steps)), np.int32),
        np.empty((4, DOUBLE_LANES)),
        np.empty(steps, np.int64),
        new_scratch(),
    )


@inline
def _clear(trace: Trace) -> None:
    trace.jitter[:] = 0
    trace.tables[:, 0] = 0
    trace.cells[:] = 0.0
    set_row(trace.ranges, 0, 0.0)
    set_row(trace.errors, 0, 0.0)


@kernel
def code_rays(
    stream: Residuals,
    sensor: Sensor,
    pose: np.ndarray,
    grid: Grid,
    points: np.ndarray,
    out: np.ndarray,
    trace: Trace,
) -> None:
    """The coordinates as they are decoded go to `out`, which may be `points`, or be empty."""
    length = len(points) // DOUBLE_LANES
    stride = length * COLUMNS
    _clear(trace)
    zero = splat_doubles(0.0)
    turn, tilt = kalman.new_beam(zero, sensor.sideways), kalman.new_beam(zero, sensor.upward)
    ranges = adaptive_filter.new_filter(zero)
    phase, phase_variance, miss = zero, zero, zero
    for t in range(length):
        firing = load_strided(points, t * COLUMNS + FIRING, stride)
        gap = floor(firing * (1 / JITTER_SLOTS))
        slots, gap = fma(gap, -JITTER_SLOTS, firing), gap if t else zero - 1.0
        source = (zero, zero, zero) if stream.decoding else _load_source(points, t, stride, grid)
        coder = Coder(stream, trace.scratch, grid, *_on_grid(source, grid), gap < 0.0)
        is_first = coder.is_first
        if len(pose) and not stream.decoding:
            source = to_sensor(pose, grid.scale, *source)
        if t and any_of(is_first):
            _index_finished_lines(gap, trace, t)
        steps, miss = _code_steps(coder, sensor, source, gap, slots, trace, turn, miss)
        ray = predict_ray(sensor, turn, tilt, steps)

        above = _find_above(trace, t, wrap(ray.turn.angle))
        edge = _EDGE * ranges.recent[0]
        taps = adaptive_filter.gather_taps(ranges, above, edge, (zero, zero))
        guess, expected = (
            adaptive_filter.predict(ranges, taps),
            adaptive_filter.expected_error(ranges, above),
        )
        is_broken = (steps < 0.5) | (steps > 1.75 * sensor.usual_steps) | (above.error > edge)
        guess_or_range = guess
        if sensor.range_step > 0:
            actual = zero if stream.decoding else range_of(*source, ray)
            guess_or_range = phase + code_lattice_range(
                coder, sensor, guess - phase, actual - phase, expected, is_broken
            )
        point, (x, y, z), roundings = _code_point(
            coder, sensor, pose, ray, guess_or_range, phase_variance, expected, is_broken
        )
        if len(out):
            store_strided(out, t * COLUMNS, stride, x / grid.scale)
            store_strided(out, t * COLUMNS + 1, stride, y / grid.scale)
            store_strided(out, t * COLUMNS + 2, stride, z / grid.scale)

        turn, tilt, actual, rounding, is_new = follow(roundings, is_first, sensor, ray, point)
        distance = actual
        if sensor.range_step > 0:
            error = actual - point.distance
            phase, phase_variance = follow_phase(
                ray, turn, tilt, phase, phase_variance, error, rounding
            )
            phase = where(is_new, actual, phase)
            phase_variance = where(is_new, rounding, phase_variance)
            distance = where(is_new, actual, point.distance)
        distance = clip(distance, 0.0, 2 * MAX_UNITS)  # a NaN would stay in the filter for good
        ranges = adaptive_filter.learn(ranges, above, taps, distance, distance - guess)
        set_row(trace.ranges, t, distance)
        set_row(trace.errors, t, ranges.error)
        set_row(trace.azimuths, t, wrap(turn.angle))
        set_row(trace.elevations, t, tilt.angle)
        trace.draws[t] = stream.counters[COUNT]


@inline
def _code_point(
    coder: Coder,
    sensor: Sensor,
    pose: np.ndarray,
    ray: Ray,
    distance: Doubles,
    doubt: Doubles,
    expected: Doubles,
    flag: Mask,
) -> tuple[CodedPoint, Triple, Triple]:
    """The point as the sensor sees it, its coordinates, and the rounding of its u, v and z."""
    if len(pose):
        xyz, point = code_posed(coder, sensor, pose, ray, distance, doubt, expected, flag)
        of_x, of_y, of_z = roundings_at(coder.grid, *xyz)
        mean = (of_x + of_y + of_z) * (1 / 3)
        return point, xyz, (mean, mean, mean)
    if sensor.range_step > 0:
        point = code_at_range(coder, sensor, ray, distance, doubt)
    else:
        point = code_on_beam(coder, sensor, ray, distance, expected, flag)
    x, y = swap(ray, point.u, point.v)
    return point, (x, y, point.z), roundings_at(coder.grid, point.u, point.v, point.z)


@inline
def _load_source(points: np.ndarray, t: int, stride: int, grid: Grid) -> Triple:
    """In units, before rounding."""
    return (
        load_strided(points, t * COLUMNS, stride) * grid.scale,
        load_strided(points, t * COLUMNS + 1, stride) * grid.scale,
        load_strided(points, t * COLUMNS + 2, stride) * grid.scale,
    )


@inline
def _on_grid(source: Triple, grid: Grid) -> Triple:
    """Any grid but the whole numbers is rounded to as each value is coded."""
    x, y, z = source
    return (whole(x), whole(y), whole(z)) if grid.dropped < 0 else source


@inline
def _code_steps(
    coder: Coder,
    sensor: Sensor,
    source: Triple,
    gap: Doubles,
    slots: Doubles,
    trace: Trace,
    turn: Beam,
    miss: Doubles,
) -> tuple[Doubles, Doubles]:
    """The steps since the last point, and how many more these are than the firings suggest."""
    steps = expected = whole(fma(gap - 1.0, sensor.steps_a_firing, sensor.usual_steps))
    if sensor.step_variance == 0:
        return steps, miss
    if not coder.stream.decoding:
        x, y, _ = source
        bearing = atan2(y, x) - kalman.lean(turn.offset, sqrt(x * x + y * y))
        steps = whole(clip(wrap(bearing - turn.angle) / turn.rate, -_MAX_STEPS, _MAX_STEPS))
    # Lasers that fire together share the wobble of the motor, and its effect on the count.
    slots = fma(lane_numbers(), JITTER_SLOTS, slots)
    shared = where(gap > 1.5, 7.0, 2.0) + gather(trace.jitter, slots)
    context = fma(shared, 3.0, clip(miss, -1.0, 1.0) + 1.0)
    surplus = code_count(coder, STEPS + context, steps - expected)
    miss = clip(surplus, -2.0, 2.0)
    set_row(trace.scratch.doubles, 0, miss)
    store_whole(trace.scratch.wholes, 0, slots)
    for lane in range(DOUBLE_LANES):
        slot = np.uint32(element(trace.scratch.wholes, lane))
        trace.jitter[slot] = element(trace.scratch.doubles, lane)
    return expected + surplus, miss


@inline
def _index_finished_lines(gap: Doubles, trace: Trace, t: int) -> None:
    set_row(trace.scratch.doubles, 0, gap)
    cells = trace.cells
    for lane in range(DOUBLE_LANES):
        if trace.scratch.doubles[0, lane] < 0:
            start, azimuths = int(cells[3, lane]), trace.azimuths[:, lane]
            cells[0, lane], cells[1, lane], cells[2, lane] = index_line(
                azimuths, start, t, trace.tables[lane]
            )
            cells[3, lane] = t


@inline
def _find_above(trace: Trace, t: int, azimuth: Doubles) -> adaptive_filter.Above:
    cell = cell_of((row(trace.cells, 0), row(trace.cells, 1), row(trace.cells, 2)), azimuth)
    step = gather(trace.tables, fma(lane_numbers(), trace.tables.shape[1], cell))
    above = fma(step, DOUBLE_LANES, lane_numbers())
    following = fma(at_most(step + 1.0, max(t - 1, 0)), DOUBLE_LANES, lane_numbers())
    ranges, errors = trace.ranges, trace.errors
    return adaptive_filter.Above(
        gather(ranges, above),
        gather(ranges, following),
        gather(errors, above),
        gather(errors, following),
    )

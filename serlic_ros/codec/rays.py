"""Codes positions as points on the beam of a laser. One kernel does both directions.

Along a line a point has about one unknown, its range. So for each point: count the steps that
the beam has turned, code the range, and code how far the grid point is from where that leads.
Lengths are in the grid's units, and arrays are laid out as `strands.py` describes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec import smooth, tracking
from serlic_ros.codec.aiming import Sensor, aim, follow, follow_phase, range_of, swap
from serlic_ros.codec.arithmetic import atan2, clip, whole, wrap
from serlic_ros.codec.grid import MAX_UNITS, Grid
from serlic_ros.codec.hits import STEPS, Coder, code_at_range, code_count, code_notch, code_on_beam
from serlic_ros.codec.residuals import Residuals
from serlic_ros.codec.scan import cell_of, index_line, table_size
from serlic_ros.codec.strands import (
    SCRATCH_ROWS,
    row,
    set_row,
)
from serlic_ros.codec.tracking import Beam
from serlic_ros.intrinsics import (
    STRANDS,
    Doubles,
    any_of,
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

JITTER_SLOTS = 1 << 12
_EDGE = 0.03  # a change of range by this share is a new surface
_MAX_STEPS = 2.0**30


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
    ranges, azimuths, elevations, errors = series = np.empty((4, steps + 1, STRANDS))
    series[:, 0] = 0.0
    return Trace(
        ranges,
        azimuths,
        elevations,
        errors,
        np.zeros(JITTER_SLOTS * STRANDS),
        np.zeros((STRANDS, table_size(steps))),
        np.zeros((4, STRANDS)),
        np.zeros((SCRATCH_ROWS, STRANDS)),
    )


@kernel
def code_rays(stream: Residuals, sensor: Sensor, grid: Grid, points: Points, trace: Trace) -> None:
    zero = splat_doubles(0.0)
    turn, tilt = tracking.new_beam(zero, sensor.sideways), tracking.new_beam(zero, sensor.upward)
    ranges = smooth.new_filter(zero)
    phase, phase_variance, miss = zero, zero, zero
    for t in range(len(points.gaps)):
        is_first = row(points.gaps, t) < 0.0
        coder = Coder(stream, trace.scratch, grid, points.units[t], is_first)
        if t and any_of(is_first):
            _index_finished_lines(points, trace, t)
        steps, miss = _code_steps(coder, sensor, points, trace, t, turn, miss)
        ray = aim(sensor, turn, tilt, steps)

        above = _find_above(trace, t, wrap(ray.turn.angle))
        edge = _EDGE * ranges.recent[0]
        taps = smooth.gather_taps(ranges, above, edge, (zero, zero))
        guess, expected = smooth.predict(ranges, taps), smooth.expected_error(ranges, above)
        is_broken = (steps < 0.5) | (steps > 1.75 * sensor.usual_steps) | (above.error > edge)
        if sensor.range_step > 0:
            actual = zero if stream.decoding else range_of(points.source[t], ray) * grid.scale
            distance = code_notch(coder, sensor, guess - phase, actual - phase, expected, is_broken)
            hit = code_at_range(coder, sensor, ray, phase + distance, phase_variance)
        else:
            hit = code_on_beam(coder, sensor, ray, guess, expected, is_broken)

        x, y = swap(ray, hit.u, hit.v)
        set_row(coder.units, 0, x)
        set_row(coder.units, 1, y)
        set_row(coder.units, 2, hit.z)

        turn, tilt, actual, rounding, is_new = follow(grid, is_first, sensor, ray, hit)
        distance = actual
        if sensor.range_step > 0:
            error = actual - hit.distance
            phase, phase_variance = follow_phase(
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
def _code_steps(
    coder: Coder, sensor: Sensor, points: Points, trace: Trace, t: int, turn: Beam, miss: Doubles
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
    surplus = code_count(coder, STEPS + context, steps - expected)
    miss = clip(surplus, -2.0, 2.0)
    set_row(trace.scratch, 0, miss)
    for strand in range(STRANDS):
        slot = np.uint64(int(element(points.slots, t * STRANDS + strand)))
        trace.jitter[slot] = element(trace.scratch, strand)
    return expected + surplus, miss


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

"""Codes the grid indices of the unique points: as rays, or plainly if the cloud is no scan."""

from __future__ import annotations

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import wrap
from serlic_ros.codec.entropy.residuals import Residuals, new_residuals
from serlic_ros.codec.entropy.tables import read_residuals, write_residuals
from serlic_ros.codec.fields.rules import LineOrder
from serlic_ros.codec.fields.series import SeriesPlan, read_series
from serlic_ros.codec.frame.columns import Column
from serlic_ros.codec.frame.storage import Storage, store_coordinate
from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.codec.geometry import rays
from serlic_ros.codec.geometry.beam_prediction import Sensor
from serlic_ros.codec.geometry.beam_residuals import CONTEXTS, RESIDUALS_A_POINT, UPWARD
from serlic_ros.codec.geometry.grid import Grid, convert
from serlic_ros.codec.geometry.kalman import Motion
from serlic_ros.codec.geometry.lanes import AXIS_CONTEXTS, FLAG_CONTEXTS, row
from serlic_ros.codec.geometry.polar import to_polar
from serlic_ros.codec.geometry.rays import COLUMNS, FIRING, JITTER_SLOTS, Trace
from serlic_ros.codec.order.lines import Scan
from serlic_ros.codec.order.neighbours import Neighbours, find_neighbours
from serlic_ros.codec.order.point_order import PointOrder
from serlic_ros.intrinsics import (
    DOUBLE_LANES,
    at_least,
    gather,
    lane_numbers,
    store_strided,
    with_lane,
)
from serlic_ros.jit import kernel

INDEX = np.dtype(np.int64)
MIN_RAYS = 128  # fewer points do not pay for a `Sensor`
_NO_POINTS = np.empty((3, 0))


class Geometry:
    """The unique points as the decoder has them, and what fields are predicted from.

    Nothing is worked out until it is needed.
    """

    def __init__(self, unique: Scan, points: np.ndarray, trace: Trace | None) -> None:
        count = len(unique.order)
        self.scan, self.points = unique, points[:count]  # a table as `rays.py` describes it
        self.polar = polar = cache(lambda: to_polar(points[:count]))
        guide = cache(partial(_guide, trace, count)) if trace else None
        self.order = LineOrder(
            unique.order, lambda: find_neighbours(unique, polar().azimuth), guide
        )

    def store(self, point_bytes: np.ndarray, axes: list[Column], order: PointOrder) -> None:
        """Put the coordinates into the unique points and their repeats."""
        x, y, z = (axis.storage for axis in axes)
        _store(self.points, order.position_places(), (x, y, z), point_bytes)


@kernel
def _store(
    points: np.ndarray, places: np.ndarray, axes: tuple[Storage, ...], point_bytes: np.ndarray
) -> None:
    for i in range(len(point_bytes)):
        place = np.uint64(places[i] if len(places) else i)
        if place < len(points):
            for axis in range(3):
                store_coordinate(point_bytes, i, axes[axis], points[place, axis])


def no_geometry(point_order: PointOrder) -> Geometry:
    require(not len(point_order.unique.order), "it has positions, but no fields for them")
    return Geometry(point_order.unique, np.empty((0, COLUMNS)), None)


def _guide(trace: Trace, count: int, number: int) -> np.ndarray:
    """The change of the range, the azimuth or the elevation at each place."""
    series = (trace.ranges, trace.azimuths, trace.elevations)[number][:-1]
    changes = np.empty(series.size)
    _find_changes(series, number == 1, changes)
    return changes[:count]


@kernel
def _find_changes(series: np.ndarray, is_turn: bool, changes: np.ndarray) -> None:
    before = gather(series, series.size - DOUBLE_LANES + at_least(lane_numbers() - 1.0, 0.0))
    before = with_lane(before, 0, 0.0)
    for t in range(len(series)):
        change, before = row(series, t) - before, row(series, t)
        store_strided(changes, t, len(series), wrap(change) if is_turn else change)


class GeometryPlan(NamedTuple):
    """What the encoder has chosen: rays with a sensor, or else a series for each axis."""

    grid: Grid
    points: np.ndarray  # see `lay_out`; writing rounds them
    sensor: Sensor | None
    series: list[SeriesPlan]


def write_geometry(writer: Writer, point_order: PointOrder, plan: GeometryPlan | None) -> Geometry:
    if not plan:
        return no_geometry(point_order)
    grid, points, sensor, series = plan
    writer.double(grid.scale)
    writer.number(grid.dropped + 1, sensor is not None)
    if not sensor:
        for axis in series:
            axis.write(writer)
        return _from_indices(point_order, [axis.keys for axis in series], grid)
    writer.doubles(*sensor[:4], *sensor.sideways, *sensor.upward)
    stream = new_residuals(RESIDUALS_A_POINT * len(points), CONTEXTS)
    trace = _code_rays(stream, sensor, grid, points)
    write_residuals(writer, stream, partial(_owners, point_order.unique.order, trace.draws))
    return Geometry(point_order.unique, points, trace)


def _owners(points: np.ndarray, draws: np.ndarray, contexts: np.ndarray) -> np.ndarray:
    """Residuals come for all lanes in turn. A flag, which is for them all, goes to any."""
    step = np.searchsorted(draws, np.arange(len(contexts)), "right")
    is_flag = (contexts >= UPWARD) & ((contexts - UPWARD) % AXIS_CONTEXTS < FLAG_CONTEXTS)
    lane = np.where(is_flag, step, np.cumsum(~is_flag) - 1) % DOUBLE_LANES
    return points.take(lane * len(draws) + step, mode="clip")


def read_grid(reader: Reader) -> Grid:
    grid = Grid(reader.double(), reader.number(53) - 1)
    require(0 < grid.scale < np.inf, f"its grid's scale is {grid.scale}; expected above 0, finite")
    return grid


def read_as_rays(reader: Reader, point_order: PointOrder, grid: Grid) -> Geometry:
    count = len(point_order.unique.order)
    require(count >= MIN_RAYS, f"it has rays for {count} points; the least is {MIN_RAYS}")
    numbers = reader.doubles(4 + 2 * len(Motion._fields))
    sensor = Sensor._make([*numbers[:4], Motion(*numbers[4:12]), Motion(*numbers[12:])])
    padded, each = count + -count % DOUBLE_LANES, (1, RESIDUALS_A_POINT)
    stream = read_residuals(reader, padded, CONTEXTS, each)
    points = lay_out(point_order)
    return Geometry(point_order.unique, points, _code_rays(stream, sensor, grid, points))


def read_as_series(reader: Reader, point_order: PointOrder, grid: Grid) -> Geometry:
    order, count = plain_order(point_order.unique.order), len(point_order.unique.order)
    indices = [read_series(reader, count, INDEX, order) for _ in range(3)]
    return _from_indices(point_order, indices, grid)


def _from_indices(point_order: PointOrder, indices: list[np.ndarray], grid: Grid) -> Geometry:
    points, units = np.empty((len(indices[0]), COLUMNS)), np.empty(len(indices[0]))
    for axis, column in zip(indices, points.T, strict=False):
        convert(grid, units, axis, True)
        with np.errstate(all="ignore"):  # a damaged frame may hold anything
            np.divide(units, grid.scale, out=column)
    return Geometry(point_order.unique, points, None)


def plain_order(points: np.ndarray) -> LineOrder:
    return LineOrder(
        points, lambda: Neighbours(*np.tile(np.arange(len(points), dtype=np.int32), (2, 1)))
    )


def _code_rays(stream: Residuals, sensor: Sensor, grid: Grid, points: np.ndarray) -> Trace:
    trace = rays.new_trace(len(points) // DOUBLE_LANES)
    rays.code_rays(stream, sensor, grid, points, points, trace)
    return trace


def lay_out(point_order: PointOrder, xyz: np.ndarray = _NO_POINTS) -> np.ndarray:
    """The table of the unique points, filled up to equal lanes with copies of the last one.

    The encoder gives float64 [3, points] in stored order.
    """
    count = len(point_order.unique.order)
    points = np.empty((count + -count % DOUBLE_LANES, COLUMNS))
    if count:
        _place(xyz, point_order.slots, point_order.firings(), points[:count])
        _find_gaps(point_order.unique.starts, count, points)
    return points


@kernel
def _place(xyz: np.ndarray, slots: np.ndarray, firings: np.ndarray, points: np.ndarray) -> None:
    for i in range(len(firings)):
        place = np.uint64(slots[i] if len(slots) else i)
        if place < len(points):
            points[place, FIRING] = firings[i]
            for axis in range(3 if xyz.size else 0):
                points[place, axis] = xyz[axis, i]


@kernel
def _find_gaps(starts: np.ndarray, count: int, points: np.ndarray) -> None:
    before = 0
    for place in range(count):
        firing = int(points[place, FIRING])
        points[place, FIRING] = (firing - before) * JITTER_SLOTS + firing % JITTER_SLOTS
        before = firing
    for place in range(count, len(points)):
        for column in range(COLUMNS):
            points[place, column] = points[count - 1, column]
    for start in starts:
        if start < count:
            points[start, FIRING] = int(points[start, FIRING]) % JITTER_SLOTS - JITTER_SLOTS

"""Codes the grid indices of the unique points: as rays, or plainly if the cloud is no scan."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import wrap
from serlic_ros.codec.entropy.residuals import Residuals, new_residuals
from serlic_ros.codec.entropy.tables import read_residuals, write_residuals
from serlic_ros.codec.fields.rules import LineOrder
from serlic_ros.codec.fields.series import SeriesPlan, read_series
from serlic_ros.codec.frame.columns import Column
from serlic_ros.codec.frame.storage import NumberFormat, store_coordinate
from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.codec.geometry import rays
from serlic_ros.codec.geometry.beam_prediction import Sensor
from serlic_ros.codec.geometry.beam_residuals import CONTEXTS, RESIDUALS_A_POINT, UPWARD
from serlic_ros.codec.geometry.grid import Grid, convert
from serlic_ros.codec.geometry.kalman import Motion
from serlic_ros.codec.geometry.lanes import AXIS_CONTEXTS, FLAG_CONTEXTS, row
from serlic_ros.codec.geometry.polar import Polar, to_polar
from serlic_ros.codec.geometry.pose import NO_POSE, read_pose, write_pose
from serlic_ros.codec.geometry.rays import COLUMNS, Trace
from serlic_ros.codec.geometry.table import lay_out, padded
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
MAX_PARTS = 16
_AS_SERIES, _AS_RAYS, _AS_PARTS = range(3)


class Part(NamedTuple):
    """Consecutive lines that one sensor has seen from one pose."""

    first_line: int
    table: np.ndarray  # see `lay_out`; writing rounds it
    size: int  # the table's points, less its filling
    pose: np.ndarray


class Geometry:
    """The unique points as the decoder has them, and what fields are predicted from.

    Nothing is worked out until it is needed.
    """

    def __init__(self, unique: Scan, parts: list[Part], traces: list[Trace]) -> None:
        self.scan, self._parts = unique, parts
        self.polar = polar = cache(partial(_polar, parts))
        guide = cache(partial(_guide, parts, traces)) if traces else None
        self.order = LineOrder(
            unique.order, lambda: find_neighbours(unique, polar().azimuth), guide
        )

    def store(self, point_bytes: np.ndarray, axes: list[Column], order: PointOrder) -> None:
        """Put the coordinates into the unique points and their repeats."""
        x, y, z = (axis.storage for axis in axes)
        points = _joined([part.table[: part.size] for part in self._parts])
        _store(points, order.position_places(), (x, y, z), point_bytes)


@kernel
def _store(
    points: np.ndarray, places: np.ndarray, axes: tuple[NumberFormat, ...], point_bytes: np.ndarray
) -> None:
    for i in range(len(point_bytes)):
        place = np.uint64(places[i] if len(places) else i)
        if place < len(points):
            for axis in range(3):
                store_coordinate(point_bytes, i, axes[axis], points[place, axis])


def no_geometry(point_order: PointOrder) -> Geometry:
    require(not len(point_order.unique.order), "it has positions, but no fields for them")
    return _without_rays(point_order, np.empty((0, COLUMNS)))


def _without_rays(point_order: PointOrder, points: np.ndarray) -> Geometry:
    return Geometry(point_order.unique, [Part(0, points, len(points), NO_POSE)], [])


def _joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]


def _polar(parts: list[Part]) -> Polar:
    each = [to_polar(part.table[: part.size], part.pose) for part in parts]
    return Polar(*map(_joined, zip(*each, strict=True)))


def _guide(parts: list[Part], traces: list[Trace], number: int) -> np.ndarray:
    """The change of the range, the azimuth or the elevation at each place."""
    each = []
    for part, trace in zip(parts, traces, strict=True):
        series = (trace.ranges, trace.azimuths, trace.elevations)[number][:-1]
        changes = np.empty(series.size)
        _find_changes(series, number == 1, changes)
        each.append(changes[: part.size])
    return _joined(each)


@kernel
def _find_changes(series: np.ndarray, is_turn: bool, changes: np.ndarray) -> None:
    before = gather(series, series.size - DOUBLE_LANES + at_least(lane_numbers() - 1.0, 0.0))
    before = with_lane(before, 0, 0.0)
    for t in range(len(series)):
        change, before = row(series, t) - before, row(series, t)
        store_strided(changes, t, len(series), wrap(change) if is_turn else change)


class GeometryPlan(NamedTuple):
    """What the encoder has chosen: rays with a sensor for each part, or a series for each axis."""

    grid: Grid
    parts: list[tuple[Part, Sensor]]
    series: list[SeriesPlan]


def write_geometry(writer: Writer, point_order: PointOrder, plan: GeometryPlan | None) -> Geometry:
    if not plan:
        return no_geometry(point_order)
    grid, parts, unique = plan.grid, [part for part, _ in plan.parts], point_order.unique
    writer.doubles(grid.scale)
    writer.number(grid.dropped + 1)
    if not parts:
        writer.number(_AS_SERIES)
        for axis in plan.series:
            axis.write(writer)
        return _from_indices(point_order, [axis.keys for axis in plan.series], grid)
    if len(parts) == 1 and not len(parts[0].pose):
        writer.number(_AS_RAYS)
    else:
        writer.number(_AS_PARTS, len(parts) - 1, *(part.first_line for part in parts[1:]))
        for part in parts:
            write_pose(writer, part.pose)
    traces = []
    for part, sensor in plan.parts:
        writer.doubles(*sensor[:4], *sensor.sideways, *sensor.upward)
        stream = new_residuals(RESIDUALS_A_POINT * len(part.table), CONTEXTS)
        traces.append(trace := _code_rays(stream, sensor, grid, part))
        points = unique.order[unique.starts[part.first_line] :][: part.size]
        write_residuals(writer, stream, partial(_owners, points, trace.draws))
    return Geometry(unique, parts, traces)


def _owners(points: np.ndarray, draws: np.ndarray, contexts: np.ndarray) -> np.ndarray:
    """Residuals come for all lanes in turn. A flag, which is for them all, goes to any."""
    step = np.searchsorted(draws, np.arange(len(contexts)), "right")
    is_flag = (contexts >= UPWARD) & ((contexts - UPWARD) % AXIS_CONTEXTS < FLAG_CONTEXTS)
    lane = np.where(is_flag, step, np.cumsum(~is_flag) - 1) % DOUBLE_LANES
    return points.take(lane * len(draws) + step, mode="clip")


def read_grid(reader: Reader) -> Grid:
    grid = Grid(reader.doubles(1)[0], reader.number(53) - 1)
    require(0 < grid.scale < np.inf, f"its grid's scale is {grid.scale}; expected above 0, finite")
    return grid


def read_as_rays(reader: Reader, point_order: PointOrder, grid: Grid) -> Geometry:
    return _read_rays(reader, point_order, grid, [0], [NO_POSE])


def read_as_parts(reader: Reader, point_order: PointOrder, grid: Grid) -> Geometry:
    last_line = len(point_order.unique.starts) - 2
    first_lines = [0, *(reader.number(last_line) for _ in range(reader.number(MAX_PARTS - 1)))]
    poses = [read_pose(reader) for _ in first_lines]
    return _read_rays(reader, point_order, grid, first_lines, poses)


def _read_rays(
    reader: Reader, order: PointOrder, grid: Grid, first_lines: list[int], poses: list[np.ndarray]
) -> Geometry:
    coded = []
    for count in np.diff(order.unique.starts[[*first_lines, -1]]).tolist():
        require(count >= MIN_RAYS, f"it has rays for {count} points; the least is {MIN_RAYS}")
        numbers = reader.doubles(4 + 2 * len(Motion._fields))
        sensor = Sensor._make([*numbers[:4], Motion(*numbers[4:12]), Motion(*numbers[12:])])
        each = 1, RESIDUALS_A_POINT
        coded.append((read_residuals(reader, padded(count), CONTEXTS, each), sensor))
    tables = zip(first_lines, lay_out(order, first_lines), poses, strict=True)
    parts = [Part(line, *table, pose) for line, table, pose in tables]
    traces = [_code_rays(*rays, grid, part) for rays, part in zip(coded, parts, strict=True)]
    return Geometry(order.unique, parts, traces)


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
    return _without_rays(point_order, points)


def plain_order(points: np.ndarray) -> LineOrder:
    return LineOrder(
        points, lambda: Neighbours(*np.tile(np.arange(len(points), dtype=np.int32), (2, 1)))
    )


def _code_rays(stream: Residuals, sensor: Sensor, grid: Grid, part: Part) -> Trace:
    trace = rays.new_trace(len(part.table) // DOUBLE_LANES)
    rays.code_rays(stream, sensor, part.pose, grid, part.table, part.table, trace)
    return trace

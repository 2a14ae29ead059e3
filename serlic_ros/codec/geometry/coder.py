"""Codes the grid indices of the unique points: as rays, or plainly if the cloud is no scan."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.exact_math import TURN
from serlic_ros.codec.entropy.residuals import Residuals, new_residuals
from serlic_ros.codec.entropy.tables import read_residuals, write_residuals
from serlic_ros.codec.fields.rules import LineOrder
from serlic_ros.codec.fields.series import SeriesPlan, read_series
from serlic_ros.codec.frame.columns import Column
from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.codec.geometry import beam_residuals, rays
from serlic_ros.codec.geometry.beam_prediction import Sensor
from serlic_ros.codec.geometry.grid import Grid, convert
from serlic_ros.codec.geometry.kalman import Motion
from serlic_ros.codec.geometry.lanes import unravel
from serlic_ros.codec.geometry.polar import to_polar
from serlic_ros.codec.geometry.rays import Points, Trace
from serlic_ros.codec.order.lines import Scan
from serlic_ros.codec.order.neighbours import Neighbours, find_neighbours
from serlic_ros.codec.order.point_order import PointOrder
from serlic_ros.intrinsics import DOUBLE_LANES
from serlic_ros.jit import kernel

INDEX = np.dtype(np.int64)
MIN_RAYS = 128  # fewer points do not pay for a `Sensor`


class Geometry:
    """The unique points as the decoder has them, and what fields are predicted from.

    Nothing is worked out until it is needed.
    """

    def __init__(self, unique: Scan, locate: Callable[[], np.ndarray], trace: Trace | None) -> None:
        self.scan = unique
        self.xyz = xyz = cache(locate)  # float64 [3, points], by place
        self.polar = polar = cache(lambda: to_polar(xyz()))
        guides = partial(_guides, trace, len(unique.order)) if trace else None
        self.order = LineOrder(lambda: find_neighbours(unique, polar().azimuth), guides)

    def store(self, point_bytes: np.ndarray, axes: list[Column], order: PointOrder) -> None:
        """Put the coordinates into the unique points and their repeats."""
        for axis, values in zip(axes, self.xyz(), strict=True):
            column = axis.view(point_bytes)
            with np.errstate(all="ignore"):  # a damaged frame may hold anything
                column[order.unique.order] = values.astype(axis.dtype)
            column[order.repeats.order] = column[order.originals]


def no_geometry(point_order: PointOrder) -> Geometry:
    require(not len(point_order.unique.order), "it has positions, but no fields for them")
    return Geometry(point_order.unique, lambda: np.empty((3, 0)), None)


def _guides(trace: Trace, count: int) -> np.ndarray:
    series = np.stack([array[:-1] for array in trace[:3]])
    with np.errstate(all="ignore"):
        changes = np.diff(unravel(series, count), prepend=0.0)
        changes[1] -= TURN * np.rint(changes[1] * (1 / TURN))
    return changes


class GeometryPlan(NamedTuple):
    """What the encoder has chosen: rays with a sensor, or else a series for each axis."""

    grid: Grid
    units: np.ndarray  # [3, points], in stored order
    rays: tuple[Sensor, Points] | None
    series: list[SeriesPlan]


def write_geometry(writer: Writer, point_order: PointOrder, plan: GeometryPlan | None) -> Geometry:
    if not plan:
        return no_geometry(point_order)
    unique, grid, trace = point_order.unique, plan.grid, None
    writer.double(grid.scale)
    writer.number(grid.dropped + 1, plan.rays is not None)
    for series in plan.series:
        series.write(writer)
    if plan.rays:
        sensor, points = plan.rays
        writer.double(*sensor[:4], *sensor.sideways, *sensor.upward)
        capacity = beam_residuals.RESIDUALS_A_POINT * points.gaps.size
        stream = new_residuals(capacity, beam_residuals.CONTEXTS)
        trace = _code_rays(stream, sensor, grid, points)
        write_residuals(writer, stream)
    return Geometry(unique, lambda: plan.units.take(unique.order, axis=1) / grid.scale, trace)


def read_grid(reader: Reader) -> Grid:
    grid = Grid(reader.double(), reader.number(53) - 1)
    require(0 < grid.scale < np.inf, f"its grid's scale is {grid.scale}; expected above 0, finite")
    return grid


def read_as_rays(reader: Reader, point_order: PointOrder, grid: Grid) -> Geometry:
    count = len(point_order.unique.order)
    require(count >= MIN_RAYS, f"it has rays for {count} points; the least is {MIN_RAYS}")
    numbers = [reader.double() for _ in range(4 + 2 * len(Motion._fields))]
    sensor = Sensor._make([*numbers[:4], Motion(*numbers[4:12]), Motion(*numbers[12:])])
    padded, each = count + -count % DOUBLE_LANES, (1, beam_residuals.RESIDUALS_A_POINT)
    stream = read_residuals(reader, padded, beam_residuals.CONTEXTS, each)
    points = lay_out(point_order, np.empty((3, 0)), np.empty((3, 0)))
    trace = _code_rays(stream, sensor, grid, points)
    return _from_units(point_order, unravel(points.units.swapaxes(0, 1), count), grid, trace)


def read_as_series(reader: Reader, point_order: PointOrder, grid: Grid) -> Geometry:
    count = len(point_order.unique.order)
    order, units = plain_order(count), np.empty((3, count))
    indices = np.stack([read_series(reader, count, INDEX, order) for _ in range(3)])
    convert(grid, units.reshape(-1), indices.reshape(-1), True)
    return _from_units(point_order, units, grid, None)


def _from_units(order: PointOrder, units: np.ndarray, grid: Grid, trace: Trace | None) -> Geometry:
    with np.errstate(all="ignore"):  # a damaged frame may hold anything
        units /= grid.scale
    return Geometry(order.unique, lambda: units, trace)


def plain_order(count: int) -> LineOrder:
    return LineOrder(lambda: Neighbours(*np.tile(np.arange(count, dtype=np.int32), (2, 1))))


def _code_rays(stream: Residuals, sensor: Sensor, grid: Grid, points: Points) -> Trace:
    trace = rays.new_trace(len(points.gaps))
    rays.code_rays(stream, sensor, grid, points, trace)
    return trace


def lay_out(point_order: PointOrder, units: np.ndarray, xyz: np.ndarray) -> Points:
    """The unique points as lanes. The decoder passes empty arrays."""
    steps = -(-len(point_order.unique.order) // DOUBLE_LANES)
    points = Points(
        (np.empty if xyz.size else np.zeros)((steps, 3, DOUBLE_LANES)),
        np.empty((steps if xyz.size else 0, 3, DOUBLE_LANES)),
        np.empty((steps, DOUBLE_LANES)),
        np.empty((steps, DOUBLE_LANES)),
    )
    _fill(point_order.unique, point_order.firings(), units, xyz, points)
    return points


@kernel
def _fill(
    unique: Scan, firings: np.ndarray, units: np.ndarray, xyz: np.ndarray, points: Points
) -> None:
    steps, final = len(points.gaps), len(unique.order) - 1
    for t in range(steps):
        for lane in range(DOUBLE_LANES):
            place = min(lane * steps + t, final)
            i, before = np.uint64(unique.order[np.uint64(place)]), unique.order[place - 1]
            points.slots[t, lane] = lane * rays.JITTER_SLOTS + (
                firings[i] & (rays.JITTER_SLOTS - 1)
            )
            points.gaps[t, lane] = firings[i] - firings[np.uint64(before)] if t else -1
            if xyz.size:
                for axis in range(3):
                    points.units[t, axis, lane] = units[axis, i]
                    points.source[t, axis, lane] = xyz[axis, i]
    for start in unique.starts:
        if start <= final:
            points.gaps[start % steps, start // steps] = -1

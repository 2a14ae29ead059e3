"""Codes the grid indices of the FRESH points: as rays, or plainly if the cloud is no scan."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from serlic_ros.codec import hits, rays
from serlic_ros.codec.aiming import Sensor
from serlic_ros.codec.arithmetic import TURN
from serlic_ros.codec.grid import Grid, convert
from serlic_ros.codec.layout import Layout
from serlic_ros.codec.orders import LineOrder
from serlic_ros.codec.polar import to_polar
from serlic_ros.codec.rays import Points, Trace
from serlic_ros.codec.residuals import Residuals, new_residuals
from serlic_ros.codec.scan import Neighbours, Scan, find_neighbours
from serlic_ros.codec.sensor_fit import fit_sensor
from serlic_ros.codec.series import plan_series, read_series
from serlic_ros.codec.strands import unravel
from serlic_ros.codec.tables import read_residuals, write_residuals
from serlic_ros.codec.tracking import Motion
from serlic_ros.codec.wire import Reader, Writer, require
from serlic_ros.intrinsics import STRANDS
from serlic_ros.jit import kernel

_INDEX = np.dtype(np.int64)
_MIN_RAYS = 128  # fewer points do not pay for a `Sensor`
_DOUBTFUL_BITS = 20.0  # a point; where rays need more, the plain way is tried too


class Geometry:
    """The FRESH points as the decoder has them, and what fields are predicted from.

    Nothing is worked out until it is needed.
    """

    def __init__(self, fresh: Scan, locate: Callable[[], np.ndarray], trace: Trace | None) -> None:
        self.scan = fresh
        self.xyz = xyz = cache(locate)  # float64 [3, points], by place
        self.polar = polar = cache(lambda: to_polar(xyz()))
        guides = partial(_guides, trace, len(fresh.order)) if trace else None
        self.order = LineOrder(lambda: find_neighbours(fresh, polar().azimuth), guides)


def no_geometry(layout: Layout) -> Geometry:
    return Geometry(layout.fresh, lambda: np.empty((3, 0)), None)


def _guides(trace: Trace, count: int) -> np.ndarray:
    series = np.stack([array[:-1] for array in trace[:3]])
    with np.errstate(all="ignore"):
        changes = np.diff(unravel(series, count), prepend=0.0)
        changes[1] -= TURN * np.rint(changes[1] * (1 / TURN))
    return changes


def write_geometry(
    writer: Writer, layout: Layout, grid: Grid, units: np.ndarray, xyz: np.ndarray
) -> Geometry:
    """`units` and `xyz`, the coordinates before rounding, are [3, points] in stored order."""
    fresh = layout.fresh
    count = len(fresh.order)
    writer.double(grid.scale)
    writer.number(grid.dropped + 1)

    def locate() -> np.ndarray:
        return units.take(fresh.order, axis=1) / grid.scale

    bits = np.inf
    if count >= _MIN_RAYS:
        points = _lay_out(layout, units, xyz)
        sensor, bits = fit_sensor(points, grid)
    if bits > _DOUBTFUL_BITS:
        order = _plain_order(count)
        indices = np.empty((3, count), np.int64)
        convert(grid, units.take(fresh.order, axis=1).reshape(-1), indices.reshape(-1), False)
        plans = [plan_series(axis, _INDEX, order) for axis in indices]
        if count < _MIN_RAYS or sum(plan.bits for plan in plans) < bits * count:
            writer.number(False)
            for plan in plans:
                plan.write(writer)
            return Geometry(fresh, locate, None)
    writer.number(True)
    writer.double(*sensor[:4], *sensor.sideways, *sensor.upward)
    stream = new_residuals(hits.RESIDUALS_A_POINT * points.gaps.size, hits.CONTEXTS)
    trace = _code_rays(stream, sensor, grid, points)
    write_residuals(writer, stream)
    return Geometry(fresh, locate, trace)


def read_geometry(reader: Reader, layout: Layout) -> Geometry:
    count = len(layout.fresh.order)
    grid = Grid(reader.double(), reader.number(53) - 1)
    require(0 < grid.scale < np.inf, f"its grid's scale is {grid.scale}; expected above 0, finite")
    trace = None
    if reader.number(1):
        require(count >= _MIN_RAYS, f"it has rays for {count} points; the least is {_MIN_RAYS}")
        numbers = [reader.double() for _ in range(4 + 2 * len(Motion._fields))]
        sensor = Sensor._make([*numbers[:4], Motion(*numbers[4:12]), Motion(*numbers[12:])])
        padded = count + -count % STRANDS
        stream = read_residuals(reader, padded, hits.CONTEXTS, (1, hits.RESIDUALS_A_POINT))
        points = _lay_out(layout, np.empty((3, 0)), np.empty((3, 0)))
        trace = _code_rays(stream, sensor, grid, points)
        units = unravel(points.units.swapaxes(0, 1), count)
    else:
        order = _plain_order(count)
        indices = np.stack([read_series(reader, count, _INDEX, order) for _ in range(3)])
        units = np.empty((3, count))
        convert(grid, units.reshape(-1), indices.reshape(-1), True)
    with np.errstate(all="ignore"):  # a damaged frame may hold anything
        units /= grid.scale
    return Geometry(layout.fresh, lambda: units, trace)


def _plain_order(count: int) -> LineOrder:
    return LineOrder(lambda: Neighbours(*np.tile(np.arange(count, dtype=np.int32), (2, 1))))


def _code_rays(stream: Residuals, sensor: Sensor, grid: Grid, points: Points) -> Trace:
    trace = rays.new_trace(len(points.gaps))
    rays.code_rays(stream, sensor, grid, points, trace)
    return trace


def _lay_out(layout: Layout, units: np.ndarray, xyz: np.ndarray) -> Points:
    """The FRESH points as strands. The decoder passes empty arrays."""
    steps = -(-len(layout.fresh.order) // STRANDS)
    points = Points(
        (np.empty if xyz.size else np.zeros)((steps, 3, STRANDS)),
        np.empty((steps if xyz.size else 0, 3, STRANDS)),
        np.empty((steps, STRANDS)),
        np.empty((steps, STRANDS)),
    )
    _fill(layout.fresh, layout.firings(), units, xyz, points)
    return points


@kernel
def _fill(
    fresh: Scan, firings: np.ndarray, units: np.ndarray, xyz: np.ndarray, points: Points
) -> None:
    steps, final = len(points.gaps), len(fresh.order) - 1
    for t in range(steps):
        for strand in range(STRANDS):
            place = min(strand * steps + t, final)
            i, before = np.uint64(fresh.order[np.uint64(place)]), fresh.order[place - 1]
            points.slots[t, strand] = strand * rays.JITTER_SLOTS + (
                firings[i] & (rays.JITTER_SLOTS - 1)
            )
            points.gaps[t, strand] = firings[i] - firings[np.uint64(before)] if t else -1
            if xyz.size:
                for axis in range(3):
                    points.units[t, axis, strand] = units[axis, i]
                    points.source[t, axis, strand] = xyz[axis, i]
    for start in fresh.starts:
        if start <= final:
            points.gaps[start % steps, start // steps] = -1

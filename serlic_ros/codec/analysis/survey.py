"""The encoder's first look at a cloud: its grid, its scan lines and the kind of each point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from serlic_ros.codec.analysis.grid_choice import choose_grid, quantise
from serlic_ros.codec.analysis.line_finder import LINE_FIELDS, find_lines
from serlic_ros.codec.analysis.precision import choose_precision
from serlic_ros.codec.analysis.shuffle import unshuffle
from serlic_ros.codec.frame.columns import Column, turn_axes
from serlic_ros.codec.geometry.grid import Grid
from serlic_ros.codec.geometry.polar import to_polar
from serlic_ros.codec.order.lines import MAX_LINES, VERBATIM, arrange, classify
from serlic_ros.codec.order.point_order import PointOrder

_SAMPLE = 256


@dataclass(frozen=True)
class Survey:
    precision: float
    point_order: PointOrder
    is_turned: bool  # see `turn_axes`
    axes: list[Column]  # turned; none if the cloud has no coordinates
    grid: Grid
    xyz: np.ndarray  # float64 [3, points], in stored order
    units: np.ndarray  # the same on the grid
    held: np.ndarray  # bool [points]: not VERBATIM


def survey(
    point_bytes: np.ndarray,
    axes: list[Column],
    others: list[Column],
    width: int,
    precision: float | None,
) -> Survey:
    if not axes:
        return _without_axes(len(point_bytes), width, precision or 0.0)
    xyz = np.empty((3, len(point_bytes)))
    with np.errstate(invalid="ignore"):  # signalling NaNs
        is_turned = _is_camera(point_bytes, axes)
        for row, axis in zip(xyz, turn_axes(axes, is_turned), strict=True):
            row[:] = axis.view(point_bytes)
        if precision is None:
            precision = choose_precision(xyz) if axes[0].dtype.kind == "f" else 0.0
        grid = choose_grid(xyz, axes[0].dtype, precision)
    units, held = quantise(xyz, axes[0].dtype, grid, precision)
    polar = to_polar(xyz)
    rings = [column.read(point_bytes) for column in others if column.name.lower() in LINE_FIELDS]
    lines = find_lines(polar, held, width, rings)
    scan = arrange(lines)
    moves = unshuffle(scan, polar.azimuth, held)
    point_order = PointOrder(lines, scan, moves, classify(scan, xyz, held))
    return Survey(
        precision, point_order, is_turned, turn_axes(axes, is_turned), grid, xyz, units, held
    )


def _without_axes(count: int, width: int, precision: float) -> Survey:
    lines = np.arange(count, dtype=np.int32) // np.int32(width) % np.int32(MAX_LINES)
    order = PointOrder(lines, arrange(lines), None, np.full(count, VERBATIM, np.uint8))
    nothing = np.empty((3, 0))
    return Survey(
        precision, order, False, [], Grid(1.0, -1), nothing, nothing, np.zeros(count, bool)
    )


def round_points(point_bytes: np.ndarray, found: Survey) -> np.ndarray:
    """The points as they will be decoded."""
    if not found.precision or not found.axes:
        return point_bytes
    result = point_bytes.copy()
    with np.errstate(over="ignore"):  # where the grid holds no value
        xyz = found.units / found.grid.scale
    changed: np.ndarray | bool = True
    if not found.held.all():
        is_origin = (found.xyz[0] == 0) & (found.xyz[1] == 0) & (found.xyz[2] == 0)
        changed = found.held | is_origin  # on whole units that clears the sign of a -0.0
    for values, axis in zip(xyz, found.axes, strict=True):
        np.copyto(axis.view(result), values, "unsafe", changed)
    return result


def _is_camera(point_bytes: np.ndarray, axes: list[Column]) -> bool:
    sample = point_bytes[:: max(1, len(point_bytes) // _SAMPLE) | 1]
    x, y, z = (np.abs(axis.view(sample).astype(float)) for axis in axes)
    return bool((z > y).sum() > 20 * (z < y).sum() and (z > x).sum() > 2 * (z < x).sum())

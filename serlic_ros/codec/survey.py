"""The encoder's first look at a cloud: its grid, its scan lines and the kind of each point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from serlic_ros.codec.columns import Column
from serlic_ros.codec.grid import Grid, choose_grid, quantise
from serlic_ros.codec.layout import Layout
from serlic_ros.codec.line_finder import LINE_FIELDS, find_lines
from serlic_ros.codec.polar import to_polar
from serlic_ros.codec.precision import choose_precision
from serlic_ros.codec.scan import MAX_LINES, VERBATIM, arrange, classify
from serlic_ros.codec.straighten import straighten

_SAMPLE = 256


@dataclass(frozen=True)
class Survey:
    precision: float
    layout: Layout
    is_turned: bool  # see `turn_axes`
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
    moves = straighten(scan, polar.azimuth, held)
    layout = Layout(lines, scan, moves, classify(scan, xyz, held))
    return Survey(precision, layout, is_turned, grid, xyz, units, held)


def layout_of_rows(count: int, width: int) -> Layout:
    """For a cloud without coordinates."""
    lines = np.arange(count, dtype=np.int32) // np.int32(width) % np.int32(MAX_LINES)
    return Layout(lines, arrange(lines), None, np.full(count, VERBATIM, np.uint8))


def rounded(point_bytes: np.ndarray, axes: list[Column], found: Survey) -> np.ndarray:
    """The points as they will be decoded."""
    if found.precision == 0:
        return point_bytes
    result = point_bytes.copy()
    with np.errstate(over="ignore"):  # where the grid holds no value
        xyz = found.units / found.grid.scale
    changed: np.ndarray | bool = True
    if not found.held.all():
        is_origin = (found.xyz[0] == 0) & (found.xyz[1] == 0) & (found.xyz[2] == 0)
        changed = found.held | is_origin  # on whole units that clears the sign of a -0.0
    for values, axis in zip(xyz, turn_axes(axes, found.is_turned), strict=True):
        np.copyto(axis.view(result), values, "unsafe", changed)
    return result


def turn_axes(axes: list[Column], is_turned: bool) -> list[Column]:
    """Puts the upright axis last. In a camera's optical frame that is y, and z looks ahead."""
    x, y, z = axes
    return [z, x, y] if is_turned else axes


def _is_camera(point_bytes: np.ndarray, axes: list[Column]) -> bool:
    sample = point_bytes[:: max(1, len(point_bytes) // _SAMPLE) | 1]
    x, y, z = (np.abs(axis.view(sample).astype(float)) for axis in axes)
    return bool((z > y).sum() > 20 * (z < y).sum() and (z > x).sum() > 2 * (z < x).sum())

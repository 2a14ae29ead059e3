"""The encoder's first look at a cloud: its grid, its scan lines and the kind of each point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from serlic_ros.codec.analysis.grid_choice import choose_grid, quantise
from serlic_ros.codec.analysis.line_finder import LINE_FIELDS, find_lines
from serlic_ros.codec.analysis.precision import choose_precision
from serlic_ros.codec.analysis.shuffle import unshuffle
from serlic_ros.codec.common.exact_math import atan2
from serlic_ros.codec.frame.columns import Column, turn_axes
from serlic_ros.codec.geometry.grid import Grid
from serlic_ros.codec.geometry.polar import Polar
from serlic_ros.codec.order.lines import MAX_LINES, REPEAT, UNIQUE, VERBATIM, Scan, arrange
from serlic_ros.codec.order.point_order import PointOrder
from serlic_ros.intrinsics import element
from serlic_ros.jit import kernel

_SAMPLE = 256


@dataclass(frozen=True)
class Survey:
    precision: float
    point_order: PointOrder
    is_turned: bool  # see `turn_axes`
    axes: list[Column]  # turned; none if the cloud has no coordinates
    grid: Grid
    xyz: np.ndarray  # float64 [3, points], in stored order
    point_bytes: np.ndarray  # as they will be decoded


def survey(
    point_bytes: np.ndarray,
    axes: list[Column],
    others: list[Column],
    width: int,
    precision: float | None,
) -> Survey:
    if not axes:
        return _without_axes(point_bytes, width, precision or 0.0)
    xyz = np.empty((3, len(point_bytes)))
    with np.errstate(invalid="ignore"):  # signalling NaNs
        is_turned = _is_camera(point_bytes, axes)
        axes = turn_axes(axes, is_turned)
        for row, axis in zip(xyz, axes, strict=True):
            row[:] = axis.view(point_bytes)
        if precision is None:
            precision = choose_precision(xyz) if axes[0].dtype.kind == "f" else 0.0
        grid = choose_grid(xyz, axes[0].dtype, precision)
    rounded, held = quantise(xyz, axes, grid, precision, point_bytes)
    polar = Polar(*np.empty(xyz.shape, np.float32))
    _to_rough_polar(xyz, polar)
    rings = [column.read(point_bytes) for column in others if column.name.lower() in LINE_FIELDS]
    lines = find_lines(polar, held, width, rings)
    scan = arrange(lines)
    moves = unshuffle(scan, polar.azimuth, held)
    kinds = np.empty(len(held), np.uint8)
    _classify(scan, xyz.view(np.int64), held, kinds)
    point_order = PointOrder(lines, scan, moves, kinds)
    return Survey(precision, point_order, is_turned, axes, grid, xyz, rounded)


def _without_axes(point_bytes: np.ndarray, width: int, precision: float) -> Survey:
    count = len(point_bytes)
    lines = np.arange(count, dtype=np.int32) // np.int32(width) % np.int32(MAX_LINES)
    order = PointOrder(lines, arrange(lines), None, np.full(count, VERBATIM, np.uint8))
    return Survey(precision, order, False, [], Grid(1.0, -1), np.empty((3, 0)), point_bytes)


@kernel
def _to_rough_polar(xyz: np.ndarray, polar: Polar) -> None:
    """`to_polar` for [3, points], with its roots in float32: good enough to find lines by."""
    for i in range(xyz.shape[1]):
        x, y, z = np.float32(xyz[0, i]), np.float32(xyz[1, i]), np.float32(xyz[2, i])
        level = x * x + y * y
        polar.range[i] = np.sqrt(level + z * z)
        polar.azimuth[i] = atan2(y, x)
        polar.elevation[i] = atan2(z, np.sqrt(level))


@kernel
def _classify(scan: Scan, bits: np.ndarray, held: np.ndarray, kinds: np.ndarray) -> None:
    """The kind at each place. Coordinates are compared as bits, since -0.0 does not repeat 0.0."""
    x, y, z = bits[0], bits[1], bits[2]
    for line in range(len(scan.starts) - 1):
        last, has_last = np.uint32(0), False
        for place in range(scan.starts[line], scan.starts[line + 1]):
            i, kind = np.uint32(element(scan.order, place)), UNIQUE
            if not held[i]:
                kind = VERBATIM
            elif has_last and x[i] == x[last] and y[i] == y[last] and z[i] == z[last]:
                kind = REPEAT
            else:
                last, has_last = i, True
            kinds[np.uint64(place)] = kind


def _is_camera(point_bytes: np.ndarray, axes: list[Column]) -> bool:
    sample = point_bytes[:: max(1, len(point_bytes) // _SAMPLE) | 1]
    x, y, z = (np.abs(axis.view(sample).astype(float)) for axis in axes)
    return bool((z > y).sum() > 20 * (z < y).sum() and (z > x).sum() > 2 * (z < x).sum())

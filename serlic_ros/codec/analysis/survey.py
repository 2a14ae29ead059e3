"""The encoder's first look at a cloud: its grid, its scan lines and the kind of each point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from serlic_ros.codec.analysis.grid_choice import choose_grid, quantise
from serlic_ros.codec.analysis.hints import Choices
from serlic_ros.codec.analysis.line_finder import LINE_FIELDS, find_lines, find_rings
from serlic_ros.codec.analysis.pose_search import MIN_POSED, Stretch, find_stretches
from serlic_ros.codec.analysis.precision import choose_precision
from serlic_ros.codec.analysis.shuffle import unshuffle
from serlic_ros.codec.analysis.triples import NO_RINGS, Returns
from serlic_ros.codec.analysis.voxels import are_voxel_centres
from serlic_ros.codec.common.exact_math import atan2
from serlic_ros.codec.frame.columns import Column, turn_axes
from serlic_ros.codec.geometry.coder import MAX_PARTS, MIN_RAYS
from serlic_ros.codec.geometry.grid import Grid
from serlic_ros.codec.geometry.polar import Polar
from serlic_ros.codec.geometry.pose import to_sensor
from serlic_ros.codec.order.lines import MAX_LINES, REPEAT, UNIQUE, VERBATIM, Scan, arrange
from serlic_ros.codec.order.point_order import PointOrder
from serlic_ros.intrinsics import element
from serlic_ros.jit import inline, kernel

_SAMPLE = 256
_PLACEHOLDER_SAMPLE, _COPIES = 1024, 4


@dataclass(frozen=True)
class Survey:
    precision: float
    point_order: PointOrder
    is_turned: bool  # see `turn_axes`
    axes: list[Column]  # turned; none if the cloud has no coordinates
    grid: Grid
    xyz: np.ndarray  # float64 [3, points], in stored order
    point_bytes: np.ndarray  # as they will be decoded
    poses: dict[int, np.ndarray]  # of each part, by its first line; none if it is no scan


def survey(
    point_bytes: np.ndarray,
    axes: list[Column],
    others: list[Column],
    width: int,
    precision: float | None,
    choices: Choices | None = None,
    may_be_scan: bool = True,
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
    choices = {} if choices is None else choices
    with np.errstate(all="ignore"):
        if len(held) >= MIN_POSED and choices.get(_drop_placeholders, True):
            choices[_drop_placeholders] = _drop_placeholders(xyz, held)
        is_scan = may_be_scan and len(held) >= MIN_RAYS and not are_voxel_centres(xyz, held)
    if is_scan:
        fields = [c.read(point_bytes) for c in others if c.name.lower() in LINE_FIELDS]
        returns = Returns(xyz, held, find_rings(fields))
        stretches = find_stretches(returns, width, choices)
        lines, scan, moves, first_lines = _arrange(returns, width, stretches)
        poses = dict(zip(first_lines, (stretch.pose for stretch in stretches), strict=True))
    else:
        lines = np.zeros(len(held), np.int32)
        scan, moves, poses = arrange(lines), None, {}
    kinds = np.empty(len(held), np.uint8)
    _classify(scan, xyz.view(np.int64), held, kinds)
    point_order = PointOrder(lines, scan, moves, kinds)
    return Survey(precision, point_order, is_turned, axes, grid, xyz, rounded, poses)


def _drop_placeholders(xyz: np.ndarray, held: np.ndarray) -> bool:
    """Misses that were stored as (0, 0, 0) become copies of one point when a cloud is moved.

    Returns whether there are any.
    """
    step = len(held) // _PLACEHOLDER_SAMPLE | 1
    sample = np.sort(
        (xyz[0, ::step] + np.pi * xyz[1, ::step] + np.e * xyz[2, ::step])[held[::step]]
    )
    common = sample[_COPIES - 1 :][sample[_COPIES - 1 :] == sample[: 1 - _COPIES]]
    if len(common) and len(common := np.unique(common)) <= MAX_PARTS:
        sums = xyz[0] + np.pi * xyz[1] + np.e * xyz[2]
        for value in common:
            held &= sums != value
    return 0 < len(common) <= MAX_PARTS


def _arrange(
    returns: Returns, width: int, stretches: list[Stretch]
) -> tuple[np.ndarray, Scan, np.ndarray | None, list[int]]:
    """Lines, scan and moves as in `PointOrder`; and each stretch's first line."""
    found = [_find_scan(returns, width, each, MAX_LINES // len(stretches)) for each in stretches]
    if len(found) == 1:
        return *found[0], [0]
    lines, orders, starts, moves, first_lines = [], [], [0], None, []
    for (points, *_), (own_lines, scan, own_moves) in zip(stretches, found, strict=True):
        first_lines.append(len(starts) - 1)
        lines.append(own_lines + first_lines[-1])
        orders.append(scan.order + points.start)
        starts += (scan.starts[1:] + points.start).tolist()
        if own_moves is not None:
            moves = np.zeros(len(returns.held), np.uint8) if moves is None else moves
            moves[points.start : points.stop] = own_moves
    scan = Scan(np.concatenate(orders), np.array(starts, np.int32))
    return np.concatenate(lines), scan, moves, first_lines


def _find_scan(
    returns: Returns, width: int, stretch: Stretch, max_lines: int
) -> tuple[np.ndarray, Scan, np.ndarray | None]:
    part = slice(stretch.points.start, stretch.points.stop)
    polar, held = Polar(*np.empty((3, len(stretch.points)), np.float32)), returns.held[part]
    _to_rough_polar(returns.xyz, part.start, stretch.pose, polar)
    rings = returns.rings[part] if stretch.trusts_rings else NO_RINGS
    if 0 < len(rings) < len(returns.rings) and rings.min() == rings.max():  # its sensor has none
        rings = NO_RINGS
    lines = find_lines(polar, held, width, rings)
    scan = arrange(lines := lines % max_lines if max_lines < MAX_LINES else lines)
    return lines, scan, unshuffle(scan, polar.azimuth, held)


def _without_axes(point_bytes: np.ndarray, width: int, precision: float) -> Survey:
    count = len(point_bytes)
    lines = np.arange(count, dtype=np.int32) // np.int32(width) % np.int32(MAX_LINES)
    order = PointOrder(lines, arrange(lines), None, np.full(count, VERBATIM, np.uint8))
    return Survey(precision, order, False, [], Grid(1.0, -1), np.empty((3, 0)), point_bytes, {})


@kernel
def _to_rough_polar(xyz: np.ndarray, first: int, pose: np.ndarray, polar: Polar) -> None:
    """`to_polar` for some of [3, points], with its roots in float32: enough to find lines by."""
    x, y, z = xyz[0, first:], xyz[1, first:], xyz[2, first:]
    if len(pose):  # outside the loops, so that both vectorise
        for i in range(len(polar.range)):
            _set_rough_polar(polar, i, *to_sensor(pose, 1.0, x[i], y[i], z[i]))
    else:
        for i in range(len(polar.range)):
            _set_rough_polar(polar, i, x[i], y[i], z[i])


@inline
def _set_rough_polar(polar: Polar, i: int, forward: float, left: float, up: float) -> None:
    x, y, z = np.float32(forward), np.float32(left), np.float32(up)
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

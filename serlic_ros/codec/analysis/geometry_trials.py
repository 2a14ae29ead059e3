"""Decides whether the coordinates are coded as rays, or plainly, since the cloud is no scan."""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.analysis.hints import Choices
from serlic_ros.codec.analysis.rule_trials import Effort
from serlic_ros.codec.analysis.sensor_fit import fit_sensor
from serlic_ros.codec.analysis.series_trials import plan_series
from serlic_ros.codec.analysis.survey import Survey
from serlic_ros.codec.fields.series import SeriesPlan
from serlic_ros.codec.geometry.coder import INDEX, MIN_RAYS, GeometryPlan, Part, plain_order
from serlic_ros.codec.geometry.grid import Grid, convert
from serlic_ros.codec.geometry.table import lay_out

_DOUBTFUL_BITS = 20.0  # a point; where rays need more, the plain way is tried too


def plan_geometry(found: Survey, choices: Choices) -> GeometryPlan | None:
    if not found.axes:
        return None
    grid, unique, poses = found.grid, found.point_order.unique, found.poses or {0: np.empty(0)}
    if np.diff(unique.starts[[*poses, -1]]).min() < MIN_RAYS:
        poses = {0: poses[0]}
    tables = zip(poses.items(), lay_out(found.point_order, list(poses), found.xyz), strict=True)
    parts = [Part(line, *table, pose) for (line, pose), table in tables]
    count, fits = len(unique.order), []
    has_rays = bool(found.poses) and count >= MIN_RAYS
    for number, end in enumerate([*poses, len(unique.starts) - 1][1:] * has_rays):
        starts = unique.starts[parts[number].first_line : end + 1]
        fits.append(fit_sensor(parts[number], number, starts - starts[0], grid, choices))
    bits = sum(fit.bits * fit.part.size for fit in fits) if fits else np.inf
    if bits > _DOUBTFUL_BITS * count:
        xyz = np.concatenate([part.table[: part.size, :3] for part in parts]).T
        series = _plan_axes(xyz, grid, unique.order, Effort(is_thorough=not fits))
        if sum(plan.bits for plan in series) < bits:
            return GeometryPlan(grid, [], series)
    return GeometryPlan(grid, [(fit.part, fit.sensor) for fit in fits], [])


def is_better_as_stored(
    found: Survey, plan: GeometryPlan, line_bits: float, ray_bits: float
) -> bool:
    """Whether the lines did harm, judged by what they and the rays really took.

    No sample shows that for a map of many scans, each from a pose of its own.
    """
    unique = found.point_order.unique.order
    bits = line_bits + (ray_bits if plan.parts else sum(axis.bits for axis in plan.series))
    if not found.poses or len(unique) < MIN_RAYS or bits < _DOUBTFUL_BITS * len(unique):
        return False
    points = np.sort(unique)
    series = _plan_axes(found.xyz.take(points, axis=1), found.grid, points, Effort())
    return sum(axis.bits for axis in series) < bits


def _plan_axes(xyz: np.ndarray, grid: Grid, points: np.ndarray, effort: Effort) -> list[SeriesPlan]:
    order, indices = plain_order(points), np.empty(xyz.shape, np.int64)
    convert(grid, (xyz * grid.scale).ravel(), indices.reshape(-1), False)
    return [plan_series(axis, INDEX, order, effort) for axis in indices]

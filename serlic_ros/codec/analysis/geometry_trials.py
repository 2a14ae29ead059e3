"""Decides whether the coordinates are coded as rays, or plainly, since the cloud is no scan."""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.analysis.hints import Choices
from serlic_ros.codec.analysis.sensor_fit import fit_sensor
from serlic_ros.codec.analysis.series_trials import plan_series
from serlic_ros.codec.analysis.survey import Survey
from serlic_ros.codec.geometry.coder import INDEX, MIN_RAYS, GeometryPlan, lay_out, plain_order
from serlic_ros.codec.geometry.grid import convert

_DOUBTFUL_BITS = 20.0  # a point; where rays need more, the plain way is tried too


def plan_geometry(found: Survey, choices: Choices) -> GeometryPlan | None:
    if not found.axes:
        return None
    points, grid = lay_out(found.point_order, found.xyz), found.grid
    count = len(found.point_order.unique.order)
    sensor, bits = fit_sensor(points, grid, choices) if count >= MIN_RAYS else (None, np.inf)
    if bits > _DOUBTFUL_BITS:
        order, indices = plain_order(found.point_order.unique.order), np.empty((3, count), np.int64)
        convert(grid, (points[:count, :3].T * grid.scale).ravel(), indices.reshape(-1), False)
        series = [plan_series(axis, INDEX, order) for axis in indices]
        if not sensor or sum(plan.bits for plan in series) < bits * count:
            return GeometryPlan(grid, points, None, series)
    return GeometryPlan(grid, points, sensor, [])

"""Decides whether the coordinates are coded as rays, or plainly, since the cloud is no scan."""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.analysis.sensor_fit import fit_sensor
from serlic_ros.codec.analysis.series_trials import plan_series
from serlic_ros.codec.analysis.survey import Survey
from serlic_ros.codec.geometry.coder import INDEX, MIN_RAYS, GeometryPlan, lay_out, plain_order
from serlic_ros.codec.geometry.grid import convert

_DOUBTFUL_BITS = 20.0  # a point; where rays need more, the plain way is tried too


def plan_geometry(found: Survey) -> GeometryPlan | None:
    if not found.axes:
        return None
    unique, grid, units = found.point_order.unique.order, found.grid, found.units
    count, bits, rays = len(unique), np.inf, None
    if count >= MIN_RAYS:
        points = lay_out(found.point_order, units, found.xyz)
        sensor, bits = fit_sensor(points, grid)
        rays = sensor, points
    if bits > _DOUBTFUL_BITS:
        order, indices = plain_order(count), np.empty((3, count), np.int64)
        convert(grid, units.take(unique, axis=1).reshape(-1), indices.reshape(-1), False)
        series = [plan_series(axis, INDEX, order) for axis in indices]
        if not rays or sum(plan.bits for plan in series) < bits * count:
            return GeometryPlan(grid, units, None, series)
    return GeometryPlan(grid, units, rays, [])

"""Keeps a coarser `precision` from making a frame larger.

A grid near the sensor's own step can hide that step, and a field such as `range` stays exact, so it
is nearly free only while the coordinates tell it. So a cloud gets the best of some fixed grids
that are at least as fine as was asked for. A coarser precision only adds to that choice.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from serlic_ros.cloud import Cloud
from serlic_ros.codec.analysis.hints import Choices
from serlic_ros.codec.analysis.precision import USUAL_PRECISION
from serlic_ros.codec.frame.columns import is_opaque, split_point

_GRIDS = [float(f"{digit}e{power}") for power in range(-3, 4) for digit in (1, 2, 3, 5)]
_SENSOR_STEPS = 0.01  # a finer grid than this is near the steps of most sensors
BLURRING = 0.05  # from here on a grid hides surfaces from the model, so the trials need the model
_STEEP = 1.06  # where two grids in a row cost this much more, no finer one is tried
_TIE = 1.01
_TRIAL_POINTS = 1 << 18
_SAMPLE = 512
_ALIKE = 0.999  # a correlation


SizeOn = Callable[[Cloud, float], int]  # codes a cloud on a grid


def choose_finer_grid(
    cloud: Cloud, precision: float | None, choices: Choices, size_on: SizeOn
) -> float | None:
    """The spacing to round to."""
    if not precision or precision <= USUAL_PRECISION:
        return precision
    if (name := ("finer grid", precision)) not in choices:
        choices[name] = _best_grid(cloud, precision, size_on)
    return choices[name]


def _repeats_range(cloud: Cloud) -> bool:
    point_bytes, (axes, columns) = cloud.point_bytes(), split_point(cloud)
    if not axes:
        return False
    sample = point_bytes[:: len(point_bytes) // _SAMPLE | 1]
    with np.errstate(all="ignore"):
        distance = np.linalg.norm([axis.view(sample).astype(float) for axis in axes], axis=0)
        returns = np.flatnonzero((distance > 0) & (distance < np.inf))
        fields = (column.view(sample)[returns].astype(float) for column in columns)
        return len(returns) > 2 and any(
            np.corrcoef(distance[returns], f)[0, 1] > _ALIKE for f in fields
        )


def _best_grid(cloud: Cloud, precision: float, size_on: SizeOn) -> float:
    grids = [grid for grid in reversed(_GRIDS) if grid <= precision]
    if len(grids) == 1 or is_opaque(part := _middle_part(cloud)):
        return grids[0]
    sizes, tries_all = {}, precision < _SENSOR_STEPS or _repeats_range(cloud)
    for grid in grids:
        sizes[grid] = size_on(part, grid)
        if not tries_all and min([*sizes.values()][-2:]) > _STEEP * min(sizes.values()):
            break
    # Most trials leave the model out, and so a near tie goes to the finer grid.
    least = min(sizes.values())
    return min(grid for grid, size in sizes.items() if size <= _TIE * least)


def _middle_part(cloud: Cloud) -> Cloud:
    """Whole rows, if it has several."""
    points, row = cloud.point_bytes(), cloud.width if cloud.height > 1 else 1
    rows = min(max(1, _TRIAL_POINTS // row), len(points) // row)
    data = points[(len(points) // row - rows) // 2 * row :][: rows * row].tobytes()
    height, width = (rows, row) if cloud.height > 1 else (1, rows)
    return replace(cloud, height=height, width=width, row_step=width * cloud.point_step, data=data)

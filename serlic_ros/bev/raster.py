"""Points to the six channels."""

import numpy as np

from serlic_ros.bev.grid import DENSITY, REFLECTIVITY, STD_Z, VELOCITY, Z_MAX, Z_MIN, GridSpec
from serlic_ros.jit import kernel

FULL_CELL = 1000  # points at which the density, a logarithm, reaches 1
_FEWEST_MOVED = 3  # fewer points in a cell are taken for leaves or noise
_COUNT, _HIGHEST, _DEEPEST, _SUM, _SQUARES, _SHADE = range(6)


def rasterise(
    points: np.ndarray,
    spec: GridSpec,
    z_offset: float = 0.0,
    moved: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """The grid of points [n, 4]. `moved` has those that appeared, and those that vanished."""
    count, highest, deepest, total, squares, shade = _cell_sums(points, spec, z_offset)
    divisor = np.maximum(count, 1)
    grid = np.zeros(spec.shape, np.float32)
    grid[DENSITY] = density_of(count)
    grid[Z_MAX] = highest
    grid[Z_MIN] = np.where(count, 1 - deepest, 0)
    # Values from 0 to 1 cannot deviate by more than a half.
    grid[STD_Z] = 2 * np.sqrt(np.maximum(squares / divisor - (total / divisor) ** 2, 0))
    grid[REFLECTIVITY] = shade / divisor
    if moved:
        appeared, vanished = (_cell_sums(part, spec, z_offset)[_COUNT] for part in moved)
        changed = appeared + vanished
        grid[VELOCITY] = np.where(changed >= _FEWEST_MOVED, changed, 0) / (divisor + vanished)
    return np.clip(grid, 0, 1, out=grid)


def density_of(count: np.ndarray | int) -> np.ndarray:
    return np.log1p(count) / np.log1p(FULL_CELL)


def _cell_sums(points: np.ndarray, spec: GridSpec, z_offset: float) -> np.ndarray:
    (left, _), (near, _), (low, high) = spec.x_range, spec.y_range, spec.z_range
    sums = np.zeros((spec.size, spec.size, 6))
    steps = np.array([*spec.cell, high - low])
    _accumulate(points, np.array([left, near, low - z_offset]), 1 / steps, sums)
    return np.moveaxis(sums, 2, 0)


@kernel
def _accumulate(points: np.ndarray, corner: np.ndarray, gain: np.ndarray, sums: np.ndarray) -> None:
    """Add points [n, 4] to sums [row, column, 6], with heights as shares of the z range."""
    size = len(sums)
    for i in range(len(points)):
        column = (points[i, 0] - corner[0]) * gain[0]
        row = (points[i, 1] - corner[1]) * gain[1]
        z = (points[i, 2] - corner[2]) * gain[2]
        if 0 <= column < size and 0 <= row < size and 0 <= z <= 1:
            cell = sums[int(row), int(column)]
            cell[_COUNT] += 1
            cell[_HIGHEST] = max(cell[_HIGHEST], z)
            cell[_DEEPEST] = max(cell[_DEEPEST], 1 - z)
            cell[_SUM] += z
            cell[_SQUARES] += z * z
            cell[_SHADE] += points[i, 3]

"""A grid as the values of nav_msgs/OccupancyGrid."""

import numpy as np

from serlic_ros.bev.grid import DENSITY, Z_MAX
from serlic_ros.bev.raster import density_of

UNKNOWN, FREE, OCCUPIED = -1, 0, 100


def occupancy(grid: np.ndarray, obstacle_level: float) -> np.ndarray:
    """int8 [row, column]. A cell is free if it has a point or more, and none is an obstacle."""
    is_seen = grid[DENSITY] >= np.float32(density_of(1))
    cells = np.select([grid[Z_MAX] > obstacle_level, is_seen], [OCCUPIED, FREE], UNKNOWN)
    return cells.astype(np.int8)

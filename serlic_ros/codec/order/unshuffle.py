"""Sorts each line by azimuth, where a driver has shuffled points that are close in time."""

import numpy as np

from serlic_ros.codec.order.lines import Scan
from serlic_ros.jit import inline, kernel

MAX_MOVE = 63


@inline
def move_back(order: np.ndarray, place: int, move: int) -> None:
    point = order[place]
    for vacated in range(place, place - move, -1):
        order[vacated] = order[vacated - 1]
    order[place - move] = point


@kernel
def replay(scan: Scan, moves: np.ndarray) -> None:
    """Make the same moves in the decoder's scan."""
    for line in range(len(scan.starts) - 1):
        for place in range(scan.starts[line], scan.starts[line + 1]):
            move_back(scan.order, place, min(moves[place], place - scan.starts[line]))

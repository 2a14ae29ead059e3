"""Finds the moves that sort each line by azimuth, if a driver has shuffled its points."""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.common.exact_math import wrap
from serlic_ros.codec.order.lines import Scan
from serlic_ros.codec.order.unshuffle import MAX_MOVE, move_back
from serlic_ros.jit import kernel

_PROBES = 256
_FAR = 32  # places; over this many, a shuffled line still advances
_SAME = 2e-4  # radians; closer azimuths stay in their order


def unshuffle(scan: Scan, azimuths: np.ndarray, held: np.ndarray) -> np.ndarray | None:
    """Sort `scan` in place if that helps; returns how far back each point moved, uint8, or None."""
    count = len(scan.order)
    probes = np.arange(0, count - _FAR, max(1, count // _PROBES) | 1)
    probes = probes[probes + _FAR < scan.starts[np.searchsorted(scan.starts, probes, "right")]]
    points = scan.order[probes + np.array([[0], [1], [_FAR]])]
    angles = azimuths[points[:, held[points].all(axis=0)]]
    near, far = angles[1:] - angles[0]
    sense = 1.0 if 2 * np.count_nonzero(far > 0) > len(far) else -1.0
    advances = np.count_nonzero(sense * far > 0) > 0.85 * len(far)
    if not advances or np.count_nonzero(sense * near < -_SAME) < 0.1 * len(near):
        return None
    moves = np.zeros(count, np.uint8)
    _sort(scan, azimuths, held, sense, moves)
    return moves


@kernel
def _sort(
    scan: Scan, azimuths: np.ndarray, held: np.ndarray, sense: float, moves: np.ndarray
) -> None:
    order = scan.order
    for line in range(len(scan.starts) - 1):
        for place in range(scan.starts[line], scan.starts[line + 1]):
            move, limit = 0, min(place - scan.starts[line], MAX_MOVE) * held[order[place]]
            while move < limit and held[order[place - move - 1]]:
                lead = sense * wrap(azimuths[order[place - move - 1]] - azimuths[order[place]])
                if not _SAME < lead < 0.5:
                    break
                move += 1
            moves[place] = move
            move_back(order, place, move)

"""Follows each laser by its direction, in a cloud whose lasers take turns and have no numbers."""

import numpy as np

from serlic_ros.codec.common.exact_math import TURN
from serlic_ros.codec.geometry.polar import Polar
from serlic_ros.intrinsics import bits_of_single, element, single_of_bits
from serlic_ros.jit import inline, kernel

MAX_TRACKS = 512  # a power of two


@kernel
def track_lines(
    polar: Polar,
    held: np.ndarray,
    weight: float,
    reach: float,
    tracks: np.ndarray,
    lines: np.ndarray,
) -> None:
    """Give each point to the line that ends nearest to it, or to a new one if none is in reach.

    The line that followed the last one before is tried first, which mostly spares the search.
    """
    azimuths, elevations, last_used = tracks[0], tracks[1], tracks[2]
    successors, usual = tracks[3], tracks[4]  # of each track; and the distance that it is used to
    count = line = 0
    for i in range(len(lines)):
        if held[i]:
            azimuth, elevation = polar.azimuth[i], polar.elevation[i]
            before, line = line, int(element(successors, line))
            distance = _distance(azimuth, elevation, tracks, line, weight)
            if not distance < element(usual, line):
                closest = np.int32(0x7F000000)
                for track in range(count):
                    # With the track's number in its low bits, a minimum finds both, and vectorises.
                    bits = bits_of_single(_distance(azimuth, elevation, tracks, track, weight))
                    closest = min(closest, np.int32(bits & -MAX_TRACKS | track))
                line, distance = int(closest) & (MAX_TRACKS - 1), single_of_bits(closest)
                if distance > reach:
                    line = count if count < MAX_TRACKS else _least_recent(last_used)
                    count, distance = max(count, line + 1), np.float32(0)
                successors[before], usual[line] = (
                    line,
                    min(1.25 * distance + 0.1 * reach, 0.5 * reach),
                )
            azimuths[line], elevations[line] = azimuth, elevation
            last_used[line] = i
        lines[i] = line


@inline
def _distance(
    azimuth: float, elevation: float, tracks: np.ndarray, track: int, weight: float
) -> np.float32:
    turn = abs(azimuth - element(tracks, track))
    turn = min(turn, np.float32(TURN) - turn) * np.float32(weight)
    return turn + abs(elevation - element(tracks, MAX_TRACKS + track))


@inline
def _least_recent(last_used: np.ndarray) -> int:
    oldest = 0
    for track in range(len(last_used)):
        oldest = track if last_used[track] < last_used[oldest] else oldest
    return oldest

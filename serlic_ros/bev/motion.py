"""Finds what moved: a point of one scan that lies where the other scan's rays passed through."""

from typing import Any, NamedTuple

import numpy as np

from serlic_ros.jit import inline, kernel

_ROWS, _COLUMNS = 192, 512  # of the image of directions; about 0.6 degrees each
_WIDEST_GAP = 6  # rows between two lasers
_MARGIN, _MARGIN_SHARE = 0.2, 1.01  # a ray must pass a point by these metres and this factor
_BODY = 3.0  # metres from the sensor that the vehicle may reach
_F = np.float32


class Sight(NamedTuple):
    points: np.ndarray  # float32 [n, 4]
    clear: np.ndarray  # float32 [row, column]: how far all rays around a direction went


def find_sight(points: np.ndarray) -> Sight:
    nearest = np.full((_ROWS, _COLUMNS), np.inf, _F)
    pixels, ranges = _look(points, np.eye(4))
    _keep_nearest(pixels, ranges, nearest.reshape(-1))
    # A ray above and a ray below must both vouch for a direction, or the road between two
    # lasers would seem to have appeared.
    above, below = np.zeros_like(nearest), np.zeros_like(nearest)
    _carry(nearest, above, False)
    _carry(nearest, below, True)
    clear = np.minimum(np.minimum(above, below), nearest)
    beside = np.minimum(np.roll(clear, 1, axis=1), np.roll(clear, -1, axis=1))
    return Sight(points, np.minimum(clear, beside))


def find_moved(before: Sight, now: Sight, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points that appeared and those that vanished, both in the coordinates of `now`.

    `pose` [4, 4] takes a point from the coordinates of `now` to those of `before`.
    """
    back = np.linalg.inv(pose)
    vanished = _seen_through(before.points, back, now.clear)
    vanished[:, :3] = vanished[:, :3] @ back[:3, :3].T + back[:3, 3]
    return _seen_through(now.points, pose, before.clear), vanished


def _seen_through(points: np.ndarray, pose: np.ndarray, clear: np.ndarray) -> np.ndarray:
    found = points[np.flatnonzero(_is_passed(*_look(points, pose), clear))]
    # The vehicle's own body moves through the world, but keeps its place relative to the sensor.
    pixels, ranges = _look(found, np.eye(4))
    return found[(ranges > _BODY) | _is_passed(pixels, ranges, clear)]


def _is_passed(pixels: np.ndarray, ranges: np.ndarray, clear: np.ndarray) -> np.ndarray:
    return clear.take(pixels) > ranges * _MARGIN_SHARE + _MARGIN


def _look(points: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's pixel in the flat image, and its range, after `pose`."""
    pixels, ranges = np.empty(len(points), np.intp), np.empty(len(points), _F)
    _project(points.reshape(-1), tuple(pose[:3].astype(_F).ravel()), pixels, ranges)
    return pixels, ranges


@kernel
def _project(flat: np.ndarray, m: tuple[Any, ...], pixels: np.ndarray, ranges: np.ndarray) -> None:
    """Flat points and a tuple for the matrix let the compiler use vector instructions."""
    for i in range(len(pixels)):
        a, b, c = flat[4 * i], flat[4 * i + 1], flat[4 * i + 2]
        x = m[0] * a + m[1] * b + m[2] * c + m[3]
        y = m[4] * a + m[5] * b + m[6] * c + m[7]
        z = m[8] * a + m[9] * b + m[10] * c + m[11]
        level = x * x + y * y
        across = _slant(y, x)
        turn = across + _F(1) if x >= 0 else _F(3) - across
        column = min(int(turn * _F(_COLUMNS / 4)), _COLUMNS - 1)
        row = min(int((_slant(z, np.sqrt(level)) + _F(1)) * _F(_ROWS / 2)), _ROWS - 1)
        pixels[i] = row * _COLUMNS + column
        ranges[i] = np.sqrt(level + z * z)


@inline
def _slant(rise: float, run: float) -> np.float32:
    """Grows from -1 to 1 with the angle, at a fraction of an arctangent's cost."""
    return rise / (abs(rise) + abs(run) + _F(1e-9))


@kernel
def _keep_nearest(pixels: np.ndarray, ranges: np.ndarray, nearest: np.ndarray) -> None:
    for i in range(len(pixels)):
        nearest[pixels[i]] = min(nearest[pixels[i]], ranges[i])


@kernel
def _carry(nearest: np.ndarray, carried: np.ndarray, upwards: bool) -> None:
    """Give each pixel the range of the closest return on one side, if the gap is small."""
    for gap in range(_WIDEST_GAP, 0, -1):
        for row in range(_ROWS - gap):
            source = nearest[row if upwards else row + gap]
            target = carried[row + gap if upwards else row]
            for column in range(_COLUMNS):
                target[column] = source[column] if source[column] < np.inf else target[column]

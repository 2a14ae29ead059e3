"""Samples triples of points that one laser fired in a row, before the lines are known."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import bits_of_single, element, set_element
from serlic_ros.jit import inline, kernel

Vector = tuple[float, float, float]

A_PROBE = 6  # triples
_REACH = 256  # stored points from one firing to the next, at most; a power of two
_SPREAD = 64  # stored points, within which a probe's triples start
_WINDOW = 2 * _REACH + _SPREAD
_SAME = 4e-8  # squared radians or metres: a second return, not the next firing


class Stand(NamedTuple):
    """Where a sensor is, and the axis that it turns about."""

    origin: Vector
    axis: Vector


AT_ORIGIN = Stand((0.0, 0.0, 0.0), (0.0, 0.0, 1.0))
NO_RINGS = np.empty(0, np.int32)


class Triples(NamedTuple):
    points: np.ndarray  # float64 [triples, 3 points, 3 axes]
    places: np.ndarray  # int64 [triples], rising: where the first point is stored


class Returns(NamedTuple):
    """A cloud's points, in stored order."""

    xyz: np.ndarray  # float64 [3, points]
    held: np.ndarray  # bool: which are returns
    rings: np.ndarray  # int32; empty if the cloud does not say

    def as_stored(self) -> Returns:
        """As if all were on one ring."""
        return self._replace(rings=np.zeros(len(self.held), np.int32))

    def triples(
        self, stretch: range, probes: int, stand: Stand = AT_ORIGIN, strictness: float = 0.0
    ) -> Triples:
        """From evenly spaced probes. Without rings, the next point is the nearest one.

        That is in space; or with a `strictness`, in direction from the `stand`, where elevation
        counts so many times more.
        """
        found = Triples(np.empty((A_PROBE * probes, 3, 3)), np.empty(A_PROBE * probes, np.int64))
        window, limits = np.empty((3, _WINDOW), np.float32), (stretch.start, stretch.stop)
        count = _sample(*self, *limits, *stand, strictness, window, *found)
        return Triples(found.points[:count], found.places[:count])


@kernel
def _sample(
    xyz: np.ndarray,
    held: np.ndarray,
    rings: np.ndarray,
    first: int,
    end: int,
    origin: Vector,
    axis: Vector,
    strictness: float,
    window: np.ndarray,
    points: np.ndarray,
    places: np.ndarray,
) -> int:
    count, probes = 0, len(places) // A_PROBE
    gap = (end - first) / probes
    for probe in range(probes):
        # The golden ratio keeps the probes off any one column of an organised cloud.
        base = first + int(gap * probe + max(gap - A_PROBE, 0.0) * 0.5 * (0.618 * probe % 1.0))
        last = min(first + int(gap * (probe + 1)), len(held) - _WINDOW)
        while base < last and not held[base]:
            base += 1
        if base < last and not len(rings):
            _fill_window(xyz, held, base, origin, axis, strictness, window)
        full = count + A_PROBE
        for start in range(base, min(base + _SPREAD, last)):
            if count == full or not held[start]:
                continue
            if len(rings):
                middle = _next_on_ring(xyz, held, rings, start)
                after = _next_on_ring(xyz, held, rings, middle)
            else:
                middle = base + _nearest(window, start - base, start - base)
                after = base + _nearest(window, start - base, middle - base)
            if start < middle < after and held[middle] and held[after]:
                for k in range(3):
                    points[count, 0, k], points[count, 1, k] = xyz[k, start], xyz[k, middle]
                    points[count, 2, k] = xyz[k, after]
                places[count] = start
                count += 1
    return count


@inline
def _next_on_ring(xyz: np.ndarray, held: np.ndarray, rings: np.ndarray, i: int) -> int:
    """Or `i` itself, after a miss."""
    for j in range(i + 1, i + _REACH + 1):
        if element(rings, j) == element(rings, i) and element(xyz, j) != element(xyz, i):
            return j if held[j] else i
    return i


@inline
def _fill_window(
    xyz: np.ndarray,
    held: np.ndarray,
    base: int,
    origin: Vector,
    axis: Vector,
    strictness: float,
    window: np.ndarray,
) -> None:
    size = xyz.shape[1]
    if not strictness:
        origin = xyz[0, base], xyz[1, base], xyz[2, base]
    ax, ay, az = np.float32(axis[0]), np.float32(axis[1]), np.float32(axis[2])
    for i in range(_WINDOW):
        x = np.float32(element(xyz, base + i) - origin[0])
        y = np.float32(element(xyz, size + base + i) - origin[1])
        z = np.float32(element(xyz, 2 * size + base + i) - origin[2])
        more = np.float32(strictness) * (x * ax + y * ay + z * az)
        scale = np.float32(1) / np.sqrt(x * x + y * y + z * z) if strictness else np.float32(1)
        scale = scale if held[np.uint64(base + i)] else np.float32(np.nan)
        set_element(window, i, (x + more * ax) * scale)
        set_element(window, _WINDOW + i, (y + more * ay) * scale)
        set_element(window, 2 * _WINDOW + i, (z + more * az) * scale)


@inline
def _nearest(window: np.ndarray, before: int, last: int) -> int:
    """The point after `last` that best goes on from `before` through `last`; or `last` itself."""
    x, y, z = window[0, last], window[1, last], window[2, last]
    on_x, on_y, on_z = x - window[0, before], y - window[1, before], z - window[2, before]
    least = none = np.int32(0x7F000000)
    for step in range(_REACH):
        dx, dy = (
            element(window, last + 1 + step) - x,
            element(window, _WINDOW + last + 1 + step) - y,
        )
        dz = element(window, 2 * _WINDOW + last + 1 + step) - z
        is_apart = dx * dx + dy * dy + dz * dz > np.float32(_SAME)
        dx, dy, dz = dx - on_x, dy - on_y, dz - on_z
        # With the step in its low bits, a minimum finds both, and vectorises.
        bits = np.int32(bits_of_single(dx * dx + dy * dy + dz * dz) & -_REACH | step)
        least = min(least, bits if is_apart else none)
    return last + 1 + (int(least) & (_REACH - 1)) if least < none else last

"""Finds a sensor's position and axis from triples of points, with no first guess.

Noise lies along a beam, so the plane through a triple holds the sensor. Seen from there, the
triple's directions are evenly spaced, and at one elevation.
"""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.analysis.triples import Stand, Vector
from serlic_ros.codec.common.exact_math import rough_log2
from serlic_ros.jit import inline, kernel

_ROUNDS, _REWEIGHTINGS = 3, 5
_FINEST = 2e-5  # radians; smaller misses count alike


def fit_stands(triples: np.ndarray) -> tuple[Stand, Stand]:
    """If float64 [triples, 3, 3] run along the lines, and if across. Both may hold NaN."""
    origin, *axes = _fit(triples, np.empty((2 * len(triples), 4)))
    return Stand(origin, axes[0]), Stand(origin, axes[1])


def misfits(triples: np.ndarray, stand: Stand) -> np.ndarray:
    """About how many bits each triple's directions cost from there."""
    bits = np.empty(len(triples))
    _find_misfits(triples, *stand, bits)
    return bits


@kernel
def _fit(triples: np.ndarray, rows: np.ndarray) -> tuple[Vector, Vector, Vector]:
    """Each row is an equation: its first three numbers, times the unknowns, equal the fourth."""
    count = len(triples)
    origin = along = across = _point(triples, count // 2, 1)
    for turn in range(_ROUNDS + 3):
        is_for_planes, is_for_axis = turn == 0, turn > _ROUNDS
        for i in range(count):
            a, b, c = _from(triples, i, origin)
            if is_for_planes:
                _set_plane(rows, i, a, b, c)
                continue
            to_a, to_b, to_c = _nearness(a), _nearness(b), _nearness(c)
            a, b, c = _times(a, to_a), _times(b, to_b), _times(c, to_c)
            onward, bend = _unit(_minus(c, a)), _minus(_minus(c, b), _minus(b, a))
            aside, lever = _cross(b, onward), to_a - 2 * to_b + to_c
            if is_for_axis:
                _set_row(rows, i, onward if turn == _ROUNDS + 1 else aside, 1.0, 0.0)
            else:
                _set_row(rows, i, aside, lever, _dot(aside, bend))
                _set_row(rows, count + i, onward, lever, _dot(onward, bend))
        is_fresh = is_for_planes or is_for_axis
        found = _solve(rows[: count if is_fresh else 2 * count], is_for_axis, is_fresh)
        if is_for_axis:
            along, across = across, found
        else:
            origin = _minus(origin, _times(found, -1.0))
    return origin, along, across


@inline
def _set_plane(rows: np.ndarray, i: int, a: Vector, b: Vector, c: Vector) -> None:
    """A nearly straight triple says little about its plane, and counts less."""
    one, two = _minus(a, b), _minus(c, b)
    normal = _cross(one, two)
    size = 1 / _nearness(normal) + 0.1 / (_nearness(one) * _nearness(two))
    _set_row(rows, i, normal, 1 / size, _dot(normal, b) / size)


@inline
def _solve(rows: np.ndarray, is_direction: bool, is_fresh: bool) -> Vector:
    """Least squares with Cauchy's weights, at the scale of the residuals' geometric mean."""
    found = (0.0, 0.0, 0.0)
    for turn in range(_REWEIGHTINGS * (1 + 2 * is_fresh)):
        logs = 0.0
        for i in range(len(rows)):
            logs += rough_log2(abs(_residual(rows, i, found)) + 1e-9)
        scale = 1.0 if is_fresh and not turn else 4.0 ** (logs / len(rows))
        xx = xy = xz = yy = yz = zz = xr = yr = zr = 0.0
        for i in range(len(rows)):
            x, y, z, right = rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 3]
            weight = 1 / (scale + (_residual(rows, i, found) ** 2 if turn or not is_fresh else 0.0))
            wx, wy, wz = weight * x, weight * y, weight * z
            xx, xy, xz, xr = xx + wx * x, xy + wx * y, xz + wx * z, xr + wx * right
            yy, yz, zz = yy + wy * y, yz + wy * z, zz + wz * z
            yr, zr = yr + wy * right, zr + wz * right
        one, two, three = (xx, xy, xz), (xy, yy, yz), (xz, yz, zz)
        adjugate = _cross(two, three), _cross(three, one), _cross(one, two)
        target = (xr, yr, zr)
        if is_direction:  # a step of inverse iteration, from the adjugate's largest column
            target = adjugate[0] if adjugate[0][0] > adjugate[1][1] else adjugate[1]
            target = adjugate[2] if adjugate[2][2] > max(adjugate[0][0], adjugate[1][1]) else target
        found = _dot(adjugate[0], target), _dot(adjugate[1], target), _dot(adjugate[2], target)
        found = _times(found, _nearness(found) if is_direction else 1 / _dot(one, adjugate[0]))
    return found


@kernel
def _find_misfits(triples: np.ndarray, origin: Vector, axis: Vector, bits: np.ndarray) -> None:
    for i in range(len(triples)):
        a, b, c = _from(triples, i, origin)
        a, b, c = _unit(a), _unit(b), _unit(c)
        one, two = _minus(b, a), _minus(c, b)
        bend, climb = _minus(two, one), abs(_dot(one, axis)) + abs(_dot(two, axis))
        # As shares of the turn itself, or any distant point would be a good origin.
        # Even spacing counts only so far, since a firing's lasers have it too.
        turn = np.sqrt(_dot(one, one) + _dot(two, two)) + _FINEST
        shares = (np.sqrt(_dot(bend, bend)) + _FINEST + turn / 32) * (climb + _FINEST) / turn**2
        bits[i] = rough_log2(shares) if shares < 4.0 else 2.0


@inline
def _residual(rows: np.ndarray, i: int, unknowns: Vector) -> float:
    return _dot((rows[i, 0], rows[i, 1], rows[i, 2]), unknowns) - rows[i, 3]


@inline
def _set_row(rows: np.ndarray, i: int, left: Vector, factor: float, right: float) -> None:
    rows[i, 0], rows[i, 1], rows[i, 2] = _times(left, factor)
    rows[i, 3] = right


@inline
def _point(triples: np.ndarray, i: int, k: int) -> Vector:
    return triples[i, k, 0], triples[i, k, 1], triples[i, k, 2]


@inline
def _from(triples: np.ndarray, i: int, origin: Vector) -> tuple[Vector, Vector, Vector]:
    a, b, c = _point(triples, i, 0), _point(triples, i, 1), _point(triples, i, 2)
    return _minus(a, origin), _minus(b, origin), _minus(c, origin)


@inline
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def _times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def _nearness(a: Vector) -> float:
    """One over the length."""
    return 1 / np.sqrt(_dot(a, a) + 1e-300)


@inline
def _unit(a: Vector) -> Vector:
    return _times(a, _nearness(a))

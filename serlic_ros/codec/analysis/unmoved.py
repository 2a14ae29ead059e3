"""Tells a cloud that is in its sensor's frame, quickly enough to spare a driver's the search."""

from __future__ import annotations

import math

from serlic_ros.codec.analysis.locating import CLEAN, MIN_TRIPLES, NO_SCAN, PLAIN, Located, fit_both
from serlic_ros.codec.analysis.triples import AT_ORIGIN, Returns, Stand, Triples

_PROBES = 16
_EXACT = CLEAN - 1
_GAIN, _LEAST_GAIN = 1.0, 0.3  # bits of misfit that a pose must save; less where lines are rough
_NEAR, _NEAR_ABOVE, _NEAR_LEAN = 0.05, 0.3, 0.01  # metres and radians: lines are found as they are


def is_unmoved(returns: Returns, *ends: range) -> bool:
    """The `ends` may be another sensor's. They are too short to show an axis."""
    return _is_at_origin(returns, range(len(returns.held)), False) and all(
        _is_at_origin(returns, end, True) for end in ends
    )


def needs_pose(found: Located, triples: Triples) -> bool:
    without = _misfit(found, triples)
    needed = without - (_GAIN if without < PLAIN else _LEAST_GAIN)
    return not _is_near(found.stand) and found.misfit(triples) < min(NO_SCAN, needed)


def _is_at_origin(returns: Returns, points: range, is_end: bool) -> bool:
    unmoved, probes = Located(returns, AT_ORIGIN), _PROBES // 2 if is_end else _PROBES
    triples = unmoved.triples(points, probes)
    if (bits := unmoved.misfit(triples)) < _EXACT:
        return True
    if not len(returns.rings):  # points that were picked for their elevation say little of the axis
        if bits < CLEAN or (is_end and _is_centred(fit_both(returns, triples)[0])):
            return True
        triples = returns.as_stored().triples(points, probes)
    if len(triples.places) < MIN_TRIPLES:
        return is_end  # too few returns to tell
    fit = fit_both(returns, triples)[0]
    bits = _misfit(fit, triples)
    if _is_centred(fit):
        return bits < NO_SCAN and (is_end or not needs_pose(fit, triples))
    return bits < min(PLAIN, fit.bits + _GAIN) or bits < min(NO_SCAN, fit.bits - _GAIN)


def _misfit(found: Located, triples: Triples) -> float:
    """With no pose. Beams that start a little above or below the origin need none."""
    height = found.stand.origin[2] if abs(found.stand.origin[2]) < _NEAR_ABOVE else 0.0
    return found._replace(stand=AT_ORIGIN._replace(origin=(0.0, 0.0, height))).misfit(triples)


def _is_centred(found: Located) -> bool:
    return found.bits < math.inf and math.hypot(*found.stand.origin) < _NEAR_ABOVE


def _is_near(stand: Stand) -> bool:
    (x, y, z), (lean_x, lean_y, _) = stand
    is_upright = math.hypot(lean_x, lean_y) < _NEAR_LEAN
    return is_upright and math.hypot(x, y) < _NEAR and abs(z) < _NEAR_ABOVE

"""Finds where the sensor stood in a cloud that has been moved, or each sensor in a merged one.

The poses are good enough to find lines by; `cone_fit.py` sharpens them once the lines are known.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.analysis.cone_fit import make_pose
from serlic_ros.codec.analysis.hints import Choices
from serlic_ros.codec.analysis.locating import (
    CLEAN,
    NO_SCAN,
    PLAIN,
    Located,
    locate,
)
from serlic_ros.codec.analysis.seams import are_apart, find_seams
from serlic_ros.codec.analysis.triples import Returns
from serlic_ros.codec.analysis.unmoved import is_unmoved, needs_pose
from serlic_ros.codec.geometry.pose import NO_POSE

MIN_POSED = 2048  # points

_PROBES, _FEW_PROBES = 48, 16
_SPLIT_GAIN = 2.0  # bits of misfit that a further pose must save
_WINDOWS = 16


class Stretch(NamedTuple):
    """Stored points that one sensor has seen."""

    points: range
    pose: np.ndarray = NO_POSE
    trusts_rings: bool = True


def find_stretches(returns: Returns, width: int, choices: Choices) -> list[Stretch]:
    """A stream's later frames look for a pose, or for several, only if its first one had them."""
    stretches, before = [Stretch(range(len(returns.held)))], choices.get(Stretch)
    if len(returns.held) >= MIN_POSED and not (before and _is_plain(before, returns)):
        with np.errstate(all="ignore"):
            stretches = _search(returns, width, may_split=not before or len(before) > 1)
    choices[Stretch] = stretches
    return stretches


def _is_plain(stretches: list[Stretch], returns: Returns) -> bool:
    first, *others = stretches
    return not others and not len(first.pose) and (first.trusts_rings or not len(returns.rings))


def _search(returns: Returns, width: int, may_split: bool) -> list[Stretch]:
    whole = range(count := len(returns.held))
    windows = [range(count * k // _WINDOWS, count * (k + 1) // _WINDOWS) for k in range(_WINDOWS)]
    if is_unmoved(returns, windows[0], windows[-1]):
        return [Stretch(whole)]
    found = locate(returns, whole, _PROBES)
    if may_split and any(_has_own_sensor(returns, one, found) for one in windows[:: _WINDOWS // 3]):
        each = [locate(returns, window, _FEW_PROBES) for window in windows]
        seams = find_seams(returns, [found, *(one for one in each if one.bits < NO_SCAN)])
        if 1 < width < count:
            seams = sorted({(seam + width // 8) // width * width for seam in seams} - {0, count})
        if seams:
            parts = [range(*pair) for pair in pairwise([0, *seams, count])]
            return [_stretch(part, locate(returns, part, _PROBES)) for part in parts]
    return [_stretch(whole, found)]


def _has_own_sensor(returns: Returns, points: range, usual: Located) -> bool:
    if (bits := usual.misfit(usual.triples(points, _FEW_PROBES))) < CLEAN:
        return False
    own = locate(returns, points, _FEW_PROBES)
    return own.bits < min(bits - _SPLIT_GAIN, PLAIN) and are_apart(usual, own)


def _stretch(points: range, found: Located) -> Stretch:
    returns, trusts_rings = found.returns, len(found.returns.rings) > 0
    if not needs_pose(found, found.triples(points, _PROBES)):
        return Stretch(points, NO_POSE, trusts_rings)
    origin, axis = map(np.array, found.stand)
    # Lines are numbered from the top, and a narrow view should not straddle the azimuth's wrap.
    axis *= np.sign(axis[np.abs(axis).argmax()])
    sample = slice(points.start, points.stop, len(points) // 256 | 1)
    beams = returns.xyz[:, sample][:, returns.held[sample]] - origin[:, None]
    view = (beams / np.sqrt((beams * beams).sum(axis=0))).mean(axis=1)
    is_narrow = view @ view - (view @ axis) ** 2 > 0.25
    forward = view if is_narrow else np.eye(3)[int(abs(axis[0]) > 0.8)]
    return Stretch(points, make_pose(origin, axis, forward), trusts_rings)

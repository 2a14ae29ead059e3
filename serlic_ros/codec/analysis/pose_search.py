"""Finds where the sensor stood in a cloud that has been moved, or each sensor in a merged one.

The poses are good enough to find lines by; `cone_fit.py` sharpens them once the lines are known.
"""

from __future__ import annotations

from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.analysis.cone_fit import make_pose
from serlic_ros.codec.analysis.hints import Choices
from serlic_ros.codec.analysis.pose_fit import fit_stands, misfits
from serlic_ros.codec.analysis.seams import find_seams
from serlic_ros.codec.analysis.triples import AT_ORIGIN, Returns, Stand, Triples
from serlic_ros.codec.geometry.pose import NO_POSE

MIN_POSED = 2048  # points

_PROBES, _FEW_PROBES, _MIN_TRIPLES = 48, 16, 24
_STRICTNESS = 4.0, 16.0
# Mean misfits, in bits: of exact beams, of smooth lines, and of points that are no scan.
_CLEAN, _PLAIN, _NO_SCAN = -11.0, -8.0, -5.0
_GAIN, _SPLIT_GAIN = 1.0, 2.5  # what a pose must save, and a further one
_WINDOWS = 12
_NEAR, _NEAR_ABOVE, _NEAR_LEAN = 0.05, 0.3, 0.01  # metres and radians: lines are found as they are


class Stretch(NamedTuple):
    """Stored points that one sensor has seen."""

    points: range
    pose: np.ndarray


class _Fit(NamedTuple):
    stand: Stand
    bits: float  # the mean misfit


def find_stretches(returns: Returns, width: int, choices: Choices) -> list[Stretch]:
    """A stream's later frames look for a pose, or for several, only if its first one had them."""
    whole, before = range(len(returns.held)), choices.get(Stretch)
    stretches = [Stretch(whole, NO_POSE)]
    if len(whole) >= MIN_POSED and before != (1, False):
        with np.errstate(all="ignore"):
            stretches = _search(returns, width, may_split=not before or before[0] > 1)
    choices[Stretch] = len(stretches), len(stretches[0].pose) > 0
    return stretches


def _search(returns: Returns, width: int, may_split: bool) -> list[Stretch]:
    whole = range(len(returns.held))
    triples = returns.triples(whole, _FEW_PROBES, AT_ORIGIN, _STRICTNESS[-1])
    bits = misfits(triples.points, AT_ORIGIN)
    if len(bits) < _MIN_TRIPLES:
        return [Stretch(whole, NO_POSE)]
    end = len(bits) // 8
    if max(bits.mean(), bits[:end].mean(), bits[-end:].mean()) < _CLEAN:
        return [Stretch(whole, NO_POSE)]
    fit = _locate(returns, whole, _PROBES)
    if may_split and _differs_at_an_end(returns, fit.stand):
        limits = np.linspace(0, len(whole), _WINDOWS + 1).astype(int).tolist()
        fits = [_locate(returns, range(*window), _FEW_PROBES) for window in pairwise(limits)]
        seams = find_seams(
            returns,
            [fit.stand for fit in fits if fit.bits < _NO_SCAN],
            lambda points: _locate(returns, points, _PROBES).stand,
        )
        if 1 < width < len(whole):
            seams = sorted(
                {(seam + width // 8) // width * width for seam in seams} - {0, len(whole)}
            )
        if seams:
            parts = [range(*pair) for pair in pairwise([0, *seams, len(whole)])]
            return [_stretch(returns, part, _locate(returns, part, _PROBES)) for part in parts]
    return [_stretch(returns, whole, fit)]


def _locate(returns: Returns, points: range, probes: int) -> _Fit:
    if len(returns.rings):
        return _fit_both(returns.triples(points, probes))[0]
    # First triples, in stored order or nearest in space, may run across the lines.
    as_stored = returns._replace(rings=np.zeros(len(returns.held), np.int32))
    along, across = _fit_both(as_stored.triples(points, probes))
    if along.bits < _PLAIN:
        return along
    fits = [across, *_fit_both(returns.triples(points, probes))]
    for strictness in _STRICTNESS:
        again = [_fit_both(returns.triples(points, probes, f.stand, strictness))[0] for f in fits]
        fits = [min(again, key=attrgetter("bits"))]
    return min(along, *fits, key=attrgetter("bits"))


def _fit_both(triples: Triples) -> list[_Fit]:
    """As `fit_stands` does."""
    if len(triples.places) < _MIN_TRIPLES:
        return [_Fit(AT_ORIGIN, np.inf)] * 2
    return [_Fit(stand, _mean_misfit(triples, stand)) for stand in fit_stands(triples.points)]


def _mean_misfit(triples: Triples, stand: Stand) -> float:
    return float(misfits(triples.points, stand).sum() / max(len(triples.places), _MIN_TRIPLES))


def _bits_from(returns: Returns, points: range, probes: int, stand: Stand) -> float:
    return _mean_misfit(returns.triples(points, probes, stand, _STRICTNESS[-1]), stand)


def _differs_at_an_end(returns: Returns, stand: Stand) -> bool:
    count = len(returns.held)
    for end in (range(count // 8), range(count - count // 8, count)):
        bits = _bits_from(returns, end, _FEW_PROBES, stand)
        if bits > _CLEAN and _locate(returns, end, _FEW_PROBES).bits < min(
            bits - _SPLIT_GAIN, _NO_SCAN
        ):
            return True
    return False


def _stretch(returns: Returns, points: range, fit: _Fit) -> Stretch:
    origin, axis = map(np.array, fit.stand)
    is_near = np.hypot(*origin[:2]) < _NEAR and abs(origin[2]) < _NEAR_ABOVE
    if (is_near and np.hypot(*axis[:2]) < _NEAR_LEAN) or not fit.bits < min(
        _NO_SCAN, _bits_from(returns, points, _PROBES, AT_ORIGIN) - _GAIN
    ):
        return Stretch(points, NO_POSE)
    # Lines are numbered from the top, and a narrow view should not straddle the azimuth's wrap.
    axis *= np.sign(axis[np.abs(axis).argmax()])
    sample = slice(points.start, points.stop, len(points) // 256 | 1)
    beams = returns.xyz[:, sample][:, returns.held[sample]] - origin[:, None]
    view = (beams / np.sqrt((beams * beams).sum(axis=0))).mean(axis=1)
    is_narrow = view @ view - (view @ axis) ** 2 > 0.25
    forward = view if is_narrow else np.eye(3)[int(abs(axis[0]) > 0.8)]
    return Stretch(points, make_pose(origin, axis, forward))

"""Locates the one sensor behind some stored points, whether or not they have rings."""

from __future__ import annotations

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.analysis.pose_fit import fit_stands, misfits
from serlic_ros.codec.analysis.triples import AT_ORIGIN, NO_RINGS, Returns, Stand, Triples

# Mean misfits, in bits: of exact beams, of smooth lines, and of points that are no scan.
CLEAN, PLAIN, NO_SCAN = -10.0, -7.0, -4.5
MIN_TRIPLES = 24
STRICT = 16.0
_LOOSE = 4.0
_CLEARLY = 2.0  # bits
_ROUNDS, _PROGRESS = 4, 0.5  # another round follows one that saved this many bits

_bits_of = attrgetter("bits")


class Located(NamedTuple):
    returns: Returns  # without rings, if those are not the sensor's lines
    stand: Stand
    bits: float = np.inf  # the mean misfit

    def triples(self, points: range, probes: int, strictness: float = STRICT) -> Triples:
        return self.returns.triples(points, probes, self.stand, strictness)

    def misfit(self, triples: Triples) -> float:
        return float(
            misfits(triples.points, self.stand).sum() / max(len(triples.places), MIN_TRIPLES)
        )


def locate(returns: Returns, points: range, probes: int) -> Located:
    if not len(returns.rings):
        return _without_rings(returns, points, probes)
    found = fit_both(returns, returns.triples(points, probes))[0]
    if found.bits > NO_SCAN:
        other = _without_rings(returns._replace(rings=NO_RINGS), points, probes)
        return other if other.bits < PLAIN else found
    return found


def _without_rings(returns: Returns, points: range, probes: int) -> Located:
    """First triples, in stored order or nearest in space, may run across the lines.

    Each fit then finds better triples for the next.
    """
    best, across = fit_both(returns, returns.as_stored().triples(points, probes))
    if best.bits < PLAIN:  # these may still be the firings of a narrow sector
        other = fit_both(returns, across.triples(points, probes))[0]
        return other if other.bits < best.bits - _CLEARLY else best
    starts = [across, *fit_both(returns, returns.triples(points, probes))]
    fits = [fit_both(returns, start.triples(points, probes, _LOOSE))[0] for start in starts]
    first, *others = sorted(fits, key=_bits_of)
    for fit in (first, *(other for other in others if other.bits < NO_SCAN)):
        last = fit
        for _ in range(_ROUNDS):
            before, last = last, fit_both(returns, last.triples(points, probes))[0]
            best = min(best, before, last, key=_bits_of)
            if not CLEAN < last.bits < before.bits - _PROGRESS:
                break
        if best.bits < PLAIN:
            break
    return best


def fit_both(returns: Returns, triples: Triples) -> list[Located]:
    """As `fit_stands` does."""
    if len(triples.places) < MIN_TRIPLES:
        return [Located(returns, AT_ORIGIN)] * 2
    found = [Located(returns, stand) for stand in fit_stands(triples.points)]
    return [each._replace(bits=each.misfit(triples)) for each in found]

"""Turns a sweep into one that another sensor might have made, so that a model learns no scene."""

import numpy as np

from serlic_ros.codec.common.dictionary import build_dictionary
from serlic_ros.codec.order.lines import Scan
from serlic_ros.training.examples import Sweep


def vary(sweep: Sweep, random: np.random.Generator) -> Sweep:
    """Reverse, thin, turn and scale the points, and bend the scale of their reflectance."""
    lengths = np.diff(sweep.scan.starts)
    lines = np.repeat(np.arange(len(lengths)), lengths)
    places = np.arange(len(lines))
    if random.random() < 0.2:
        places = places[::2]
    if random.random() < 0.15 and len(lengths) >= 32:
        places, lines = places[lines[places] % 2 == 0], lines // 2
    if random.random() < 0.5:
        places = places[::-1]
    lines = (lines if random.random() < 0.5 else lines.max() - lines)[places]
    places = places[np.argsort(lines, kind="stable")]
    starts = np.concatenate([[0], np.cumsum(np.bincount(lines))]).astype(np.int32)

    angle, scale = random.uniform(0, 2 * np.pi), 2 ** random.normal(0, 0.4)
    cos, sin = np.cos(angle), np.sin(angle)
    xyz = scale * np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ sweep.xyz[:, places]

    ranks = sweep.dictionary.ranks[places]
    if random.random() < 0.4:
        ranks = (ranks ** random.uniform(0.7, 1) * 2 ** random.uniform(-1.5, 0)).astype(np.int64)
    if random.random() < 0.4:
        ranks = _roughen(ranks, np.repeat(np.arange(len(starts) - 1), np.diff(starts)), random)
    dictionary = build_dictionary(ranks, len(sweep.dictionary.keys) + 1)
    if dictionary is None or len(dictionary.keys) < 2:
        return sweep
    return Sweep(Scan(places.astype(np.int32), starts), xyz, dictionary, ranks.dtype)


def _roughen(ranks: np.ndarray, lines: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """As from lasers that are badly matched, noisy, and change their power from shot to shot."""
    places = np.arange(len(ranks))
    knots = places[:: random.integers(20, 100)]
    swing = np.interp(places, knots, random.normal(0, random.uniform(0, 0.2), len(knots)))
    gains = random.normal(1, random.uniform(0, 0.15), lines[-1] + 1)[lines]
    gains += swing * (places % 2 * 2 - 1) + random.uniform(0, 0.08) * random.standard_t(
        3, len(ranks)
    )
    floor = np.quantile(ranks, random.uniform(0, 0.15))
    return np.rint(ranks * gains - floor).clip(0, ranks.max()).astype(np.int64)

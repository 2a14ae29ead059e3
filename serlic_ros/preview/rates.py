"""Running estimates of how often something holds for nodes of some kind.

A rate is an int32: 16 times a probability out of 4096, plus how many nodes it has seen, up to 15.
"""

import numpy as np

from serlic_ros.intrinsics import element, set_element
from serlic_ros.jit import inline

UNKNOWN = 16 * 2560
_GAINS = np.array([110, 78, 60, 50, 44, 39, 35, 32, 29, 27, 25, 23, 22, 21, 20, 19], np.int16)


@inline
def observe(rates: np.ndarray, kind: int, holds: int) -> None:
    rate = element(rates, kind)
    chance, seen = rate >> 4, rate & 15
    chance += (4095 * holds - chance) * element(_GAINS, seen) >> 8
    set_element(rates, kind, 16 * chance + min(seen + 1, 15))


@inline
def two_rates(rates: np.ndarray, kind: int, other: int) -> int:
    """Four bits of each."""
    return element(rates, kind) >> 12 | element(rates, other) >> 12 << 4


@inline
def two_counts(rates: np.ndarray, kind: int, other: int) -> int:
    return element(rates, kind) & 15 | (element(rates, other) & 15) << 4

"""Predicts a second reflectance, which is the first times a slowly changing factor.

A sensor's calibrated reflectivity also grows with the square of the range.
"""

import numpy as np

from serlic_ros.codec.common.exact_math import clip, half_octaves, whole
from serlic_ros.codec.entropy.residuals import Residuals, code
from serlic_ros.codec.fields.predictors import settle
from serlic_ros.intrinsics import element
from serlic_ros.jit import kernel

_LEVELS = 32
_LARGEST = 2.0**40


@kernel
def code_in_proportion(
    stream: Residuals, values: np.ndarray, spans: np.ndarray, basis: np.ndarray, rate: float
) -> None:
    """`basis` is what the values are in proportion to. The factor moves by a share `rate`."""
    for span in range(len(spans)):
        factor, strayed = 0.0, 1.0  # and by what share of the value the guesses have been off
        for i in range(spans[span, 0], spans[span, 1]):
            size = element(basis, i)
            guess = clip(factor * size, 0.0, _LARGEST)
            base, sign = whole(guess), 1 if guess < whole(guess) else -1
            context = int(half_octaves(4.0 * strayed * guess, _LEVELS))
            error = code(stream, context, sign * (element(values, i) - int(base)))
            value = clip(float(settle(stream, values, i, int(base) + sign * error)), 0.0, _LARGEST)
            off = abs(value - guess) / (value + 1.0)
            factor += (1.0 if off > 0.25 + 2.0 * strayed else rate) * (value / size - factor)
            strayed += 0.125 * (min(off, 0.5) - strayed)

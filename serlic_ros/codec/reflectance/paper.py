"""The SerLiC paper's view of a frame: sequences by elevation bin, and its token."""

import numpy as np

from serlic_ros.codec.common.exact_math import PI
from serlic_ros.codec.geometry.polar import Polar
from serlic_ros.model.config import AZIMUTH_BINS, Config


def serialise(
    polar: Polar, config: Config, extent: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Polar]:
    """Group the points by elevation bin, and sort each group by azimuth bin.

    Returns that order, where each group starts in it, and in that order the token's inputs: the
    normalised range, and the azimuth's and elevation's bins. What `config` leaves out is 0.
    """
    lowest, highest, nearest, farthest = extent.astype(np.float64)
    lines = _bins(polar.elevation, lowest, highest, config.lines)
    columns = _bins(polar.azimuth, -PI, PI, AZIMUTH_BINS)
    order = np.argsort(lines * AZIMUTH_BINS + columns, kind="stable")
    starts = np.concatenate([[0], np.cumsum(np.bincount(lines, minlength=config.lines))])
    inputs = np.stack([_share(polar.range, nearest, farthest), columns, lines]).astype(np.float32)
    inputs[0] *= config.context in ("paper", "paper-range")
    inputs[1:] *= has_position(config)
    return order, starts.astype(np.int32), Polar(*inputs.take(order, axis=1))


def has_position(config: Config) -> bool:
    return config.context not in ("paper-range", "paper-previous")


def _share(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """From 0 at `low` to 1 at `high`, and no further; 0 for NaN."""
    with np.errstate(all="ignore"):
        return np.fmin(np.fmax((values.astype(np.float64) - low) / (high - low), 0.0), 1.0)


def _bins(values: np.ndarray, low: float, high: float, count: int) -> np.ndarray:
    return np.minimum((_share(values, low, high) * count).astype(np.int64), count - 1)

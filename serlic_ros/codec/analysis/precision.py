"""Chooses a precision where the user gives none: a millimetre, unless that would harm the cloud.

A cloud does not say what its units are. So the grid is held against the cloud's own detail, which
keeps degrees, kilometres and small parts exact.
"""

import numpy as np

USUAL_PRECISION = 0.001

_SAMPLE = 512
_STRAYS = 0.02  # the share of points at each end of an axis that do not count for its extent
_LEAST_EXTENT = 400 * USUAL_PRECISION
_MAX_ASPECT = 50.0  # beyond it the axes may differ in their units, as degrees and metres do
_CELL = 4 * USUAL_PRECISION  # most points must be alone in a cube of this size
_SLAB_POINTS = 2048
_MIXERS = np.array([1.0, np.pi * 1e3, np.e * 1e-3])  # make one number of a cell's three


def choose_precision(xyz: np.ndarray) -> float:
    """`USUAL_PRECISION` or 0, for [3, points]."""
    with np.errstate(all="ignore"):
        sample = _returns(xyz[:, :: xyz.shape[1] // _SAMPLE | 1])
        sample = np.sort(sample if sample.shape[1] > _SAMPLE // 16 else _returns(xyz))
        if not sample.size:
            return USUAL_PRECISION
        strays = int(_STRAYS * sample.shape[1])
        _, breadth, length = sorted((sample[:, -1 - strays] - sample[:, strays]).tolist())
        is_large = breadth >= max(_LEAST_EXTENT, length / _MAX_ASPECT)
        is_coarse = is_large and _stay_apart(_slabs(xyz, sample[0, sample.shape[1] // 2]))
    return USUAL_PRECISION if is_coarse else 0.0


def _returns(xyz: np.ndarray) -> np.ndarray:
    return xyz.compress(np.isfinite(xyz[0] + xyz[1] + xyz[2]) & xyz.any(axis=0), axis=1)


def _slabs(xyz: np.ndarray, middle: float) -> np.ndarray:
    """The points of evenly spaced slabs, one cell thick: a sample that keeps its neighbours."""
    period = 1 << (xyz.shape[1] // _SLAB_POINTS).bit_length()
    if period > 1:
        slab = np.rint(xyz[0] * (1 / _CELL)).astype(np.int32) - np.rint(middle / _CELL).astype("i4")
        xyz = xyz.take(np.flatnonzero(slab & (period - 1) == 0), axis=1)
    return _returns(xyz).astype(np.float64)


def _stay_apart(xyz: np.ndarray) -> bool:
    """Also seen from above, since heights in metres part points that degrees would merge."""
    in_space = _keeps(1 / 2, xyz, _CELL, _CELL * 2.0**-20)
    return in_space and _keeps(1 / 4, xyz[:2], USUAL_PRECISION, _CELL / 256)


def _keeps(share: float, points: np.ndarray, coarse: float, fine: float) -> bool:
    """Whether a coarse grid has a `share` as many occupied cells as a fine one."""
    cells = _cells(points, coarse)
    return cells >= share * points.shape[1] or cells >= share * _cells(points, fine)


def _cells(points: np.ndarray, size: float) -> int:
    """How many cells of a grid are occupied."""
    cells = np.sort(_MIXERS[: len(points)] @ np.rint(points * (1 / size)))
    return 1 + int(np.count_nonzero(cells[1:] != cells[:-1]))

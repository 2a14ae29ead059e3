"""Groups a frame's reflectance values into the few classes that the network tells apart."""

from typing import NamedTuple

import numpy as np

from serlic_ros.cloud import REFLECTANCE_FIELDS
from serlic_ros.codec.columns import Column, from_keys
from serlic_ros.codec.dictionary import MAX_ENTRIES, Dictionary, build_dictionary
from serlic_ros.jit import kernel


class Classes(NamedTuple):
    """Class k holds the next `sizes[k]` entries of the dictionary."""

    sizes: np.ndarray  # int64 [classes]
    roots: np.ndarray  # int64 [classes]: the rounded square root of the number of points

    def of_ranks(self, ranks: np.ndarray) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes), dtype=np.uint8), self.sizes).take(ranks)

    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Each class's share of the points as a smooth curve, and the factor that gives the truth.

        The network predicts smooth curves; the factor puts the frame's gaps and spikes back.
        """
        counts = self.roots**2
        padded = np.concatenate([counts[:1], counts, counts[-1:]])
        smooth = padded[:-2] + 2 * counts + padded[2:] + 1
        return (smooth / smooth.sum()).astype(np.float32), (4 * counts / smooth).astype(np.float32)


def find_reflectance(
    point_bytes: np.ndarray, columns: list[Column], points: np.ndarray
) -> tuple[Column, np.ndarray, Dictionary] | None:
    """The first reflectance field that takes several values over `points`, but not too many.

    Returns its column, the keys of all points, and a dictionary of those of `points`.
    """
    limit = min(MAX_ENTRIES, max(256, len(points) // 4))
    for name in REFLECTANCE_FIELDS:
        for column in columns:
            if column.name.lower() == name:
                keys = column.read(point_bytes)
                dictionary = build_dictionary(keys.take(points), limit)
                if dictionary and len(dictionary.keys) > 1:
                    return column, keys, dictionary
    return None


def choose_classes(
    dictionary: Dictionary, dtype: np.dtype, levels: np.ndarray, count: int
) -> Classes:
    """Classes that start at a model's own `levels`, if it has any; else ones made for the frame."""
    if len(levels):
        with np.errstate(invalid="ignore"):
            values = from_keys(dictionary.keys, dtype).astype(np.float32)
        classes = np.maximum.accumulate(np.searchsorted(levels[1:], values, "right"))
    else:
        classes = group_values(dictionary.counts, count)
    counts = np.bincount(classes, dictionary.counts, count)
    return Classes(np.bincount(classes, minlength=count), np.rint(np.sqrt(counts)).astype(np.int64))


def group_values(counts: np.ndarray, count: int) -> np.ndarray:
    """A class for each value in turn: common values stand alone, and rare ones share."""
    classes = np.arange(len(counts))
    if len(counts) > count:
        _group(np.sqrt(counts), count, classes)
    return classes


@kernel
def _group(weights: np.ndarray, count: int, classes: np.ndarray) -> None:
    """Bisect for the least weight a class may hold with which `count` are enough."""
    low, high = 0.0, weights.sum()
    for attempt in range(40):
        room = (low + high) / 2 if attempt < 39 else high
        current, filled = 0, weights[0]
        for i in range(1, len(weights)):
            if filled + weights[i] > room:
                current, filled = current + 1, 0.0
            classes[i] = current
            filled += weights[i]
        low, high = (low, room) if current < count else (room, high)

"""Chooses the field that the model codes, and groups its values into classes."""

from __future__ import annotations

import numpy as np

from serlic_ros.cloud import REFLECTANCE_FIELDS
from serlic_ros.codec.common.dictionary import MAX_ENTRIES, Dictionary, build_dictionary
from serlic_ros.codec.frame.columns import Column, from_keys
from serlic_ros.codec.order.lines import Scan
from serlic_ros.codec.reflectance.classes import Classes
from serlic_ros.codec.reflectance.coder import ReflectancePlan
from serlic_ros.jit import kernel
from serlic_ros.model.files import Model

MIN_MODELLED_POINTS = 256  # fewer do not pay for the model's tables


def choose_reflectance(
    point_bytes: np.ndarray, columns: list[Column], unique: Scan, model: Model | None
) -> ReflectancePlan | None:
    if not model or not MIN_MODELLED_POINTS <= len(unique.order) <= model.config.max_points:
        return None
    if not (found := find_reflectance(point_bytes, columns, unique.order)):
        return None
    column, keys, dictionary = found
    levels, count = model.calibration.levels, model.config.classes
    classes = choose_classes(dictionary, column.dtype, levels, count)
    return ReflectancePlan(model, column, keys, dictionary, classes)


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

"""Chooses the field that the model codes, and groups its values into classes."""

from __future__ import annotations

import numpy as np

from serlic_ros.cloud import REFLECTANCE_FIELDS
from serlic_ros.codec.common.dictionary import MAX_ENTRIES, Dictionary, build_dictionary
from serlic_ros.codec.frame.columns import Column, from_keys
from serlic_ros.codec.geometry.coder import Geometry
from serlic_ros.codec.order.point_order import PointOrder
from serlic_ros.codec.reflectance.classes import SPAN, Classes
from serlic_ros.codec.reflectance.coder import MIN_LANES, ReflectancePlan, least_window, sequence_of
from serlic_ros.codec.reflectance.windows import Cut, count_passes, even_cut
from serlic_ros.intrinsics import LANES
from serlic_ros.jit import kernel
from serlic_ros.model.config import Config
from serlic_ros.model.files import Model

MIN_MODELLED_POINTS = 256  # fewer do not pay for the model's tables
_POINTS_A_CLASS = 256  # nor for more classes than this gives
_POINTS_A_LANE = 128  # nor for more coders, at four bytes each
_WINDOW_LENGTHS = 16  # to choose from


def choose_reflectance(
    point_bytes: np.ndarray,
    columns: list[Column],
    order: PointOrder,
    geometry: Geometry,
    model: Model | None,
) -> ReflectancePlan | None:
    unique = geometry.scan
    if not model or not MIN_MODELLED_POINTS <= len(unique.order) <= model.config.max_points:
        return None
    if not (found := find_reflectance(point_bytes, columns, order)):
        return None
    column, keys, dictionary = found
    classes = choose_classes(dictionary, column.dtype, model.calibration.levels, model.config)
    sequence = sequence_of(model, geometry)
    cut = choose_cut(sequence.starts, model.config)
    return ReflectancePlan(model, column, keys, dictionary, classes, sequence, cut, unique.order)


def choose_cut(starts: np.ndarray, config: Config) -> Cut:
    """The windows that take the fewest steps, since they leave the fewest lanes empty."""
    lanes = min(max(MIN_LANES, int(starts[-1]) // _POINTS_A_LANE), LANES)
    even, passes = even_cut(starts, config, lanes), count_passes(starts, config)
    if config.is_paper:
        return even
    low = max(least_window(starts, config), min(even.longest, 3 * config.window // 4))
    high = min(config.window, 2 * even.longest)
    longest = high - np.arange(_WINDOW_LENGTHS) * (high - low) // (_WINDOW_LENGTHS - 1)
    lengths = np.zeros((-(-(len(starts) - 1) // passes), passes, 1), np.int32)
    lengths.flat[: len(starts) - 1] = starts[1:] - starts[:-1]
    batches = -((-lengths // longest).sum(axis=0) // lanes)
    return Cut(int(longest[(batches.sum(axis=0) * longest).argmin()]), lanes)


def find_reflectance(
    point_bytes: np.ndarray, columns: list[Column], order: PointOrder
) -> tuple[Column, np.ndarray, Dictionary] | None:
    """The first reflectance field with several values among the unique points, but not too many.

    Returns its column, the keys of all points by slot, and a dictionary of the unique ones.
    """
    count = len(order.unique.order)
    limit = min(MAX_ENTRIES, max(256, count // 4))
    for name in REFLECTANCE_FIELDS:
        for column in columns:
            if column.name.lower() == name:
                keys = column.read(point_bytes, order.slots)
                dictionary = build_dictionary(keys[:count], limit)
                if dictionary and len(dictionary.keys) > 1:
                    return column, keys, dictionary
    return None


def choose_classes(
    dictionary: Dictionary, dtype: np.dtype, levels: np.ndarray, config: Config
) -> Classes:
    """Classes that start at a model's own `levels`, if it has any; else ones made for the frame."""
    count, is_mixture = config.classes, config.head == "mixture"
    if len(levels):
        with np.errstate(invalid="ignore"):
            values = from_keys(dictionary.keys, dtype).astype(np.float32)
        classes = np.maximum.accumulate(np.searchsorted(levels[1:], values, "right"))
    else:
        paid_for = max(SPAN, len(dictionary.ranks) // _POINTS_A_CLASS)
        classes = group_values(dictionary.counts, min(count, paid_for) if is_mixture else count)
    if is_mixture:  # it takes any number
        count = classes[-1] + 1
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

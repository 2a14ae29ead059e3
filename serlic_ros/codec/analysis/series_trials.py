"""Finds the way to code a series that a sample shows to be best."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from serlic_ros.codec.common.dictionary import MAX_ENTRIES, build_dictionary
from serlic_ros.codec.entropy.pco import pack
from serlic_ros.codec.entropy.residuals import new_residuals
from serlic_ros.codec.entropy.tables import estimate_bits
from serlic_ros.codec.fields.predictors import AS_LAST_TIME, CONTEXTS, ON_LINE, PREVIOUS
from serlic_ros.codec.fields.rules import (
    FILTER,
    FILTER_IN_LANES,
    LineOrder,
    Order,
    Rule,
    StoredOrder,
)
from serlic_ros.codec.fields.series import CONSTANT, PACKED, PREDICTED, SeriesPlan, to_numbers
from serlic_ros.codec.frame.columns import from_keys
from serlic_ros.codec.frame.wire import FEW

_FREE_BITS = 0.05  # a point; nothing else is tried after a rule this good
_PACKING_BITS = 10.0  # a point; pcodec is tried only where every rule needs more
_ENTRY_BITS = 8.0  # about what a dictionary's entry costs
_MIN_LANE_POINTS, _MIN_LANE_LINES = 4096, 40
_SPANS, _SPAN = 3, 512


def plan_like(earlier: SeriesPlan, keys: np.ndarray, order: Order) -> SeriesPlan | None:
    """The way that an earlier frame's series was coded, if it still applies."""
    dtype, count = earlier.dtype, len(keys)
    if earlier.method == CONSTANT or count <= FEW or _is_constant(keys):
        return None
    plan = SeriesPlan(earlier.method, earlier.bits, keys, dtype, order, rule=earlier.rule)
    if not len(earlier.entries):
        return plan
    dictionary = build_dictionary(keys, _most_entries(count))
    return replace(plan, values=dictionary.ranks, entries=dictionary.keys) if dictionary else None


def as_hint(plan: SeriesPlan) -> SeriesPlan:
    """Without what would keep the frame's arrays alive."""
    nothing = np.empty(0, np.int64)
    return replace(
        plan, values=nothing, order=StoredOrder(nothing), entries=plan.entries[:1].copy()
    )


def _is_constant(keys: np.ndarray) -> bool:
    return not len(keys) or bool(keys[0] == keys[-1] and (keys == keys[0]).all())


def _most_entries(count: int) -> int:
    return min(MAX_ENTRIES, max(count // 3, FEW))


def plan_series(
    keys: np.ndarray,
    dtype: np.dtype,
    order: Order,
    may_follow: bool = True,
    may_filter: bool = True,
) -> SeriesPlan:
    """Without `may_follow`, no time is spent on asking whether the keys repeat the geometry.

    Without `may_filter`, none is spent on the adaptive filter, which takes longest.
    """
    count = len(keys)
    if _is_constant(keys):
        return SeriesPlan(CONSTANT, 0.0, keys, dtype, order)
    best = packed = SeriesPlan(PACKED, 8.0 * dtype.itemsize * count, keys, dtype, order)
    if count <= FEW:
        return packed
    length = min(_SPAN, count // (2 * _SPANS))
    firsts = np.arange(1, 2 * _SPANS, 2) * (count - length) // (2 * _SPANS)
    spans = np.stack([firsts, firsts + length], axis=1)
    sample = keys[places_in(spans)]
    for form in _forms(SeriesPlan(PREDICTED, 0.0, keys, dtype, order), sample):
        table = to_numbers(form.entries, dtype)
        can_follow = may_follow and (len(table) or dtype.kind != "f")
        numbers = to_numbers(sample, dtype) if can_follow else None
        for rule in _suggest(order, numbers, spans, may_filter):
            stream = new_residuals(len(sample), CONTEXTS)
            order.code_spans(stream, form.values, spans, rule, table)
            bits = estimate_bits(stream).sum() / len(sample)
            if form.bits + bits * count < best.bits:
                best = replace(form, bits=form.bits + bits * count, rule=rule)
            if best.bits < _FREE_BITS * count:
                return best
    if best.rule.number == FILTER and best.method == PREDICTED and isinstance(order, LineOrder):
        best = replace(best, rule=Rule(FILTER_IN_LANES if _suits_lanes(best, order) else FILTER))
    if best.bits > _PACKING_BITS * count:
        packed = replace(packed, bits=8 * len(pack(from_keys(sample, dtype))) * count / len(sample))
    return min(best, packed, key=lambda plan: plan.bits)


def _suits_lanes(plan: SeriesPlan, order: LineOrder) -> bool:
    """Each lane starts without a line above, and with a filter that has yet to learn."""
    count = len(plan.values)
    fits_doubles = bool(len(plan.entries)) or plan.dtype.itemsize <= 4
    line_length = count // 2 - int(order.neighbours.above[count // 2])
    return count >= max(_MIN_LANE_POINTS, _MIN_LANE_LINES * line_length) and fits_doubles


def _forms(plain: SeriesPlan, sample: np.ndarray) -> Iterator[SeriesPlan]:
    """The keys as they are, and their ranks if they leave gaps; just the ranks if they are few."""
    count = len(plain.values)
    is_dense = plain.dtype.kind != "f" and 1 in np.diff(np.sort(sample))
    dictionary = None if is_dense else build_dictionary(plain.values, _most_entries(count))
    if dictionary:
        bits = _ENTRY_BITS * len(dictionary.keys)
        yield replace(plain, bits=bits, values=dictionary.ranks, entries=dictionary.keys)
    if not dictionary or len(dictionary.keys) > max(count // 64, 256):
        yield plain


def places_in(spans: np.ndarray) -> np.ndarray:
    return (spans[:, :1] + np.arange(spans[0, 1] - spans[0, 0])).ravel()


def _suggest(
    order: Order, numbers: np.ndarray | None, spans: np.ndarray, may_filter: bool
) -> Iterator[Rule]:
    """`numbers`, if given, are what the values within `spans` stand for."""
    if isinstance(order, StoredOrder):
        yield from map(Rule, (ON_LINE, PREVIOUS, AS_LAST_TIME))
        return
    yield Rule(1)
    if order.guide and numbers is not None:
        changes, places = np.diff(numbers), places_in(spans)[1:]
        for guide in range(3):
            if gain := _find_gain(changes, order.guide(guide).take(places)):
                yield Rule(1 + guide, gain)
    if may_filter:
        yield Rule(FILTER)


def _find_gain(changes: np.ndarray, guide: np.ndarray) -> float:
    """The factor that turns most of the guide's larger changes into the field's; 0 if none does."""
    larger = np.argpartition(np.abs(guide), len(guide) // 2)[len(guide) // 2 :]
    changes, guide = changes[larger], guide[larger]
    with np.errstate(all="ignore"):
        ratios = changes / guide
        middle = np.partition(ratios, len(ratios) // 2)[len(ratios) // 2]
        agree = np.abs(ratios - middle) < 0.2 * abs(middle)
        if 2 * agree.sum() < len(agree):
            return 0.0
        gain = float(changes[agree] @ guide[agree] / (guide[agree] @ guide[agree]))
    rounded = float(f"{gain:.2g}")
    return rounded if abs(rounded - gain) < 1e-3 * abs(gain) else gain

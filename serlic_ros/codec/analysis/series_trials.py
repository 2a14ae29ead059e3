"""Finds the way to code a series that a sample shows to be best."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from serlic_ros.codec.analysis.lattice_fit import find_step
from serlic_ros.codec.analysis.rule_trials import FREE_BITS, Effort, best_rule, choose_spans
from serlic_ros.codec.common.dictionary import MAX_ENTRIES, build_dictionary
from serlic_ros.codec.entropy.golomb import MAX_NUMBER, best_order
from serlic_ros.codec.entropy.pco import pack
from serlic_ros.codec.fields.lattice import count_steps
from serlic_ros.codec.fields.rules import PROPORTION, LineOrder, Order, Rule, StoredOrder
from serlic_ros.codec.fields.series import (
    CONSTANT,
    COUNT_TYPE,
    MAX_SHORT,
    NO_ENTRIES,
    ON_LATTICE,
    PACKED,
    PREDICTED,
    SHORT,
    SeriesPlan,
    short_numbers,
)
from serlic_ros.codec.frame.columns import from_keys
from serlic_ros.codec.frame.wire import FEW

USUAL = Effort()
_PACKING_BITS = 10.0  # a point; pcodec is tried only where every rule needs more
_THOROUGH_BITS = 1.0  # or this many, in a short series or with thorough trials
_ENTRY_BITS = 8.0  # about what a dictionary's entry costs
_SHORT_BITS, _LATTICE_BITS = 32.0, 160.0  # what these methods take before their first value
_FEW_ENTRIES = 256  # a dictionary this small is not worth doing without
_MIN_PREDICTED = 36
_EXACT_BITS = 0.5  # a point; on a lattice whose roundings take less, no other way is tried


def plan_series(
    keys: np.ndarray, dtype: np.dtype, order: Order, effort: Effort = USUAL
) -> SeriesPlan:
    if _is_constant(keys):
        return SeriesPlan(CONSTANT, 0.0, keys, dtype, order)
    count = len(keys)
    best = SeriesPlan(PACKED, 8.0 * dtype.itemsize * count, keys, dtype, order)
    is_thorough = count <= MAX_SHORT or effort.is_thorough
    spans, places = choose_spans(count, effort)
    sample = keys if count <= MAX_SHORT else keys.take(places)
    for plan in _ways(best, sample, spans, places, effort):
        best = min(best, plan, key=lambda plan: plan.bits)
        if best.bits < FREE_BITS * count:
            return best
    if count > FEW and best.bits > (_THOROUGH_BITS if is_thorough else _PACKING_BITS) * count:
        bits = 8 * len(pack(from_keys(sample, dtype))) * count / len(sample)
        best = min(best, SeriesPlan(PACKED, bits, keys, dtype, order), key=lambda plan: plan.bits)
    return best


def _ways(
    plain: SeriesPlan, sample: np.ndarray, spans: np.ndarray, places: np.ndarray, effort: Effort
) -> Iterator[SeriesPlan]:
    """The keys as they are; as multiples of a step; and as ranks, if they leave gaps."""
    keys, dtype, count = plain.values, plain.dtype, len(plain.values)
    if _is_short(keys):
        for is_chained in range(2):
            bits = _SHORT_BITS + best_order(short_numbers(keys, is_chained)[1])[0]
            yield plain._replace(method=SHORT, bits=bits, rule=Rule(is_chained))
    gaps = np.diff(np.sort(sample))
    are_few = np.count_nonzero(gaps) < min(_FEW_ENTRIES // 2, len(sample) // 4)
    if dtype.kind == "f" and not are_few and (found := find_step(sample, dtype)):
        step, bits = found
        multiples = plan_series(_multiples(keys, dtype, step), COUNT_TYPE, plain.order, effort)
        bits_in_all = _LATTICE_BITS + multiples.bits + bits * count
        yield plain._replace(method=ON_LATTICE, bits=bits_in_all, step=step, multiples=multiples)
        if bits < _EXACT_BITS:
            return
    if count < _MIN_PREDICTED:
        return
    predicted, is_dense = (
        plain._replace(method=PREDICTED, bits=0.0),
        dtype.kind != "f" and 1 in gaps,
    )
    ranked = None if is_dense else _as_ranks(predicted)
    if ranked:
        yield best_rule(
            ranked._replace(bits=_ENTRY_BITS * len(ranked.entries)), spans, places, effort
        )
    may_be_proportional = effort.may_be_proportional and dtype.kind != "f"
    if not ranked or may_be_proportional or len(ranked.entries) > max(count // 64, _FEW_ENTRIES):
        yield best_rule(predicted, spans, places, effort)


def plan_like(earlier: SeriesPlan, keys: np.ndarray, order: Order) -> SeriesPlan | None:
    """The way that an earlier frame's series was coded, if it still applies."""
    if earlier.method in (CONSTANT, SHORT) or len(keys) < _MIN_PREDICTED or _is_constant(keys):
        return None
    if earlier.rule.number >= PROPORTION and not (isinstance(order, LineOrder) and order.modelled):
        return None
    plan = earlier._replace(values=keys, order=order)
    if earlier.multiples:
        multiples = plan_like(earlier.multiples, _multiples(keys, plan.dtype, plan.step), order)
        return plan._replace(multiples=multiples) if multiples else None
    return _as_ranks(plan) if len(earlier.entries) else plan


def as_hint(plan: SeriesPlan) -> SeriesPlan:
    """Without what would keep the frame's arrays alive."""
    entries, multiples = plan.entries[:1].copy(), plan.multiples and as_hint(plan.multiples)
    order = StoredOrder(NO_ENTRIES)
    return plan._replace(values=NO_ENTRIES, order=order, entries=entries, multiples=multiples)


def _is_constant(keys: np.ndarray) -> bool:
    return not len(keys) or bool(keys[0] == keys[-1] and (keys == keys[0]).all())


def _is_short(keys: np.ndarray) -> bool:
    return len(keys) <= MAX_SHORT and int(keys.max()) - int(keys.min()) < MAX_NUMBER


def _multiples(keys: np.ndarray, dtype: np.dtype, step: float) -> np.ndarray:
    counts = np.empty(len(keys), np.int64)
    count_steps(keys, dtype.itemsize == 4, step, counts)
    return counts


def _as_ranks(plan: SeriesPlan) -> SeriesPlan | None:
    limit = min(MAX_ENTRIES, max(len(plan.values) // 3, FEW))
    dictionary = build_dictionary(plan.values, limit)
    return plan._replace(values=dictionary.ranks, entries=dictionary.keys) if dictionary else None

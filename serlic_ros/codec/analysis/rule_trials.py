"""Finds the rule that predicts a series best, by coding a few stretches of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.entropy.residuals import new_residuals
from serlic_ros.codec.entropy.tables import estimate_bits
from serlic_ros.codec.fields.predictors import AS_LAST_TIME, CONTEXTS, ON_LINE, PREVIOUS
from serlic_ros.codec.fields.rules import (
    FILTER,
    FILTER_IN_LANES,
    PROPORTION,
    PROPORTION_BY_RANGE,
    LineOrder,
    Rule,
    StoredOrder,
    everything,
)
from serlic_ros.codec.fields.series import SeriesPlan, to_numbers

FREE_BITS = 0.05  # a point; nothing else is tried after a rule this good
_TABLE_BITS = 120.0  # the least that a stream of residuals takes
_SPANS, _SPAN, _LONG_SPAN = 3, 512, 1 << 15
_RATES = (0.5, 0.125)  # at which a proportion may change
_MIN_LANE_POINTS, _MIN_LANE_LINES = 4096, 40


class Effort(NamedTuple):
    """Which trials are worth their time."""

    may_follow: bool = True
    may_filter: bool = True
    may_be_proportional: bool = False
    is_thorough: bool = False  # then the trials take all of a series that is not very long


def choose_spans(count: int, effort: Effort) -> tuple[np.ndarray, np.ndarray]:
    """The stretches as [n, 2], and their places."""
    if effort.is_thorough and count <= _SPANS * _LONG_SPAN:
        return everything(count), np.arange(count)
    length = min(_LONG_SPAN if effort.is_thorough else _SPAN, count // (2 * _SPANS))
    firsts = np.arange(1, 2 * _SPANS, 2)[:, None] * (count - length) // (2 * _SPANS)
    return firsts + np.array([0, length]), (firsts + np.arange(length)).ravel()


def best_rule(
    form: SeriesPlan, spans: np.ndarray, places: np.ndarray, effort: Effort
) -> SeriesPlan:
    """`form` with its best rule, and with that rule's bits added."""
    count, table = len(form.values), to_numbers(form.entries, form.dtype)
    least, best = np.inf, form.rule
    for rule in _suggest(form, table, places, effort):
        stream = new_residuals(len(places), CONTEXTS)
        form.order.code_spans(stream, form.values, spans, rule, table)
        if (bits := estimate_bits(stream).sum() / len(places)) < least:
            least, best = bits, rule
        if least < FREE_BITS:
            break
    if (
        isinstance(form.order, LineOrder)
        and best.number == FILTER
        and _suits_lanes(form, form.order)
    ):
        best = Rule(FILTER_IN_LANES)
    return form._replace(bits=form.bits + _TABLE_BITS + least * count, rule=best)


def _suggest(
    form: SeriesPlan, table: np.ndarray, places: np.ndarray, effort: Effort
) -> Iterator[Rule]:
    order = form.order
    if isinstance(order, StoredOrder):
        yield from map(Rule, (ON_LINE, PREVIOUS, AS_LAST_TIME))
        return
    yield Rule(1)
    are_numbers = not len(table) and form.dtype.kind != "f"
    if order.guide and effort.may_follow and (len(table) or are_numbers):
        sample = form.values.take(places)
        changes = np.diff(table.take(sample) if len(table) else sample.astype(np.float64))
        for guide in range(3):
            if gain := _find_gain(changes, order.guide(guide).take(places[1:])):
                yield from (Rule(1 + guide, gain, steady) for steady in {False, are_numbers})
    if effort.may_be_proportional and are_numbers:
        yield from (Rule(n, rate) for n in (PROPORTION, PROPORTION_BY_RANGE) for rate in _RATES)
    if effort.may_filter:
        yield Rule(FILTER)


def _suits_lanes(plan: SeriesPlan, order: LineOrder) -> bool:
    """Each lane starts without a line above, and with a filter that has yet to learn."""
    count = len(plan.values)
    fits_doubles = bool(len(plan.entries)) or plan.dtype.itemsize <= 4
    line_length = count // 2 - int(order.neighbours.above[count // 2])
    return count >= max(_MIN_LANE_POINTS, _MIN_LANE_LINES * line_length) and fits_doubles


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

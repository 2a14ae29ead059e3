"""Codes a series of keys exactly, with whichever rule a sample shows to be best."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from serlic_ros.codec.columns import from_keys
from serlic_ros.codec.dictionary import MAX_ENTRIES, build_dictionary
from serlic_ros.codec.orders import RULES, Order, Rule, everything, places_in
from serlic_ros.codec.packing import pack
from serlic_ros.codec.predictors import CONTEXTS
from serlic_ros.codec.residuals import new_residuals
from serlic_ros.codec.tables import estimate_bits, read_residuals, write_residuals
from serlic_ros.codec.wire import FEW, Reader, Writer

_FREE_BITS = 0.05  # a point; nothing else is tried after a rule this good
_PACKING_BITS = 10.0  # a point; pcodec is tried only where every rule needs more
_ENTRY_BITS = 8.0  # about what a dictionary's entry costs
_SPANS, _SPAN = 3, 512
_CONSTANT, _PACKED, _PREDICTED = range(3)
_NO_RULE = Rule(0)


@dataclass(frozen=True)
class Plan:
    """One way to code a series, and about how many bits it takes."""

    method: int
    bits: float
    values: np.ndarray  # the keys, or their ranks among `entries`
    dtype: np.dtype
    order: Order
    entries: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    rule: Rule = _NO_RULE

    def write(self, writer: Writer) -> None:
        writer.number(self.method)
        if self.method != _PREDICTED:
            writer.keys(self.values[:1] if self.method == _CONSTANT else self.values, self.dtype)
            return
        writer.number(len(self.entries), self.rule.number, self.rule.gain != 0)
        writer.double(*[self.rule.gain] * (self.rule.gain != 0))
        writer.keys(self.entries, self.dtype)
        stream = new_residuals(len(self.values), CONTEXTS)
        table = _to_numbers(self.entries, self.dtype)
        self.order.run(stream, self.values, everything(len(self.values)), self.rule, table)
        write_residuals(writer, stream)


def read_series(reader: Reader, count: int, dtype: np.dtype, order: Order) -> np.ndarray:
    method = reader.number(_PREDICTED)
    if method == _CONSTANT:
        return reader.keys(min(count, 1), dtype).repeat(count)
    if method == _PACKED:
        return reader.keys(count, dtype)
    size, number = reader.number(MAX_ENTRIES), reader.number(RULES - 1)
    rule = Rule(number, reader.double() if reader.number(1) else 0.0)
    entries = reader.keys(size, dtype)
    stream, values = read_residuals(reader, count, CONTEXTS), np.zeros(count, np.int64)
    order.run(stream, values, everything(count), rule, _to_numbers(entries, dtype))
    return entries.take(values, mode="clip") if size else values


def plan_series(keys: np.ndarray, dtype: np.dtype, order: Order, may_follow: bool = True) -> Plan:
    """Without `may_follow`, no time is spent on asking whether the keys repeat the geometry."""
    count = len(keys)
    if not count or (keys[0] == keys[-1] and (keys == keys[0]).all()):
        return Plan(_CONSTANT, 0.0, keys, dtype, order)
    best = packed = Plan(_PACKED, 8.0 * dtype.itemsize * count, keys, dtype, order)
    if count <= FEW:
        return packed
    length = min(_SPAN, count // (2 * _SPANS))
    firsts = np.arange(1, 2 * _SPANS, 2) * (count - length) // (2 * _SPANS)
    spans = np.stack([firsts, firsts + length], axis=1)
    sample = keys[places_in(spans)]
    for form in _forms(Plan(_PREDICTED, 0.0, keys, dtype, order), sample):
        table = _to_numbers(form.entries, dtype)
        can_follow = may_follow and (len(table) or dtype.kind != "f")
        numbers = _to_numbers(sample, dtype) if can_follow else None
        for rule in order.suggest(numbers, spans):
            stream = new_residuals(len(sample), CONTEXTS)
            order.run(stream, form.values, spans, rule, table)
            bits = estimate_bits(stream).sum() / len(sample)
            if form.bits + bits * count < best.bits:
                best = replace(form, bits=form.bits + bits * count, rule=rule)
            if best.bits < _FREE_BITS * count:
                return best
    if best.bits > _PACKING_BITS * count:
        packed = replace(packed, bits=8 * len(pack(from_keys(sample, dtype))) * count / len(sample))
    return min(best, packed, key=lambda plan: plan.bits)


def _forms(plain: Plan, sample: np.ndarray) -> Iterator[Plan]:
    """The keys as they are, and their ranks if they leave gaps; just the ranks if they are few."""
    count = len(plain.values)
    is_dense = plain.dtype.kind != "f" and 1 in np.diff(np.sort(sample))
    limit = min(MAX_ENTRIES, max(count // 3, FEW))
    dictionary = None if is_dense else build_dictionary(plain.values, limit)
    if dictionary:
        bits = _ENTRY_BITS * len(dictionary.keys)
        yield replace(plain, bits=bits, values=dictionary.ranks, entries=dictionary.keys)
    if not dictionary or len(dictionary.keys) > max(count // 64, 256):
        yield plain


def _to_numbers(keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # signalling NaNs
        numbers = from_keys(keys, dtype).astype(np.float64)
    return np.fmin(np.fmax(numbers, -1e100), 1e100)

"""Codes a series of keys exactly: as a constant, through pcodec, or by a rule."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from serlic_ros.codec.common.dictionary import MAX_ENTRIES
from serlic_ros.codec.entropy.residuals import new_residuals
from serlic_ros.codec.entropy.tables import read_residuals, write_residuals
from serlic_ros.codec.fields.predictors import CONTEXTS
from serlic_ros.codec.fields.rules import RULES, Order, Rule
from serlic_ros.codec.frame.columns import from_keys
from serlic_ros.codec.frame.wire import Reader, Writer

CONSTANT, PACKED, PREDICTED = range(3)
_NO_RULE = Rule(0)


@dataclass(frozen=True)
class SeriesPlan:
    """One way to code a series, and about how many bits it takes."""

    method: int
    bits: float
    values: np.ndarray  # the keys, or their ranks among `entries`
    dtype: np.dtype
    order: Order
    entries: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    rule: Rule = _NO_RULE

    @property
    def keys(self) -> np.ndarray:
        return self.entries.take(self.values) if len(self.entries) else self.values

    def write(self, writer: Writer) -> None:
        writer.number(self.method)
        if self.method != PREDICTED:
            writer.keys(self.values[:1] if self.method == CONSTANT else self.values, self.dtype)
            return
        writer.number(len(self.entries), self.rule.number, self.rule.gain != 0)
        writer.double(*[self.rule.gain] * (self.rule.gain != 0))
        writer.keys(self.entries, self.dtype)
        stream = new_residuals(len(self.values), CONTEXTS)
        table = to_numbers(self.entries, self.dtype)
        self.order.code(stream, self.values, self.rule, table)
        write_residuals(writer, stream, self.order.owners(self.rule))


def read_series(
    reader: Reader, count: int, dtype: np.dtype, order: Order, expand: bool = True
) -> np.ndarray:
    """Without `expand`, a constant comes as one key."""
    method = reader.number(PREDICTED)
    if method == CONSTANT:
        return reader.keys(min(count, 1), dtype).repeat(count if expand else 1)
    if method == PACKED:
        return reader.keys(count, dtype)
    size, number = reader.number(MAX_ENTRIES), reader.number(RULES[reader.version] - 1)
    rule = Rule(number, reader.double() if reader.number(1) else 0.0)
    entries = reader.keys(size, dtype)
    stream, values = read_residuals(reader, count, CONTEXTS), np.empty(count, np.int64)
    order.code(stream, values, rule, to_numbers(entries, dtype))
    return entries.take(values, mode="clip") if size else values


def to_numbers(keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # signalling NaNs
        numbers = from_keys(keys, dtype).astype(np.float64)
    return np.fmin(np.fmax(numbers, -1e100), 1e100)

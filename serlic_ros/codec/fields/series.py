"""Codes a series of keys exactly: as a constant, plainly, by a rule, or on a lattice."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.common.dictionary import MAX_ENTRIES
from serlic_ros.codec.entropy.golomb import best_order, read_numbers, write_numbers
from serlic_ros.codec.entropy.residuals import new_residuals
from serlic_ros.codec.entropy.tables import read_residuals, write_residuals
from serlic_ros.codec.fields import lattice
from serlic_ros.codec.fields.predictors import CONTEXTS
from serlic_ros.codec.fields.rules import RULES, Order, Rule
from serlic_ros.codec.frame.columns import from_keys
from serlic_ros.codec.frame.wire import Reader, Writer, require

CONSTANT, PACKED, PREDICTED, SHORT, ON_LATTICE = range(5)
_METHODS = {1: 3, 2: 5}  # how many each format version has
MAX_SHORT = 1024
COUNT_TYPE = np.dtype(np.int64)
NO_ENTRIES = np.empty(0, np.int64)


class SeriesPlan(NamedTuple):
    """One way to code a series, and about how many bits it takes."""

    method: int
    bits: float
    values: np.ndarray  # the keys, or their ranks among `entries`
    dtype: np.dtype
    order: Order
    entries: np.ndarray = NO_ENTRIES
    rule: Rule = Rule(0)  # SHORT: whether values count from the one before, or else from the middle
    step: float = 0.0  # ON_LATTICE: and the plan for the multiples of it
    multiples: SeriesPlan | None = None

    @property
    def keys(self) -> np.ndarray:
        return self.entries.take(self.values) if len(self.entries) else self.values

    def write(self, writer: Writer) -> None:
        writer.number(self.method)
        if self.method in (CONSTANT, PACKED):
            writer.keys(self.values[:1] if self.method == CONSTANT else self.values, self.dtype)
        elif self.method == SHORT:
            origin, numbers = short_numbers(self.values, self.rule.number)
            writer.number(self.rule.number)
            writer.signed(origin)
            write_numbers(writer, numbers, best_order(numbers)[1])
        elif self.multiples:
            writer.doubles(self.step)
            self.multiples.write(writer)
            stream, is_single = (
                new_residuals(len(self.values), lattice.CONTEXTS),
                self.dtype.itemsize == 4,
            )
            lattice.code_roundings(stream, self.values, is_single, self.step, self.multiples.keys)
            write_residuals(writer, stream, self.order.owners(Rule(1)))
        else:
            number, gain, is_steady = self.rule
            writer.number(len(self.entries), number, (gain != 0) + is_steady)
            writer.double(*[gain] * (gain != 0))
            writer.keys(self.entries, self.dtype)
            stream = new_residuals(len(self.values), CONTEXTS)
            self.order.code(stream, self.values, self.rule, to_numbers(self.entries, self.dtype))
            write_residuals(writer, stream, self.order.owners(self.rule))


def short_numbers(values: np.ndarray, is_chained: int) -> tuple[int, np.ndarray]:
    """The origin, and each value less that or less the one before."""
    origin = int(values[0] if is_chained else np.sort(values)[len(values) // 2])
    return origin, values - (np.append(origin, values[:-1]) if is_chained else origin)


def read_series(
    reader: Reader, count: int, dtype: np.dtype, order: Order, expand: bool = True
) -> np.ndarray:
    """Without `expand`, a constant comes as one key."""
    method = reader.number(_METHODS[reader.version] - 1)
    if method == CONSTANT:
        return reader.keys(min(count, 1), dtype).repeat(count if expand else 1)
    if method == PACKED:
        return reader.keys(count, dtype)
    require(count, "it predicts a series of no points")
    if method == SHORT:
        require(count <= MAX_SHORT, f"a short series has {count} numbers")
        is_chained, origin, numbers = reader.number(1), reader.signed(), read_numbers(reader, count)
        return (numbers.cumsum() if is_chained else numbers) + origin
    if method == ON_LATTICE:
        require(dtype.kind == "f", f"it has a lattice for numbers of type {dtype}")
        (step,), keys = reader.doubles(1), np.empty(count, np.int64)
        multiples = read_series(reader, count, COUNT_TYPE, order)
        stream = read_residuals(reader, count, lattice.CONTEXTS)
        lattice.code_roundings(stream, keys, dtype.itemsize == 4, step, multiples)
        return keys
    size, number = reader.number(MAX_ENTRIES), reader.number(RULES[reader.version] - 1)
    following = reader.number(reader.version)
    rule = Rule(number, reader.double() if following else 0.0, following > 1)
    entries = reader.keys(size, dtype)
    stream, values = read_residuals(reader, count, CONTEXTS), np.empty(count, np.int64)
    order.code(stream, values, rule, to_numbers(entries, dtype))
    return entries.take(values, mode="clip") if size else values


def to_numbers(keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if not len(keys):
        return np.empty(0)
    with np.errstate(invalid="ignore"):  # signalling NaNs
        numbers = from_keys(keys, dtype).astype(np.float64)
    return np.fmin(np.fmax(numbers, -1e100), 1e100)

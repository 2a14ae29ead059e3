"""Codes one column of a cloud exactly: whole and in stored order, or kind by kind along lines."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.codec.fields.rules import LineOrder, StoredOrder
from serlic_ros.codec.fields.series import SeriesPlan, read_series
from serlic_ros.codec.frame.columns import Column
from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.codec.order.lines import Scan, places_on_lines
from serlic_ros.codec.order.neighbours import find_neighbours
from serlic_ros.codec.order.point_order import PointOrder

DIFFERENCE = np.dtype(np.int64)
IN_STORED_ORDER, ALONG_LINES, AS_WORD = range(3)


class ColumnPlan(NamedTuple):
    """AS_WORD takes four bytes of a colour together along lines; their own columns are then 0."""

    method: int
    series: list[SeriesPlan]  # of all points, or one for each kind of point

    @property
    def bits(self) -> float:
        return sum(series.bits for series in self.series)

    def write(self, writer: Writer) -> None:
        writer.number(self.method)
        for series in self.series:
            series.write(writer)


class FieldCoder:
    """Columns are read in the order of writing, as later ones draw on earlier ones."""

    def __init__(self, point_order: PointOrder, unique: LineOrder) -> None:
        self.point_order, self.unique = point_order, unique
        self.stored = StoredOrder(point_order.lines)
        self.repeats = self._by_place(point_order.repeats)
        self.verbatim = self._by_place(point_order.verbatim)

    def _by_place(self, part: Scan) -> LineOrder:
        """Without positions, the point above is the one at the same place in its line."""
        whole = self.point_order.scan
        return LineOrder(
            part.order,
            lambda: find_neighbours(
                part, places_on_lines(whole).take(part.order).astype(np.float32)
            ),
        )

    def read_in_stored_order(self, reader: Reader, column: Column, point_bytes: np.ndarray) -> None:
        keys = read_series(reader, len(point_bytes), column.dtype, self.stored, expand=False)
        column.write(point_bytes, keys)

    def read_along_lines(self, reader: Reader, column: Column, point_bytes: np.ndarray) -> None:
        keys = read_series(reader, len(self.point_order.unique.order), column.dtype, self.unique)
        column.write(
            point_bytes, self.read_others(reader, keys, column.dtype), self.point_order.slots
        )

    def read_as_word(self, reader: Reader, column: Column, point_bytes: np.ndarray) -> None:
        require(column.offset + 4 <= point_bytes.shape[1], "a word overruns its point")
        self.read_along_lines(reader, column.as_word(), point_bytes)

    def read_others(self, reader: Reader, unique_keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """The keys of all points, by slot."""
        originals = self.point_order.originals
        require(len(unique_keys) or not len(originals), "it repeats points, but has none")
        repeats = read_series(reader, len(originals), DIFFERENCE, self.repeats)
        others = unique_keys.take(originals) + repeats, self.read_verbatim(reader, dtype)
        return np.concatenate([unique_keys, *others]) if any(map(len, others)) else unique_keys

    def read_verbatim(self, reader: Reader, dtype: np.dtype, expand: bool = True) -> np.ndarray:
        return read_series(
            reader, len(self.point_order.verbatim.order), dtype, self.verbatim, expand
        )

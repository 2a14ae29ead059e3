"""Codes one column of a cloud exactly: whole and in stored order, or kind by kind along lines."""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.fields.rules import LineOrder, StoredOrder
from serlic_ros.codec.fields.series import SeriesPlan, read_series
from serlic_ros.codec.frame.wire import Reader, Writer
from serlic_ros.codec.order.lines import Scan, places_on_lines
from serlic_ros.codec.order.neighbours import find_neighbours
from serlic_ros.codec.order.point_order import PointOrder

DIFFERENCE = np.dtype(np.int64)


class FieldCoder:
    """Columns are read in the order of writing, as later ones draw on earlier ones.

    All keys are in stored order, except where a name says `unique`.
    """

    def __init__(self, point_order: PointOrder, unique: LineOrder) -> None:
        self.point_order, self.unique = point_order, unique
        self.stored = StoredOrder(point_order.lines)
        self.repeats = self._by_place(point_order.repeats)
        self.verbatim = self._by_place(point_order.verbatim)

    def _by_place(self, part: Scan) -> LineOrder:
        """Without positions, the point above is the one at the same place in its line."""
        whole = self.point_order.scan
        return LineOrder(
            lambda: find_neighbours(
                part, places_on_lines(whole).take(part.order).astype(np.float32)
            )
        )

    def write(self, writer: Writer, plans: list[SeriesPlan]) -> None:
        """One plan for stored order, or one for each kind of point."""
        writer.number(len(plans) > 1)
        for plan in plans:
            plan.write(writer)

    def read_in_stored_order(self, reader: Reader, dtype: np.dtype) -> np.ndarray:
        return read_series(reader, len(self.point_order.lines), dtype, self.stored)

    def read_along_lines(self, reader: Reader, dtype: np.dtype) -> np.ndarray:
        unique_keys = read_series(reader, len(self.point_order.unique.order), dtype, self.unique)
        return self.read_others(reader, unique_keys, dtype)

    def read_others(self, reader: Reader, unique_keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
        point_order = self.point_order
        keys = np.zeros(len(point_order.lines), np.int64)
        keys[point_order.unique.order] = unique_keys
        differences = read_series(reader, len(point_order.originals), DIFFERENCE, self.repeats)
        keys[point_order.repeats.order] = keys.take(point_order.originals) + differences
        keys[point_order.verbatim.order] = self.read_verbatim(reader, dtype)
        return keys

    def read_verbatim(self, reader: Reader, dtype: np.dtype) -> np.ndarray:
        return read_series(reader, len(self.point_order.verbatim.order), dtype, self.verbatim)

"""Codes one column of a cloud exactly: whole and in stored order, or kind by kind along lines."""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.fields.rules import LineOrder, StoredOrder
from serlic_ros.codec.fields.series import SeriesPlan, read_series
from serlic_ros.codec.frame.columns import IN_PLACE
from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.codec.order.lines import Scan, places_on_lines
from serlic_ros.codec.order.neighbours import find_neighbours
from serlic_ros.codec.order.point_order import PointOrder

DIFFERENCE = np.dtype(np.int64)
Keys = tuple[np.ndarray, np.ndarray]  # and the slots that `Column.write` takes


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

    def write(self, writer: Writer, plans: list[SeriesPlan]) -> None:
        """One plan for stored order, or one for each kind of point."""
        writer.number(len(plans) > 1)
        for plan in plans:
            plan.write(writer)

    def read_in_stored_order(self, reader: Reader, dtype: np.dtype) -> Keys:
        count = len(self.point_order.lines)
        return read_series(reader, count, dtype, self.stored, expand=False), IN_PLACE

    def read_along_lines(self, reader: Reader, dtype: np.dtype) -> Keys:
        unique_keys = read_series(reader, len(self.point_order.unique.order), dtype, self.unique)
        return self.read_others(reader, unique_keys, dtype), self.point_order.slots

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

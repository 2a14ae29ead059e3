"""Codes one column of a cloud exactly: whole and in stored order, or kind by kind along lines."""

from __future__ import annotations

import numpy as np

from serlic_ros.codec.layout import Layout
from serlic_ros.codec.orders import LineOrder, StoredOrder
from serlic_ros.codec.scan import Scan, find_neighbours, places_on_lines
from serlic_ros.codec.series import Plan, plan_series, read_series
from serlic_ros.codec.wire import Reader, Writer

_DIFFERENCE = np.dtype(np.int64)
_CHEAP_BITS = 0.3  # a point; a column this cheap in stored order is not tried along lines


class FieldCoder:
    """Columns are read in the order of writing, as later ones draw on earlier ones.

    All keys are in stored order, except where a name says `fresh`.
    """

    def __init__(self, layout: Layout, fresh: LineOrder) -> None:
        self._layout, self._fresh = layout, fresh
        self._stored = StoredOrder(layout.lines)
        self._repeats = self._by_place(layout.repeats)
        self._verbatim = self._by_place(layout.verbatim)

    def _by_place(self, part: Scan) -> LineOrder:
        """Without positions, the point above is the one at the same place in its line."""
        whole = self._layout.scan
        return LineOrder(
            lambda: find_neighbours(
                part, places_on_lines(whole).take(part.order).astype(np.float32)
            )
        )

    def write(self, writer: Writer, keys: np.ndarray, dtype: np.dtype, by_kind: bool) -> None:
        """`by_kind` says that the column is a measurement, so stored order need not be tried."""
        options = [] if by_kind else [[plan_series(keys, dtype, self._stored)]]
        if by_kind or options[0][0].bits > _CHEAP_BITS * len(keys):
            fresh = plan_series(
                keys.take(self._layout.fresh.order), dtype, self._fresh, not by_kind
            )
            options.append([fresh, *self._plan_others(keys, dtype)])
        plans = min(options, key=lambda option: sum(plan.bits for plan in option))
        writer.number(len(plans) > 1)
        for plan in plans:
            plan.write(writer)

    def read(self, reader: Reader, dtype: np.dtype) -> np.ndarray:
        if not reader.number(1):
            return read_series(reader, len(self._layout.lines), dtype, self._stored)
        fresh_keys = read_series(reader, len(self._layout.fresh.order), dtype, self._fresh)
        return self.read_others(reader, fresh_keys, dtype)

    def write_others(self, writer: Writer, keys: np.ndarray, dtype: np.dtype) -> None:
        """For a column whose FRESH points are coded elsewhere."""
        for plan in self._plan_others(keys, dtype):
            plan.write(writer)

    def _plan_others(self, keys: np.ndarray, dtype: np.dtype) -> list[Plan]:
        layout = self._layout
        differences = keys.take(layout.repeats.order) - keys.take(layout.originals)
        return [
            plan_series(differences, _DIFFERENCE, self._repeats),
            plan_series(keys.take(layout.verbatim.order), dtype, self._verbatim),
        ]

    def read_others(self, reader: Reader, fresh_keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
        layout = self._layout
        keys = np.zeros(len(layout.lines), np.int64)
        keys[layout.fresh.order] = fresh_keys
        differences = read_series(reader, len(layout.originals), _DIFFERENCE, self._repeats)
        keys[layout.repeats.order] = keys.take(layout.originals) + differences
        keys[layout.verbatim.order] = self.read_verbatim(reader, dtype)
        return keys

    def write_verbatim(self, writer: Writer, keys: np.ndarray, dtype: np.dtype) -> None:
        """Just the VERBATIM points, whose `keys` are in the order of their scan."""
        plan_series(keys, dtype, self._verbatim).write(writer)

    def read_verbatim(self, reader: Reader, dtype: np.dtype) -> np.ndarray:
        return read_series(reader, len(self._layout.verbatim.order), dtype, self._verbatim)

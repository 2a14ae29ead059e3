"""Decides whether a column is coded in stored order, or kind by kind along the lines."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from serlic_ros.cloud import REFLECTANCE_FIELDS
from serlic_ros.codec.analysis.hints import Choices
from serlic_ros.codec.analysis.rule_trials import Effort
from serlic_ros.codec.analysis.series_trials import USUAL, as_hint, plan_like, plan_series
from serlic_ros.codec.fields.coder import (
    ALONG_LINES,
    AS_WORD,
    DIFFERENCE,
    IN_STORED_ORDER,
    ColumnPlan,
    FieldCoder,
)
from serlic_ros.codec.fields.rules import Order
from serlic_ros.codec.fields.series import SeriesPlan
from serlic_ros.codec.frame.columns import PACKED_COLOURS, Column
from serlic_ros.codec.frame.storage import varying_bytes

_CHEAP_BITS = 0.3  # a point; a column this cheap in stored order is not tried along lines
_SERIES_BITS = 16.0  # the least that one takes
_MEASUREMENTS = (*REFLECTANCE_FIELDS, "ambient", "noise", "near_ir")
_PALETTE_SAMPLE, _MOST_COLOURS = 4096, 512


class FieldPlanner:
    """Plans each column just before it is written, since its trials draw on the earlier ones.

    Without `may_filter`, no time is spent on the adaptive filter.
    """

    def __init__(
        self,
        fields: FieldCoder,
        point_bytes: np.ndarray,
        columns: list[Column],
        choices: Choices,
        may_filter: bool,
    ) -> None:
        self._fields, self._order, self._point_bytes = fields, fields.point_order, point_bytes
        self._choices, self._may_filter = choices, may_filter
        self._varying = varying_bytes(point_bytes).tolist()
        self._taken: list[int] = []  # bytes that were coded with an earlier column
        self._colours: dict[str, int] = {}  # the first byte of each colour of four bytes
        for name in PACKED_COLOURS:
            offsets = [column.offset for column in columns if column.name == name]
            if offsets and offsets == list(range(offsets[0], offsets[0] + 4)):
                self._colours[name] = offsets[0]

    def column(self, column: Column) -> ColumnPlan:
        fields, count = self._fields, len(self._point_bytes)
        if column.offset in self._taken:
            return ColumnPlan(
                IN_STORED_ORDER, [plan_series(np.zeros(1, np.int64), column.dtype, fields.stored)]
            )
        if self._starts_palette(column):
            self._taken += range(column.offset, column.offset + 4)
            return self._along_lines(column.as_word(), is_measured=True)._replace(method=AS_WORD)
        if not any(self._varying[column.offset : column.offset + column.dtype.itemsize]):
            key = column.read(self._point_bytes[:1])
            return ColumnPlan(IN_STORED_ORDER, [plan_series(key, column.dtype, fields.stored)])
        is_measured = column.name.lower() in _MEASUREMENTS  # so stored order need not be tried
        known = self._choices.get(column, ALONG_LINES if is_measured else None)
        options = [] if known == ALONG_LINES else [self._in_stored_order(column)]
        if not options or (known is None and options[0].bits > _CHEAP_BITS * count):
            options.append(self._along_lines(column, is_measured))
        plan = min(options, key=lambda option: option.bits + _SERIES_BITS * len(option.series))
        self._choices[column] = plan.method
        return plan

    def _starts_palette(self, column: Column) -> bool:
        """Whether it is the first byte of a colour that takes few values."""
        if self._colours.get(column.name) != column.offset:
            return False
        step = len(self._point_bytes) // _PALETTE_SAMPLE | 1
        points = np.arange(0, len(self._point_bytes), step, dtype=np.int32)
        words = np.unique(column.as_word().read(self._point_bytes, points=points))
        return 1 < len(words) <= min(_MOST_COLOURS, len(points) // 4)

    def others(self, column: Column, keys: np.ndarray) -> list[SeriesPlan]:
        """For the repeats and the verbatim points, from the keys of all points by slot."""
        order, fields = self._order, self._fields
        first, end = len(order.unique.order), len(keys) - len(order.verbatim.order)
        changes = keys[first:end] - keys.take(order.originals)
        return [
            self._plan((column, "repeats"), changes, DIFFERENCE, fields.repeats),
            self._plan((column, "verbatim"), keys[end:], column.dtype, fields.verbatim),
        ]

    def verbatim(self, axis: Column) -> SeriesPlan:
        keys = axis.read(self._point_bytes, points=self._order.verbatim.order)
        return self._plan((axis, "verbatim"), keys, axis.dtype, self._fields.verbatim)

    def _in_stored_order(self, column: Column) -> ColumnPlan:
        keys = column.read(self._point_bytes)
        plan = self._plan((column, "stored"), keys, column.dtype, self._fields.stored)
        return ColumnPlan(IN_STORED_ORDER, [plan])

    def _along_lines(self, column: Column, is_measured: bool) -> ColumnPlan:
        keys = column.read(self._point_bytes, self._order.slots)
        is_second = column.name.lower() in REFLECTANCE_FIELDS and bool(self._fields.unique.modelled)
        effort = Effort(not is_measured, self._may_filter, is_second)
        name, unique = (column, effort), keys[: len(self._order.unique.order)]
        first = self._plan(name, unique, column.dtype, self._fields.unique, effort)
        return ColumnPlan(ALONG_LINES, [first, *self.others(column, keys)])

    def _plan(
        self,
        name: Hashable,
        keys: np.ndarray,
        dtype: np.dtype,
        order: Order,
        effort: Effort = USUAL,
    ) -> SeriesPlan:
        earlier = self._choices.get(name) if len(keys) else None
        if not (plan := earlier and plan_like(earlier, keys, order)):
            plan = plan_series(keys, dtype, order, effort)
            if len(keys):
                self._choices[name] = as_hint(plan)
        return plan

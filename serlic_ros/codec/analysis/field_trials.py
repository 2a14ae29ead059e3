"""Decides whether a column is coded in stored order, or kind by kind along the lines."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from serlic_ros.cloud import REFLECTANCE_FIELDS
from serlic_ros.codec.analysis.hints import Choices
from serlic_ros.codec.analysis.series_trials import as_hint, plan_like, plan_series
from serlic_ros.codec.fields.coder import DIFFERENCE, FieldCoder
from serlic_ros.codec.fields.rules import Order
from serlic_ros.codec.fields.series import SeriesPlan
from serlic_ros.codec.frame.columns import Column
from serlic_ros.codec.frame.storage import varying_bytes

_CHEAP_BITS = 0.3  # a point; a column this cheap in stored order is not tried along lines


class FieldPlanner:
    """Plans each column just before it is written, since its trials draw on the earlier ones.

    Without `may_filter`, no time is spent on the adaptive filter.
    """

    def __init__(
        self, fields: FieldCoder, point_bytes: np.ndarray, choices: Choices, may_filter: bool
    ) -> None:
        self._fields, self._order, self._point_bytes = fields, fields.point_order, point_bytes
        self._choices, self._may_filter = choices, may_filter
        self._varying = varying_bytes(point_bytes).tolist()

    def column(self, column: Column) -> list[SeriesPlan]:
        """One plan for stored order, or one for each kind of point."""
        if not any(self._varying[column.offset : column.offset + column.dtype.itemsize]):
            return [
                plan_series(column.read(self._point_bytes[:1]), column.dtype, self._fields.stored)
            ]
        is_measured = column.name.lower() in REFLECTANCE_FIELDS  # so stored order need not be tried
        is_stored = self._choices.get(column, False if is_measured else None)
        options = [] if is_stored is False else [self._in_stored_order(column)]
        if not options or (
            not is_stored and options[0][0].bits > _CHEAP_BITS * len(self._point_bytes)
        ):
            options.append(self._along_lines(column, may_follow=not is_measured))
        plans = min(options, key=lambda option: sum(plan.bits for plan in option))
        self._choices[column] = len(plans) == 1
        return plans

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

    def _in_stored_order(self, column: Column) -> list[SeriesPlan]:
        keys = column.read(self._point_bytes)
        return [self._plan((column, "stored"), keys, column.dtype, self._fields.stored)]

    def _along_lines(self, column: Column, may_follow: bool) -> list[SeriesPlan]:
        keys = column.read(self._point_bytes, self._order.slots)
        name, unique = (column, "unique", self._may_filter), keys[: len(self._order.unique.order)]
        first = self._plan(
            name, unique, column.dtype, self._fields.unique, may_follow, self._may_filter
        )
        return [first, *self.others(column, keys)]

    def _plan(
        self, name: Hashable, keys: np.ndarray, dtype: np.dtype, order: Order, *limits: bool
    ) -> SeriesPlan:
        earlier = self._choices.get(name) if len(keys) else None
        if not (plan := earlier and plan_like(earlier, keys, order)):
            plan = plan_series(keys, dtype, order, *limits)
            if len(keys):
                self._choices[name] = as_hint(plan)
        return plan

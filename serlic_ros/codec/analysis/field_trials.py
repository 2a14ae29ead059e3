"""Decides whether a column is coded in stored order, or kind by kind along the lines."""

from __future__ import annotations

import numpy as np

from serlic_ros.cloud import REFLECTANCE_FIELDS
from serlic_ros.codec.analysis.series_trials import plan_series
from serlic_ros.codec.fields.coder import DIFFERENCE, FieldCoder
from serlic_ros.codec.fields.series import SeriesPlan
from serlic_ros.codec.frame.columns import Column

_CHEAP_BITS = 0.3  # a point; a column this cheap in stored order is not tried along lines


def plan_column(
    fields: FieldCoder, column: Column, point_bytes: np.ndarray, may_filter: bool
) -> list[SeriesPlan]:
    keys, dtype = column.read(point_bytes), column.dtype
    is_measured = column.name.lower() in REFLECTANCE_FIELDS  # so stored order need not be tried
    options = [] if is_measured else [[plan_series(keys, dtype, fields.stored)]]
    if is_measured or options[0][0].bits > _CHEAP_BITS * len(keys):
        unique_keys = keys.take(fields.point_order.unique.order)
        unique = plan_series(unique_keys, dtype, fields.unique, not is_measured, may_filter)
        options.append([unique, *plan_others(fields, keys, dtype)])
    return min(options, key=lambda option: sum(plan.bits for plan in option))


def plan_others(fields: FieldCoder, keys: np.ndarray, dtype: np.dtype) -> list[SeriesPlan]:
    """For the repeats and the verbatim points."""
    order = fields.point_order
    differences = keys.take(order.repeats.order) - keys.take(order.originals)
    return [
        plan_series(differences, DIFFERENCE, fields.repeats),
        plan_series(keys.take(order.verbatim.order), dtype, fields.verbatim),
    ]


def plan_verbatim(fields: FieldCoder, axis: Column, point_bytes: np.ndarray) -> SeriesPlan:
    verbatim = point_bytes.take(fields.point_order.verbatim.order, axis=0)
    return plan_series(axis.read(verbatim), axis.dtype, fields.verbatim)

"""The two orders in which a field can be predicted, and the numbered rules that suit each."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.entropy.lanes import new_scratch
from serlic_ros.codec.entropy.residuals import Residuals, new_residuals
from serlic_ros.codec.entropy.tables import FindOwners
from serlic_ros.codec.fields import predictors
from serlic_ros.codec.fields.filtering import code_filtered, code_filtered_in_lanes
from serlic_ros.codec.fields.following import code_following, index_table
from serlic_ros.codec.fields.proportion import code_in_proportion
from serlic_ros.codec.order.lines import MAX_LINES
from serlic_ros.codec.order.neighbours import Neighbours
from serlic_ros.errors import FrameError
from serlic_ros.intrinsics import DOUBLE_LANES

RULES = {1: 4, 2: 7}  # how many each format version has
FILTER, FILTER_IN_LANES, PROPORTION, PROPORTION_BY_RANGE = 0, 4, 5, 6
_NOTHING = np.empty(0)


class Rule(NamedTuple):
    number: int
    gain: float = 0.0  # of a guide; or the rate at which a proportion changes
    is_steady: bool = False


def everything(count: int) -> np.ndarray:
    return np.array([[0, count]])


class StoredOrder:
    """All points as they are stored; the rules are those of `predictors.code_stored`."""

    def __init__(self, lines: np.ndarray) -> None:
        self._lines = lines

    def owners(self, _rule: Rule) -> FindOwners:
        return lambda contexts: np.arange(len(contexts))

    @cached_property
    def _links(self) -> np.ndarray:
        links = np.empty((2, len(self._lines)), np.int32)
        memory = np.full(MAX_LINES + predictors.PAIR_SLOTS, -1, np.int32)
        predictors.link_points(self._lines, memory[:MAX_LINES], memory[MAX_LINES:], links)
        return links

    def code(self, stream: Residuals, values: np.ndarray, rule: Rule, table: np.ndarray) -> None:
        self.code_spans(stream, values, everything(len(values)), rule, table)

    def code_spans(
        self, stream: Residuals, values: np.ndarray, spans: np.ndarray, rule: Rule, _: np.ndarray
    ) -> None:
        sizes = np.zeros(len(values), np.uint8)
        predictors.code_stored(stream, values, spans, rule.number, self._links, sizes)


class LineOrder:
    """Some points, line after line. Rule 0 is the adaptive filter; rule n follows guide n - 1.

    Rule 4 is that filter on several stretches at once; 5 and 6 are proportions.
    `guide` gives the changes of range
    (0), azimuth (1) or elevation (2).
    Neither it nor `find_neighbours` is called unless a field needs it.
    """

    def __init__(
        self,
        points: np.ndarray,
        find_neighbours: Callable[[], Neighbours],
        guide: Callable[[int], np.ndarray] | None = None,
    ) -> None:
        self._points, self._find_neighbours, self.guide = points, find_neighbours, guide
        self._surprises: list[np.ndarray] = []
        self._lead: np.ndarray | None = None
        self._lead_rule = FILTER
        self.modelled: tuple[np.ndarray, np.ndarray] | None = None

    @cached_property
    def neighbours(self) -> Neighbours:
        return self._find_neighbours()

    @cached_property
    def _basis(self) -> np.ndarray:
        if not self.modelled:
            raise FrameError("the frame is damaged: a field follows a reflectance that it lacks")
        ranks, numbers = self.modelled
        least = np.min(numbers, where=numbers > 0, initial=1.0)
        return np.maximum(numbers, 0.5 * least).take(ranks, mode="clip")

    @cached_property
    def _basis_by_range(self) -> np.ndarray:
        return self._basis * (np.square(self.guide(0).cumsum()) + 1.0 if self.guide else 1.0)

    def owners(self, rule: Rule) -> FindOwners:
        points = self._points
        end = len(points) // DOUBLE_LANES * DOUBLE_LANES * (rule.number == FILTER_IN_LANES)
        return lambda _: np.append(points[:end].reshape(DOUBLE_LANES, -1).T, points[end:])

    def learn_from(self, ranks: np.ndarray, numbers: np.ndarray, version: int) -> None:
        """Let later fields draw on the one that the model has coded: `numbers[ranks]`."""
        self.modelled = ranks, numbers
        self._lead, self._lead_rule = ranks, FILTER if version == 1 else FILTER_IN_LANES

    def code(self, stream: Residuals, values: np.ndarray, rule: Rule, table: np.ndarray) -> None:
        """Code a whole series. Later ones draw on what surprised the filter in it."""
        surprises = self.code_spans(stream, values, everything(len(values)), rule, table)
        if surprises is not None:
            self._surprises = [surprises, *self._surprises[:1]]

    def code_spans(
        self,
        stream: Residuals,
        values: np.ndarray,
        spans: np.ndarray,
        rule: Rule,
        table: np.ndarray,
    ) -> np.ndarray | None:
        count = len(values)
        if rule.number >= PROPORTION:
            basis = self._basis_by_range if rule.number == PROPORTION_BY_RANGE else self._basis
            code_in_proportion(stream, values, spans, basis, rule.gain)
            return None
        if rule.number not in (FILTER, FILTER_IN_LANES):
            changes = _NOTHING
            if rule.gain:
                changes = self.guide(rule.number - 1) if self.guide else np.zeros(count)
            index = index_table(table if rule.gain else _NOTHING)
            code_following(
                stream, values, spans, (table, index), changes, rule.gain, rule.is_steady
            )
            return None
        if self._lead is not None:
            lead, self._lead = self._lead, None
            self.code(new_residuals(count, predictors.CONTEXTS), lead, Rule(self._lead_rule), table)
        if not self._surprises:
            self._surprises = [np.zeros(count)] * 2
        latest, earlier = self._surprises
        above, surprises = self.neighbours.above, np.empty(count)
        if rule.number == FILTER:
            errors = np.zeros(count)
            code_filtered(stream, values, spans, above, (latest, earlier), surprises, errors)
        else:
            coded, known = np.empty((count, 2)), (latest, earlier)
            code_filtered_in_lanes(stream, new_scratch(), values, above, known, surprises, coded)
        return surprises


Order = StoredOrder | LineOrder

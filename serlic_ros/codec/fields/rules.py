"""The two orders in which a field can be predicted, and the numbered rules that suit each."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.entropy.residuals import Residuals, new_residuals
from serlic_ros.codec.fields import predictors
from serlic_ros.codec.order.lines import MAX_LINES
from serlic_ros.codec.order.neighbours import Neighbours

RULES = 4
FILTER = 0
_NOTHING = np.empty(0)


class Rule(NamedTuple):
    number: int
    gain: float = 0.0


def everything(count: int) -> np.ndarray:
    return np.array([[0, count]])


class StoredOrder:
    """All points as they are stored; the rules are those of `predictors.code_stored`."""

    def __init__(self, lines: np.ndarray) -> None:
        self._lines = lines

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

    `find_guides` gives the changes of range, azimuth and elevation, float64 [3, points].
    Neither it nor `find_neighbours` is called unless a field needs it.
    """

    def __init__(
        self,
        find_neighbours: Callable[[], Neighbours],
        find_guides: Callable[[], np.ndarray] | None = None,
    ) -> None:
        self._find_neighbours, self._find_guides = find_neighbours, find_guides
        self.has_guides = find_guides is not None
        self._surprises: list[np.ndarray] = []
        self._lead: np.ndarray | None = None

    @cached_property
    def neighbours(self) -> Neighbours:
        return self._find_neighbours()

    @cached_property
    def guides(self) -> np.ndarray:
        return (
            self._find_guides() if self._find_guides else np.zeros((3, len(self.neighbours.above)))
        )

    def learn_from(self, ranks: np.ndarray) -> None:
        """Let the adaptive filter draw on a field that the network has coded."""
        self._lead = ranks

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
        if rule.number != FILTER:
            changes = self.guides[rule.number - 1] if rule.gain else _NOTHING
            predictors.code_following(stream, values, spans, table, changes, rule.gain)
            return None
        if self._lead is not None:
            lead, self._lead = self._lead, None
            self.code(new_residuals(count, predictors.CONTEXTS), lead, rule, table)
        surprises, errors, none = np.zeros((3, count))
        latest, earlier, *_ = *self._surprises, none, none
        known = latest, earlier
        predictors.code_smooth(
            stream, values, spans, self.neighbours.above, known, surprises, errors
        )
        return surprises


Order = StoredOrder | LineOrder

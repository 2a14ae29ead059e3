"""The two orders in which a field can be predicted, and the numbered rules that suit each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from serlic_ros.codec import predictors
from serlic_ros.codec.residuals import Residuals, new_residuals
from serlic_ros.codec.scan import MAX_LINES, Neighbours

RULES = 4
_SMOOTH = 0
_NOTHING = np.empty(0)


class Rule(NamedTuple):
    number: int
    gain: float = 0.0


def everything(count: int) -> np.ndarray:
    return np.array([[0, count]])


def places_in(spans: np.ndarray) -> np.ndarray:
    return (spans[:, :1] + np.arange(spans[0, 1] - spans[0, 0])).ravel()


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

    def suggest(self, _numbers: np.ndarray | None, _spans: np.ndarray) -> Iterator[Rule]:
        return map(Rule, (predictors.ON_LINE, predictors.PREVIOUS, predictors.AS_LAST_TIME))

    def run(
        self, stream: Residuals, values: np.ndarray, spans: np.ndarray, rule: Rule, _: np.ndarray
    ) -> None:
        sizes = np.zeros(len(values), np.uint8)
        predictors.code_stored(stream, values, spans, rule.number, self._links, sizes)


class LineOrder:
    """Some points, line after line. Rule 0 is the smooth filter; rule n follows guide n - 1.

    `find_guides` gives the changes of range, azimuth and elevation, float64 [3, points].
    Neither it nor `find_neighbours` is called unless a field needs it.
    """

    def __init__(
        self,
        find_neighbours: Callable[[], Neighbours],
        find_guides: Callable[[], np.ndarray] | None = None,
    ) -> None:
        self._find_neighbours, self._find_guides = find_neighbours, find_guides
        self.is_hurried = False  # then the smooth filter, which takes longest, is not suggested
        self._surprises: list[np.ndarray] = []
        self._lead: np.ndarray | None = None

    @cached_property
    def neighbours(self) -> Neighbours:
        return self._find_neighbours()

    @cached_property
    def _guides(self) -> np.ndarray:
        return (
            self._find_guides() if self._find_guides else np.zeros((3, len(self.neighbours.above)))
        )

    def learn_from(self, ranks: np.ndarray) -> None:
        """Let the smooth filter draw on a field that the network has coded."""
        self._lead = ranks

    def suggest(self, numbers: np.ndarray | None, spans: np.ndarray) -> Iterator[Rule]:
        """`numbers`, if given, are what the values within `spans` stand for."""
        yield Rule(1)
        if self._find_guides and numbers is not None:
            for guide, changes in enumerate(self._guides[:, places_in(spans)[1:]]):
                if gain := _find_gain(np.diff(numbers), changes):
                    yield Rule(1 + guide, gain)
        if not self.is_hurried:
            yield Rule(_SMOOTH)

    def run(
        self,
        stream: Residuals,
        values: np.ndarray,
        spans: np.ndarray,
        rule: Rule,
        table: np.ndarray,
    ) -> None:
        count = len(values)
        if rule.number != _SMOOTH:
            changes = self._guides[rule.number - 1] if rule.gain else _NOTHING
            predictors.code_following(stream, values, spans, table, changes, rule.gain)
            return
        if self._lead is not None:
            lead, self._lead = self._lead, None
            self.run(
                new_residuals(count, predictors.CONTEXTS), lead, everything(count), rule, table
            )
        surprises, errors, none = np.zeros((3, count))
        latest, earlier, *_ = *self._surprises, none, none
        known = latest, earlier
        predictors.code_smooth(
            stream, values, spans, self.neighbours.above, known, surprises, errors
        )
        if spans[0, 1] == count:  # not a trial
            self._surprises = [surprises, *self._surprises[:1]]


Order = StoredOrder | LineOrder


def _find_gain(changes: np.ndarray, guide: np.ndarray) -> float:
    """The factor that turns most of the guide's larger changes into the field's; 0 if none does."""
    larger = np.argpartition(np.abs(guide), len(guide) // 2)[len(guide) // 2 :]
    changes, guide = changes[larger], guide[larger]
    with np.errstate(all="ignore"):
        ratios = changes / guide
        middle = np.partition(ratios, len(ratios) // 2)[len(ratios) // 2]
        agree = np.abs(ratios - middle) < 0.2 * abs(middle)
        if 2 * agree.sum() < len(agree):
            return 0.0
        gain = float(changes[agree] @ guide[agree] / (guide[agree] @ guide[agree]))
    rounded = float(f"{gain:.2g}")
    return rounded if abs(rounded - gain) < 1e-3 * abs(gain) else gain

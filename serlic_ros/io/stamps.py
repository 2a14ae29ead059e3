"""Find the frame whose stamp is nearest a time, and read few others."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from serlic_ros.io.blocks import Block

_SPOT_CHECKS = 8  # of a topic's order, beside those that the search makes anyway
_MARGIN = 2  # blocks on each side, since a driver may swap neighbours


class StampSearch:
    """A topic's stamps nearly always rise. If any that is read shows otherwise, all are read."""

    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks
        self._series = defaultdict[tuple[object, str], list[int]](list)  # by bag and topic
        for number, block in enumerate(blocks):
            for topic in block.counts:
                self._series[block.source, topic].append(number)
        self._known: dict[int, list[tuple[str, int | None]]] = {}

    def nearest(self, time: int) -> tuple[int, int] | None:
        """Its block, and its place there; the first of equals. None if there are no stamps."""
        near = [
            (abs(stamp - time), number, place, stamp)
            for (_, topic), series in self._series.items()
            for number in self._candidates(series, topic, time)
            for place, stamp in self._stamps(number, topic)
        ]
        return min(near)[1:3] if any(stamp for *_, stamp in near) else None

    def _candidates(self, series: list[int], topic: str, time: int) -> list[int]:
        def first_stamp(number: int) -> int:
            return next(self._stamps(number, topic), (0, time))[1]

        for number in (*series[:: len(series) // _SPOT_CHECKS + 1], series[-1]):
            first_stamp(number)
        if not first_stamp(series[0]) < time <= first_stamp(series[-1]):
            place = len(series) * (time > first_stamp(series[0]))
        else:
            place = bisect_left(series, time, key=first_stamp)
        near = series[max(0, place - 1 - _MARGIN) : place + _MARGIN]
        seen = [number for number in series if number in self._known or number in near]
        stamps = [stamp for number in seen for _, stamp in self._stamps(number, topic)]
        is_whole = len(stamps) == sum(self._blocks[number].counts[topic] for number in seen)
        return seen if is_whole and all(a <= b for a, b in pairwise(stamps)) else series

    def _stamps(self, number: int, topic: str) -> Iterator[tuple[int, int]]:
        if number not in self._known:
            block = self._blocks[number]
            self._known[number] = list(zip(block.topics(), block.stamps(), strict=True))
        for place, (name, stamp) in enumerate(self._known[number]):
            if name == topic and stamp is not None:
                yield place, stamp

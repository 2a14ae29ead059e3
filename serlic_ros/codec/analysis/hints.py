"""Lets the frames of a stream reuse the choices of an earlier one, and so skip most trials.

Only the encoder knows of this: each frame still says all that its decoder needs.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Hashable, Iterator
from typing import Any

from serlic_ros.cloud import Cloud

_GROUP = 16  # frames; the first of them makes every trial

Choices = dict[Hashable, Any]


class Hints:
    """What one frame may take over. That does not depend on which thread gets there first."""

    def __init__(self, leader: Hints | None = None) -> None:
        self._leader, self._is_done = leader, threading.Event()
        self._source: Any = None
        self._points = 0
        self._choices: Choices = {}

    def choices_for(self, cloud: Cloud) -> Choices:
        """Those of the group's first frame, if that was like this one. Trials add their own."""
        self._source = cloud.header.frame_id, cloud.fields, cloud.point_step
        self._points = cloud.height * cloud.width
        if leader := self._leader:
            leader._is_done.wait()
            if (
                leader._source == self._source
                and self._points / 2 < leader._points < 2 * self._points
            ):
                self._choices = leader._choices.copy()
        return self._choices

    def close(self) -> None:
        self._is_done.set()


def stream_hints() -> Iterator[Hints]:
    """For each frame in turn. Each must reach `Encoder.build_contexts`, or later ones wait."""
    while True:
        yield (leader := Hints())
        yield from map(Hints, itertools.repeat(leader, _GROUP - 1))

"""What the link to one viewer carries, judged by how long its frames take to be acknowledged."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

FIRST_CAPACITY = 15_000.0  # bytes a second
_LEAST_CAPACITY = 8_000.0
_RECENT = 5  # frames
_FEW = 3  # frames that may always be on the way
_USUAL_DELAY = 0.2  # until one is measured
_HEARTBEAT_SECONDS = 0.04  # until a loss is noticed
_UNEXPLAINED = 2.2  # resends of one packet; a frame that takes longer shows a slower link
_TOGETHER_SECONDS = 0.003
_BACK_OFF = 0.85  # after two slow frames, which may only have lost a packet each
# A traffic shaper seems endlessly fast until it is full. So after the link has set a limit, the
# estimate grows slowly for some frames, though tenfold in all.
_CAREFUL_FRAMES, _SLOW_GROWTH, _FAST_GROWTH = 60, 1.04, 1.3
_GROWTH_IN_A_TRIP = 1.6


class _Sent(NamedTuple):
    sequence: int
    size: int
    at: float
    capacity: float  # the estimate at that time


class LinkEstimate:
    """A frame's round trip is the link's own delay, plus its size over the capacity.

    The first frames are small, so they tell the delay. All times are the sender's.
    """

    def __init__(self) -> None:
        self.capacity = FIRST_CAPACITY
        self._delay = math.inf  # the round trip of a small frame
        self._on_the_way: deque[_Sent] = deque()
        self._trips: deque[float] = deque(maxlen=_RECENT)
        self._rates: deque[float] = deque(maxlen=_RECENT)
        self._last_arrival = -math.inf
        self._careful_frames = self._least_frames = 0

    def on_sent(self, sequence: int, size: int, now: float) -> None:
        self._on_the_way.append(_Sent(sequence, size, now, self.capacity))

    def on_arrival(self, sequence: int, at: float, most: float) -> None:
        """A frame has arrived, and none before it still will. A capacity above `most` is no use."""
        sent = next((sent for sent in self._on_the_way if sent.sequence == sequence), None)
        if sent is None:
            return
        while self._on_the_way and self._on_the_way[0].sequence <= sequence:
            self._on_the_way.popleft()
        before, self._last_arrival = self._last_arrival, at
        if at - before < _TOGETHER_SECONDS:  # it waited for a lost packet of the one before
            return
        self._trips.append(at - sent.at)
        self._follow_delay(sent)
        if self._delay < math.inf:
            # The link began on this frame when it was sent, or when the one before was through.
            busy = at - max(sent.at + self._delay, before)
            self._follow_rate(sent, busy)
            self.capacity = max(min(self.capacity, most), _LEAST_CAPACITY)

    def lateness(self) -> float:
        """How much longer the last frames took than a small one on an idle link."""
        return max(median(self._trips) - self._delay, 0) if self._trips else 0

    def is_blocked(self, now: float) -> bool:
        """A few frames are on the way, and one lost packet would not explain the oldest's delay."""
        if len(self._on_the_way) < _FEW:
            return False
        oldest = self._on_the_way[0]
        expected = self._known_delay() + oldest.size / self.capacity
        return now - oldest.at > expected + self._resend_seconds()

    def _follow_delay(self, sent: _Sent) -> None:
        self._least_frames = self._least_frames + 1 if sent.capacity <= _LEAST_CAPACITY else 0
        if self._least_frames > 2 * _RECENT:  # even the smallest are late: the route is longer now
            self._delay, self._least_frames, self._careful_frames = math.inf, 0, 0
        if len(self._trips) >= _FEW:
            self._delay = min(self._delay, median(self._trips))

    def _follow_rate(self, sent: _Sent, busy: float) -> None:
        """A lost packet makes one frame look slow, so the best of the recent ones counts."""
        if busy > sent.size / sent.capacity + _UNEXPLAINED * self._resend_seconds():
            self._rates.clear()
        self._rates.append(sent.size / max(busy, 1e-4))
        best, last = max(self._rates), list(self._rates)[-2:]
        if max(last) < self.capacity:
            self.capacity = min(best, max(_BACK_OFF * self.capacity, *last))
            self._careful_frames = _CAREFUL_FRAMES
        elif last[-1] > self.capacity:
            self._careful_frames -= 1
            grown = self.capacity * (_SLOW_GROWTH if self._careful_frames > 0 else _FAST_GROWTH)
            limit = min(last[-1], _GROWTH_IN_A_TRIP * sent.capacity)
            self.capacity = max(self.capacity, min(grown, limit))

    def _resend_seconds(self) -> float:
        """What a lost packet costs its frame."""
        return self._known_delay() + _HEARTBEAT_SECONDS

    def _known_delay(self) -> float:
        return self._delay if self._delay < math.inf else min(self._trips, default=_USUAL_DELAY)

"""Decides what the limited topic sends for each cloud: the full frame, a preview, or nothing."""

import math
from collections import deque
from statistics import fmean, median

from serlic_ros.model.travel import REPEAT_SECONDS
from serlic_ros.nodes.link.capacity import FIRST_CAPACITY, LinkEstimate

_ON_THE_WIRE = 1.1  # bytes for each of a frame's, with the headers of RTPS, UDP, IP and Ethernet
_MESSAGE_BYTES = 150  # around each frame
_LEAST_PREVIEW = 200
_CEILING_FILL = 0.95  # so that a larger frame now and then costs no other its place
_BURST_SECONDS = 0.3
# A preview takes this share of the time between clouds to cross the link. The rest is for packets
# that are sent again, for other topics, and for a link that slows down.
_PREVIEW_FILL = 0.45
# The time to code a preview grows with its bytes. It may take this share of a core, unless that
# would leave it fewer bytes than this.
_CPU_SHARE, _ALWAYS_AFFORDABLE = 0.35, 20_000
_USUAL_CODING_RATE = 1e6  # bytes a CPU second, until it is measured
_FULL_FILL = 0.8  # of the link, at most, for full frames to be tried
_ROOM_TO_RETURN = 0.9  # of the ceiling: the same
_LATE_PERIODS = 2.0  # full frames that are this late do not fit after all
_FIRST_RETRY, _LAST_RETRY = 2.0, 64.0  # seconds until they are tried again, doubling
_SILENT_SECONDS = 1.0
_PROBE_SECONDS = 1.0
_LONGEST_PERIOD = 5.0


class RateControl:
    """Keeps to `max_mbps`, and below that to the slowest viewer's link. Not thread-safe."""

    def __init__(self, max_mbps: float, model_bytes: int = 0) -> None:
        self.max_mbps = max_mbps
        self._model_rate = model_bytes / REPEAT_SECONDS  # it travels with the full frames
        self._links: dict[int, LinkEstimate] = {}  # by viewer
        self._heard_at: dict[int, float] = {}
        self._viewers = 0
        self._gaps: deque[float] = deque(maxlen=15)
        self._period = 0.1
        self._cloud_at: float | None = None
        self._sent_at = -math.inf
        self._credit = 0.0  # bytes under the ceiling, just after the last frame
        self._full_sizes: deque[int] = deque(maxlen=10)
        self._coding_rates: deque[float] = deque(maxlen=5)  # of previews, in bytes a CPU second
        self._is_full = True  # until one is known not to fit
        self._retry_at, self._retry_seconds = -math.inf, _FIRST_RETRY

    def on_cloud(self, now: float, viewers: int, is_latched: bool = False) -> None:
        """`viewers` is how many decoders offer acknowledgements, whether heard yet or not."""
        if self._cloud_at is not None:
            self._gaps.append(now - self._cloud_at)
            self._period = min(median(self._gaps), _LONGEST_PERIOD)
        elif is_latched:  # it may be the only one
            self._period = _LONGEST_PERIOD
        self._cloud_at, self._viewers = now, viewers
        by_silence = sorted(self._heard_at, key=self._heard_at.__getitem__, reverse=True)
        for viewer in by_silence[viewers:]:
            del self._links[viewer], self._heard_at[viewer]

    def on_full_frame(self, size: int) -> None:
        """One has been coded, whether for this topic or not."""
        self._full_sizes.append(size)

    def on_preview(self, size: int, cpu_seconds: float) -> None:
        self._coding_rates.append(size / max(cpu_seconds, 1e-6))

    def on_sent(self, sequence: int, size: int, now: float) -> None:
        self._credit = self._credit_at(now) - size - _MESSAGE_BYTES
        self._sent_at = now
        for link in self._links.values():
            link.on_sent(sequence, size + _MESSAGE_BYTES, now)

    def on_ack(self, viewer: int, sequence: int, held_seconds: float, now: float) -> bool:
        """Returns whether the viewer is new."""
        if is_new := viewer not in self._links:
            self._links[viewer] = LinkEstimate()
        self._heard_at[viewer] = now
        self._links[viewer].on_arrival(
            sequence, now - held_seconds, self._ceiling() / _PREVIEW_FILL
        )
        return is_new

    def full_frames_fit(self, now: float) -> bool:
        if not self._full_sizes:
            return not self._viewers
        rate = (fmean(self._full_sizes) + _MESSAGE_BYTES) / max(self._period, 1e-3)
        rate += self._model_rate
        if not self._is_full:
            room = min(_ROOM_TO_RETURN * self._ceiling(), _FULL_FILL * self._capacity())
            self._is_full = rate <= room and now >= self._retry_at
        elif rate > min(self._ceiling(), 4 * self._capacity()):  # as when a viewer has just joined
            self._is_full = False
        elif any(link.lateness() > _LATE_PERIODS * self._period for link in self._followed()):
            has_lasted = now - self._retry_at > _LAST_RETRY
            longer = min(2 * self._retry_seconds, _LAST_RETRY)
            self._retry_seconds = _FIRST_RETRY if has_lasted else longer
            self._is_full, self._retry_at = False, now + self._retry_seconds
        return self._is_full

    def has_room(self, now: float) -> bool:
        is_blocked = any(link.is_blocked(now) for link in self._followed())
        return self._credit_at(now) >= 0 and not is_blocked

    def preview_bytes(self, now: float) -> int:
        """The budget of a preview now, or 0 to leave the cloud out."""
        if self.has_room(now):
            rate = min(_CEILING_FILL * self._ceiling(), _PREVIEW_FILL * self._capacity())
            affordable = (
                _CPU_SHARE * self._period * median(self._coding_rates or [_USUAL_CODING_RATE])
            )
            size = min(rate * self._period - _MESSAGE_BYTES, max(affordable, _ALWAYS_AFFORDABLE))
            return max(int(size), _LEAST_PREVIEW)
        # A viewer that is heard, yet gets nothing, may have missed all that was on the way.
        is_heard = now - max(self._heard_at.values(), default=-math.inf) < _SILENT_SECONDS
        is_due = self._credit_at(now) >= 0 and now - self._sent_at > _PROBE_SECONDS
        return _LEAST_PREVIEW if is_heard and is_due else 0

    def link_mbps(self) -> float | None:
        """None without a viewer. It is measured only as far as the ceiling can use it."""
        return self._capacity() * _ON_THE_WIRE * 8e-6 if self._viewers else None

    def _ceiling(self) -> float:
        return self.max_mbps * 1e6 / 8 / _ON_THE_WIRE

    def _credit_at(self, now: float) -> float:
        earned = (now - self._sent_at) * self._ceiling()
        return min(self._credit + earned, _BURST_SECONDS * self._ceiling())

    def _capacity(self) -> float:
        unheard = FIRST_CAPACITY if self._viewers else math.inf
        return min((link.capacity for link in self._followed()), default=unheard)

    def _followed(self) -> list[LinkEstimate]:
        """A viewer that has gone silent does not hold up one that has not."""
        since = max(self._heard_at.values(), default=0) - _SILENT_SECONDS
        return [link for viewer, link in self._links.items() if self._heard_at[viewer] > since]

"""The rate control against a model of a link, in simulated time. test_links.py has real ones."""

import heapq
import math
import random
from typing import NamedTuple

import pytest

from serlic_ros.nodes.link.rate_control import RateControl

PERIOD, FULL, WIRE = 0.1, 190_000, 1.1


class Frame(NamedTuple):
    at: float
    size: int
    late: float


class Drive:
    """A sensor, and one viewer behind a link. A lost packet costs its frame a second round trip."""

    def __init__(self, max_mbps, mbps, delay=0.05, loss=0.01, burst=0, viewers=1):
        self.control = RateControl(max_mbps)
        self.control.on_preview(FULL, cpu_seconds=0.01)
        self.mbps, self.delay, self.loss, self.burst = mbps, delay, loss, burst
        self.viewers, self.is_heard = viewers, True
        self.now = self._free_at = self._arrived_at = 0.0
        self._acks, self._sequence, self._acked = [], 0, (0, 0.0)
        self._chance = random.Random(0)

    def run(self, seconds):
        frames = []
        for _ in range(round(seconds / PERIOD)):
            self.now += PERIOD
            self._hear_acks()
            self.control.on_cloud(self.now, self.viewers)
            self.control.on_full_frame(FULL)
            is_full = self.control.full_frames_fit(self.now) and self.control.has_room(self.now)
            if size := FULL if is_full else self.control.preview_bytes(self.now):
                frames.append(self._send(size))
        return frames

    def _hear_acks(self):
        if self.viewers and self.is_heard:
            while self._acks and self._acks[0][1] <= self.now:
                self._acked = heapq.heappop(self._acks)
                self.control.on_ack(1, self._acked[0], 0, self._acked[1])
            self.control.on_ack(1, self._acked[0], self.now - self._acked[1], self.now)

    def _send(self, size):
        self._sequence += 1
        self.control.on_sent(self._sequence, size, self.now)
        rate = self.mbps * 1e6 / 8
        self._free_at = max(self._free_at, self.now - self.burst / rate) + WIRE * size / rate
        at = max(self._free_at, self.now) + self.delay + self._chance.uniform(0, 0.005)
        if self._chance.random() > (1 - self.loss) ** math.ceil(size / 1300):
            at += 2 * self.delay + 0.02
        self._arrived_at = max(self._arrived_at, at)
        heapq.heappush(self._acks, (self._sequence, self._arrived_at + self.delay))
        return Frame(self.now, size, self._arrived_at - self.now)


def mbps(frames, seconds):
    return 8e-6 * WIRE * sum(frame.size for frame in frames) / seconds


@pytest.mark.parametrize("ceiling", [0.1, 1, 4, 16])
def test_without_acknowledgements_previews_fill_the_ceiling(ceiling):
    frames = Drive(ceiling, math.inf, viewers=0).run(30)
    assert len(frames) == 300
    assert 0.8 * ceiling < mbps(frames, 30) < ceiling


@pytest.mark.parametrize(("cpu_seconds", "size"), [(0.07, 50_000), (1, 20_000)])
def test_a_preview_is_no_larger_than_the_cpu_affords(cpu_seconds, size):
    control = RateControl(16)
    control.on_preview(100_000, cpu_seconds)
    assert control.preview_bytes(0) == pytest.approx(size, abs=1)


def test_full_frames_are_sent_while_they_fit_a_ceiling_that_changes():
    drive = Drive(20, math.inf, viewers=0)
    assert {frame.size for frame in drive.run(5)} == {FULL}
    drive.control.max_mbps = 2
    assert mbps(drive.run(5), 5) < 2.2
    drive.control.max_mbps = 20
    assert {frame.size for frame in drive.run(5)} == {FULL}


@pytest.mark.parametrize("burst", [0, 16_000], ids=["line", "shaper"])
@pytest.mark.parametrize("delay", [0.002, 0.05])
@pytest.mark.parametrize("link", [0.5, 1, 4])
def test_previews_follow_a_link_far_below_the_ceiling(link, delay, burst):
    drive = Drive(100, link, delay, burst=burst)
    drive.run(10)
    frames = drive.run(60)
    assert len(frames) > 0.95 * 600
    assert 0.25 * link < mbps(frames, 60) < link
    assert sorted(frame.late for frame in frames)[len(frames) // 2] < delay + 0.07


def test_a_long_delay_costs_no_frame():
    drive = Drive(100, 4, delay=0.3, loss=0)
    drive.run(10)
    frames = drive.run(30)
    assert len(frames) == 300
    assert mbps(frames, 30) > 1.5


@pytest.mark.parametrize("loss", [0, 0.01])
def test_a_fast_link_gets_the_full_frames(loss):
    drive = Drive(100, 50, delay=0.005, loss=loss)
    drive.run(5)
    assert [frame.size for frame in drive.run(30)] == [FULL] * 300


@pytest.mark.parametrize(("fast", "seconds"), [(10, 2), (50, 6)])
def test_a_link_that_falls_and_comes_back(fast, seconds):
    drive = Drive(100, fast, loss=0)
    before = drive.run(10)[-1].size
    drive.mbps, fell_at = 1, drive.now
    late = [frame for frame in drive.run(15) if frame.late > 0.5 and frame.size > 1000]
    assert len(late) <= 6
    assert late[-1].at + late[-1].late < fell_at + seconds
    drive.mbps = fast
    assert drive.run(10)[-1].size > 0.8 * before


def test_a_silent_viewer_gets_a_few_frames_and_one_that_has_left_holds_nothing_up():
    drive = Drive(2, 10)
    drive.run(10)
    drive.is_heard = False
    assert len(drive.run(10)) <= 4
    drive.viewers = 0
    assert len(drive.run(1)) == 10


def test_a_longer_route_is_not_taken_for_a_slow_link():
    drive = Drive(100, 4, delay=0.005, loss=0)
    before = drive.run(10)[-1].size
    drive.delay = 0.1
    assert drive.run(15)[-1].size > 0.8 * before

"""Draws the frames to train on from inputs of any size, and keeps some aside."""

from __future__ import annotations

import heapq
import statistics
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from serlic_ros.cloud import Cloud
from serlic_ros.errors import ModelError
from serlic_ros.training.examples import Sweep, to_sweeps

MAX_POINTS = 16_000_000  # in memory, from all inputs together
_ASIDE_EVERY = 10
_USUAL_PERIOD = 0.1  # for scan files, which have no stamps


class Sample(NamedTuple):
    sources: list[list[Sweep]]  # to train on, by input
    aside: list[Cloud]
    frames_read: int
    period: float  # seconds from one cloud to the next


def draw_sample(
    inputs: list[Iterable[Cloud]], random: np.random.Generator, max_points: int = MAX_POINTS
) -> Sample:
    """Each input is read once, and only a fair sample of its frames is held."""
    periods: list[float] = []
    drawn = [
        _reservoir(_timed(clouds, periods), max_points // len(inputs), random) for clouds in inputs
    ]
    frames = [
        (source, cloud, sweep)
        for source, (clouds, _) in enumerate(drawn)
        for cloud in clouds
        for sweep in to_sweeps([cloud])
    ]
    frames_read = sum(count for _, count in drawn)
    if len(frames) < 2:
        raise ModelError(
            "training needs at least 2 clouds with x, y, z and a reflectance field that varies, "
            f"such as intensity; {len(frames)} of the {frames_read} read have them"
        )
    # An input's only frames may be all there is of their sensor.
    sizes = np.bincount([source for source, _, _ in frames])
    spare = [i for i, frame in enumerate(frames) if sizes[frame[0]] > 2] or range(len(frames))
    aside = set(spare[::-_ASIDE_EVERY])
    sources: list[list[Sweep]] = [[] for _ in inputs]
    for i, (source, _, sweep) in enumerate(frames):
        if i not in aside:
            sources[source].append(sweep)
    return Sample(
        [s for s in sources if s],
        [frames[i][1] for i in sorted(aside)],
        frames_read,
        statistics.median(periods or [_USUAL_PERIOD]),
    )


def _timed(clouds: Iterable[Cloud], periods: list[float]) -> Iterator[Cloud]:
    """Notes the time between each cloud and the last one of its sensor."""
    latest: dict[str, float] = {}
    for cloud in clouds:
        now = cloud.header.stamp.sec + 1e-9 * cloud.header.stamp.nanosec
        if now > (before := latest.get(cloud.header.frame_id, now)):
            periods.append(now - before)
        latest[cloud.header.frame_id] = now
        yield cloud


def _reservoir(
    clouds: Iterable[Cloud], max_points: int, random: np.random.Generator
) -> tuple[list[Cloud], int]:
    """The clouds with the highest random tickets, in their order, and how many there were."""
    held: list[tuple[float, int, Cloud]] = []
    points = count = 0
    for count, cloud in enumerate(clouds, 1):
        heapq.heappush(held, (random.random(), count, cloud))
        points += cloud.height * cloud.width
        while points > max_points and len(held) > 2:
            dropped = heapq.heappop(held)[2]
            points -= dropped.height * dropped.width
    return [cloud for _, _, cloud in sorted(held, key=lambda entry: entry[1])], count

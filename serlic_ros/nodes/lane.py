"""One output topic and all that feeds it: backlog -> pipeline -> publisher."""

import time
from abc import ABC, abstractmethod
from threading import Thread
from typing import Any, NamedTuple

from rclpy.duration import Duration
from rclpy.node import Node

from serlic_ros.codec import Pipeline
from serlic_ros.nodes.backlog import Backlog
from serlic_ros.nodes.meter import Meter
from serlic_ros.nodes.subscription import DEPTH

_LAST_ACKS = Duration(seconds=0.3)


class Job(NamedTuple):
    message: Any
    number: int  # counts the messages offered to the lane, from 1
    since: float


class Lane(ABC):
    """Its threads never hold up the subscription's callback, or another lane."""

    def __init__(self, node: Node, kind: type, topic: str, queue_size: int) -> None:
        self.node, self.meter = node, Meter()
        self.publisher = node.create_publisher(kind, topic, DEPTH)
        self._backlog = Backlog(queue_size)
        self._begun = self._ended = 0
        self._pipeline = self.pipeline()
        self._threads = [Thread(target=job, daemon=True) for job in (self._feed, self._drain)]
        for thread in self._threads:
            thread.start()

    @abstractmethod
    def pipeline(self) -> Pipeline:
        """The codec's stages, each timed by `meter`."""

    @abstractmethod
    def unwrap(self, job: Job) -> Any:
        """The first stage's input."""

    @abstractmethod
    def wrap(self, result: Any, job: Job) -> Any:
        """The message for the last stage's result."""

    def is_wanted(self) -> bool:
        return bool(self.publisher.get_subscription_count())

    def lag(self) -> int:
        """How many other messages are waiting or being coded."""
        return len(self._backlog) + self._begun - self._ended

    def offer(self, messages: list[Any]) -> None:
        first = self.meter.counts["received"] + 1
        self.meter.count("received", len(messages))
        if not self.is_wanted():
            return
        now = time.monotonic()
        jobs = [Job(message, number, now) for number, message in enumerate(messages, first)]
        if dropped := self._backlog.put(jobs):
            self.meter.count("dropped", dropped)
            self.node.get_logger().warning(
                "messages arrive faster than they are coded; "
                f"{self.meter.counts['dropped']} dropped from {self.publisher.topic_name}",
                throttle_duration_sec=5.0,
            )

    def is_working(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def finish(self) -> None:
        """Publish the frames in flight, and give the subscribers a moment to take them."""
        self._backlog.close()
        self._threads[-1].join()
        self.publisher.wait_for_all_acked(_LAST_ACKS)
        totals = "published {published}, dropped {dropped}, failed {failed}, lost {lost}"
        self.node.get_logger().info(
            f"{self.publisher.topic_name}: {totals.format_map(self.meter.counts)}"
        )

    def _feed(self) -> None:
        try:
            for job in self._backlog:
                item = self.unwrap(job)
                self._begun += 1
                self._pipeline.put(item, job)
        finally:
            self._pipeline.close()

    def _drain(self) -> None:
        for job, result, error in self._pipeline:
            if error is None:
                self.publisher.publish(self.wrap(result, job))
                self.meter.count("published")
                self.meter.sample(latency_ms=1000 * (time.monotonic() - job.since))
            else:
                self.meter.count("failed")
                self.node.get_logger().error(
                    f"skipped a message ({self.meter.counts['failed']} so far): {error}",
                    throttle_duration_sec=5.0,
                )
            self._ended += 1

"""Where the encoder's or the decoder's messages go, with the account of every one of them."""

import time
from abc import ABC, abstractmethod
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from serlic_ros.nodes.codec.statistics import TopicStatistics
from serlic_ros.nodes.common.publisher import Publisher


class Destination(ABC):
    topic: str

    def __init__(self, node: Node) -> None:
        self._node = node
        self.statistics = TopicStatistics()
        self.fault = ""  # once set, the status is ERROR for good
        self._log = node.get_logger()

    @abstractmethod
    def is_wanted(self) -> bool: ...

    @abstractmethod
    def publish(self, message: Any) -> None: ...

    def send(self, message: Any, since: float, raw_bytes: int, coded_bytes: int) -> None:
        self.publish(message)
        self.statistics.count("published")
        latency = 1000 * (time.monotonic() - since)
        self.statistics.sample(latency_ms=latency, raw_bytes=raw_bytes, coded_bytes=coded_bytes)

    def count_dropped(self, count: int) -> None:
        self.statistics.count("dropped", count)
        self._log.warning(
            "messages arrive faster than they are coded; "
            f"{self.statistics.counts['dropped']} dropped from {self.topic}",
            throttle_duration_sec=5.0,
        )

    def count_failed(self, error: BaseException) -> None:
        self.statistics.count("failed")
        self._log.error(
            f"skipped a message ({self.statistics.counts['failed']} so far): {error}",
            throttle_duration_sec=5.0,
        )

    def status(self) -> DiagnosticStatus:
        name = f"{self._node.get_fully_qualified_name()}: {self.topic}"
        status = self.statistics.status(
            name, "coding" if self.is_wanted() else "idle: no subscriber"
        )
        if self.fault:
            status.level, status.message = DiagnosticStatus.ERROR, self.fault
        return status

    def finish(self) -> None:
        totals = "published {published}, dropped {dropped}, failed {failed}, lost {lost}"
        self._log.info(f"{self.topic}: {totals.format_map(self.statistics.counts)}")


class Output(Publisher, Destination):
    """A topic."""

    def __init__(self, node: Node, kind: type, topic: str, depth: int) -> None:
        Publisher.__init__(self, node, kind, topic, depth)
        Destination.__init__(self, node)

    def is_wanted(self) -> bool:
        """A latched topic's subscriber may be still to come."""
        return self.is_latched or bool(self.subscribers())

    def finish(self) -> None:
        self.flush()
        super().finish()

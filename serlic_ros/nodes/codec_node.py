"""What the encoder and the decoder share: a subscription, its lanes, and their diagnostics."""

from abc import abstractmethod
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from serlic_ros.nodes.base import BaseNode
from serlic_ros.nodes.lane import Lane
from serlic_ros.nodes.subscription import DEPTH, MatchedSubscription

_REPORT_SECONDS = 1.0


class CodecNode(BaseNode):
    source: tuple[type, str]  # message type and topic
    cure: str  # for messages that do not arrive

    @abstractmethod
    def open_lanes(self, device: str, queue_size: int) -> list[Lane]:
        """Read the other parameters, and load the kernels."""

    @abstractmethod
    def receive(self, message: Any) -> None:
        """Offer it to the lanes."""

    @abstractmethod
    def lost(self) -> int:
        """How many messages are known not to have arrived."""

    def start(self) -> None:
        device = self.setting("device", "auto", "Where the network runs: auto, cpu or cuda")
        queue_size = self.count_setting(
            "queue_size", 5, "Messages that may wait for the codec before the oldest is dropped", 1
        )
        best_effort = self.setting(
            "best_effort", False, "Subscribe as best-effort, even to a reliable publisher"
        )
        self.get_logger().info("loading the kernels; the first start compiles them")
        self.lanes = self.open_lanes(device, queue_size)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)
        self.create_timer(_REPORT_SECONDS, self._report)
        self.input = MatchedSubscription(self, *self.source, self.receive, best_effort)
        outputs = ", ".join(lane.publisher.topic_name for lane in self.lanes)
        self.get_logger().info(f"ready: {self.input.topic} -> {outputs}")

    def is_working(self) -> bool:
        return all(lane.is_working() for lane in self.lanes)

    def finish(self) -> None:
        self._count_losses()
        for lane in self.lanes:
            lane.finish()

    def _count_losses(self) -> None:
        meter = self.lanes[0].meter
        if more := self.lost() - meter.counts["lost"]:
            meter.count("lost", more)
            self.get_logger().warning(
                f"{self.lost()} messages on {self.input.topic} did not arrive. {self.cure}",
                throttle_duration_sec=10.0,
            )

    def _report(self) -> None:
        self._count_losses()
        if self.input.is_silent:
            self.get_logger().warning(
                f"{self.input.topic} has a publisher, but nothing arrives. {self.cure}",
                throttle_duration_sec=60.0,
            )
        report = DiagnosticArray(status=[self._status(lane) for lane in self.lanes])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _status(self, lane: Lane) -> DiagnosticStatus:
        name = f"{self.get_fully_qualified_name()}: {lane.publisher.topic_name}"
        status = lane.meter.status(name, "coding" if lane.is_wanted() else "idle: no subscriber")
        status.hardware_id = self.input.topic
        if not self.count_publishers(self.input.topic):
            status.level, status.message = DiagnosticStatus.WARN, "the input has no publisher"
        elif self.input.is_silent:
            status.level, status.message = DiagnosticStatus.WARN, "nothing arrives"
        return status

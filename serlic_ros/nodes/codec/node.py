"""What the encoder and the decoder share: three parameters, the diagnostics, and the end."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from serlic_ros.nodes.codec.output import Destination, Output
from serlic_ros.nodes.codec.worker import CodecWorker
from serlic_ros.nodes.common.node import BaseNode
from serlic_ros.nodes.common.publisher import DEPTH
from serlic_ros.nodes.common.subscription import MatchedSubscription

_REPORT_SECONDS = 1.0


class CodecNode(BaseNode):
    outputs: list[Destination]  # the first one answers for the input's losses
    workers: list[CodecWorker]

    @abstractmethod
    def lost(self) -> int:
        """How many messages are known not to have arrived."""

    def read_common_settings(self) -> None:
        self.device = self.setting("device", "auto", "Where the model runs: auto, cpu or cuda")
        self.queue_size = self.count_setting(
            "queue_size", 5, "Messages that may wait for the codec before the oldest is dropped", 1
        )
        self._best_effort = self.setting(
            "best_effort", False, "Subscribe as best-effort, even to a reliable publisher"
        )
        self.depth = max(DEPTH, self.queue_size)  # or a full queue's messages could overflow it
        self.get_logger().info("loading the kernels; the first start compiles them")

    def attach_input(
        self, kind: type, topic: str, callback: Callable[[Any], None], cure: str
    ) -> None:
        """It is still to be opened."""
        topics = [output for output in self.outputs if isinstance(output, Output)]
        self.input = MatchedSubscription(
            self, kind, topic, callback, cure, topics, self._best_effort, keeps_all=True
        )

    def announce(self) -> None:
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)
        self.every(_REPORT_SECONDS, self.report)
        topics = ", ".join(output.topic for output in self.outputs)
        self.get_logger().info(f"ready: {self.input.topic} -> {topics}")

    def is_working(self) -> bool:
        return all(worker.is_working() for worker in self.workers)

    def finish(self) -> None:
        for worker in self.workers:
            worker.finish()
        self.report()
        for output in self.outputs:
            output.finish()

    def report(self) -> None:
        statistics = self.outputs[0].statistics
        statistics.count("lost", self.lost() - statistics.counts["lost"])
        self.input.warn(self.lost())
        report = DiagnosticArray(status=[self._status(output) for output in self.outputs])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _status(self, output: Destination) -> DiagnosticStatus:
        status = output.status()
        status.hardware_id = self.input.topic
        if status.level == DiagnosticStatus.OK:
            if not self.count_publishers(self.input.topic):
                status.level, status.message = DiagnosticStatus.WARN, "the input has no publisher"
            elif self.input.is_silent:
                status.level, status.message = DiagnosticStatus.WARN, "nothing arrives"
        return status

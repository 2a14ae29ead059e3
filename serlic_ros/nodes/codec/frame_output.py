"""An output of the encoder, and how a model of the user's own travels with its frames."""

import time

from rclpy.node import Node

from serlic_ros.model.travel import ModelSchedule
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.codec.output import Output
from serlic_ros.nodes.codec.worker import Arrival
from serlic_ros.nodes.common.messages import byte_array, stamp_seconds


class FrameOutput(Output):
    def __init__(self, node: Node, topic: str, depth: int, own_model: bytes) -> None:
        super().__init__(node, CompressedCloud, topic, depth)
        self._model, self._schedule = own_model, ModelSchedule()
        self._last_subscribers = 0

    def send_frame(
        self, arrival: Arrival, sequence: int, frame: bytes, needs_model: bool = True
    ) -> int:
        """Returns the bytes sent."""
        message = CompressedCloud(header=arrival.message.header, sequence=sequence)
        message.data = byte_array(frame)
        if self._model and needs_model and self._is_model_due(stamp_seconds(message)):
            message.model = byte_array(self._model)
        size = len(frame) + len(message.model)
        self.send(message, arrival.since, len(arrival.message.data), size)
        return size

    def _is_model_due(self, stamp: float) -> bool:
        """Once a second, and after a join. A latched topic's subscriber may take one message."""
        before, self._last_subscribers = self._last_subscribers, self.subscribers()
        is_due = self._schedule.is_due(time.monotonic(), stamp)
        return is_due or self._last_subscribers > before or self.is_latched

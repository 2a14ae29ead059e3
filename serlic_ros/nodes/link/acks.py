"""The decoder's end of the link: it tells the encoder what has arrived."""

import secrets
import time
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from serlic_ros.msg import FrameAck
from serlic_ros.nodes.common.node import BaseNode

# Each repeats what the ones before it said, so a lost one is not worth sending again.
ACK_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
_REPEAT_SECONDS = 0.15


def ack_topic(topic: str) -> str:
    """The underscore hides it from `ros2 bag record --all`."""
    return f"{topic}/_ack"


class Acknowledger:
    """Its publisher exists only while it is open, which is how the encoder knows of a viewer."""

    def __init__(self, node: BaseNode, topic: str) -> None:
        self.skipped = 0  # see FrameAck.msg; any thread may set it
        self._node, self._topic = node, ack_topic(topic)
        self._publisher: Any = None
        self._viewer = self._sequence = 0
        self._arrived_at = self._sent_at = 0.0

    def open(self) -> None:
        self._viewer, self._sequence, self.skipped = secrets.randbits(64), 0, 0
        self._publisher = self._node.create_publisher(FrameAck, self._topic, ACK_QOS)

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)
        self._publisher = None

    def on_frame(self, sequence: int) -> None:
        if sequence < self._sequence:  # the encoder has restarted
            self.skipped = 0
        self._sequence, self._arrived_at = sequence, time.monotonic()
        self._send()

    def repeat(self) -> None:
        """Call this often: it makes up for a lost one, and shows that the viewer is there."""
        if time.monotonic() - self._sent_at > _REPEAT_SECONDS:
            self._send()

    def _send(self) -> None:
        if self._publisher and self._publisher.get_subscription_count():
            self._sent_at = time.monotonic()
            ack = FrameAck(viewer=self._viewer, sequence=self._sequence, skipped=self.skipped)
            ack.held_seconds = self._sent_at - self._arrived_at
            self._publisher.publish(ack)

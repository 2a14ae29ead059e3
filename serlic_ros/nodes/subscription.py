"""A subscription that follows its publishers' reliability."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

DEPTH = 10
POLL_SECONDS = 0.25


class MatchedSubscription:
    """Reliable, unless a publisher is best-effort.

    Neither fixed choice will do: a reliable subscription hears no best-effort driver, and a
    best-effort one loses a whole cloud for each lost fragment.
    """

    def __init__(self, node: Node, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        self._node = node
        self._create = lambda qos: node.create_subscription(kind, topic, callback, qos)
        self._subscription = self._create(QoSProfile(depth=DEPTH))
        self.topic: str = self._subscription.topic_name
        node.create_timer(POLL_SECONDS, self._follow_publishers)

    def _follow_publishers(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        best_effort = ReliabilityPolicy.BEST_EFFORT in offered
        wanted = ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE
        if offered and wanted != self._subscription.qos_profile.reliability:
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._create(QoSProfile(depth=DEPTH, reliability=wanted))
            self._node.get_logger().info(f"subscribed to {self.topic} as {wanted.short_key}")

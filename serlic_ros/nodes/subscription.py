"""A subscription that follows its publishers' reliability, and says when clouds do not reach it."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

DEPTH = 10
_POLL_SECONDS = 0.1
_SILENT_SECONDS = 5.0
SOCKET_CURE = (
    "If the publisher is best-effort, run `sudo sysctl -w net.core.rmem_max=33554432` and restart "
    "this node; docs/troubleshooting.md has other cures"
)


class MatchedSubscription:
    """Reliable, unless a publisher is best-effort or `best_effort` is asked for.

    Neither fixed choice will do: a reliable subscription hears no best-effort driver, and a
    best-effort one loses a whole cloud for each lost fragment.
    """

    def __init__(
        self,
        node: Node,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        best_effort: bool = False,
    ) -> None:
        self.lost = 0  # messages that the middleware knows to have missed
        self.is_silent = False  # it has had a publisher for a while, and no message
        self._node, self._kind, self._callback = node, kind, callback
        self._is_best_effort_asked = best_effort
        self._heard_at = time.monotonic()
        self._subscription = self._subscribe(topic, best_effort)
        self._name = topic
        self.topic: str = self._subscription.topic_name
        node.create_timer(_POLL_SECONDS, self._follow_publishers)

    def _subscribe(self, topic: str, best_effort: bool) -> Any:
        policy = ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE
        # The default callback would warn of a mismatch that the next poll resolves.
        events = SubscriptionEventCallbacks(message_lost=self._on_loss, use_default_callbacks=False)
        qos = QoSProfile(depth=DEPTH, reliability=policy)
        return self._node.create_subscription(
            self._kind, topic, self._on_message, qos, event_callbacks=events
        )

    def _on_message(self, message: Any) -> None:
        self._heard_at = time.monotonic()
        self._callback(message)

    def _on_loss(self, event: Any) -> None:
        self.lost += event.total_count_change

    def _follow_publishers(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        if not publishers:
            self._heard_at, self.is_silent = time.monotonic(), False
            return
        self.is_silent = time.monotonic() - self._heard_at > _SILENT_SECONDS
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        wanted = self._is_best_effort_asked or ReliabilityPolicy.BEST_EFFORT in offered
        if wanted != (self._subscription.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT):
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe(self._name, wanted)
            policy = self._subscription.qos_profile.reliability.short_key
            self._node.get_logger().info(f"subscribed to {self.topic} as {policy}")

"""A reliable publisher that can become latched, as its node's input turns out to be."""

from threading import Lock
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile

DEPTH = 10
LATCHED, VOLATILE = DurabilityPolicy.TRANSIENT_LOCAL, DurabilityPolicy.VOLATILE
_LAST_ACKS = Duration(seconds=0.3)


class Publisher:
    """Any thread may publish. Always latched, it would begin each recording with stale frames."""

    def __init__(
        self, node: Node, kind: type, topic: str, depth: int = DEPTH, is_latched: bool = False
    ) -> None:
        self._node, self._kind, self._name, self._depth = node, kind, topic, depth
        self.is_latched = is_latched
        self._lock = Lock()
        self._publisher = self._create()
        self.topic: str = self._publisher.topic_name

    def publish(self, message: Any) -> None:
        with self._lock:
            self._publisher.publish(message)

    def subscribers(self) -> int:
        with self._lock:
            return int(self._publisher.get_subscription_count())

    def latch(self) -> None:
        """A publisher's QoS is fixed, so a new one takes its place."""
        if not self.is_latched:
            self.is_latched = True
            self.flush()
            with self._lock:
                self._node.destroy_publisher(self._publisher)
                self._publisher = self._create()

    def latch_if_asked(self) -> None:
        """A latched subscriber hears no other kind of publisher."""
        asking = self._node.get_subscriptions_info_by_topic(self.topic)
        if any(subscriber.qos_profile.durability == LATCHED for subscriber in asking):
            self.latch()

    def flush(self) -> None:
        """Give the subscribers a moment to take what has been published."""
        self._publisher.wait_for_all_acked(_LAST_ACKS)

    def _create(self) -> Any:
        qos = QoSProfile(depth=self._depth, durability=LATCHED if self.is_latched else VOLATILE)
        # The default callback would warn of a mismatch that latching resolves.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        return self._node.create_publisher(self._kind, self._name, qos, event_callbacks=events)

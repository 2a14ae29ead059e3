"""A subscription that follows its publishers' QoS, and says when messages do not reach it."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rclpy.qos import HistoryPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from serlic_ros.nodes.common.losses import LossCounter
from serlic_ros.nodes.common.node import BaseNode
from serlic_ros.nodes.common.publisher import DEPTH, LATCHED, VOLATILE, Publisher

POLL_SECONDS = 0.1
_SILENT_SECONDS = 5.0
_HAS_MESSAGE_INFO = hasattr(Subscription, "CallbackType")  # not on Humble
SOCKET_CURE = (
    "If the publisher is best-effort, run `sudo sysctl -w net.core.rmem_max=33554432` and restart "
    "this node; docs/robot.md has other cures"
)


class MatchedSubscription:
    """Reliable unless a publisher is best-effort, and latched, with `outputs`, if all are latched.

    No fixed choice will do: a reliable subscription hears no best-effort driver, and a best-effort
    one loses a whole cloud for each lost fragment. `cure` ends the warnings of lost messages.
    `keeps_all` is for a quick callback with a queue of its own, which then decides what to drop.
    """

    def __init__(
        self,
        node: BaseNode,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        cure: str = "",
        outputs: Sequence[Publisher] = (),
        best_effort: bool = False,
        keeps_all: bool = False,
    ) -> None:
        self.topic: str = node.resolve_topic_name(topic)
        self.losses = LossCounter()
        self._node, self._kind, self._name, self._callback = node, kind, topic, callback
        self._cure, self._outputs, self._is_best_effort_asked = cure, outputs, best_effort
        self._history = HistoryPolicy.KEEP_ALL if keeps_all else HistoryPolicy.KEEP_LAST
        self._subscription: Any = None
        self._publishers: list[Any] = []
        self._expected_since: float | None = None  # None when no message is due
        self._warned_of = 0
        node.every(POLL_SECONDS, self._follow_publishers)

    @property
    def is_open(self) -> bool:
        return self._subscription is not None

    @property
    def is_silent(self) -> bool:
        """It has had a publisher for a while, and no message."""
        since = self._expected_since
        return since is not None and time.monotonic() - since > _SILENT_SECONDS

    def open(self) -> None:
        self._publishers = []
        self.losses.restart()
        self._subscribe(self._qos())
        self._follow_publishers()

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)
        self._subscription = self._expected_since = None

    def warn(self, lost: int | None = None) -> None:
        """Call this now and then. `lost` replaces the subscription's own count."""
        lost = self.losses.lost if lost is None else lost
        log = self._node.get_logger()
        text = f"{lost} messages on {self.topic} did not arrive. {self._cure}"
        if lost > self._warned_of and log.warning(text, throttle_duration_sec=10.0):
            self._warned_of = lost
        if self.is_silent:
            text = f"{self.topic} has a publisher, but nothing arrives. {self._cure}"
            log.warning(text, throttle_duration_sec=60.0)

    def _follow_publishers(self) -> None:
        if not self.is_open:
            return
        had_any = bool(self._publishers)
        self._publishers = self._node.get_publishers_info_by_topic(self.topic)
        self.losses.follow([bytes(publisher.endpoint_gid) for publisher in self._publishers])
        if not self._publishers:
            self._expected_since = None
            return
        if not had_any:
            self._expected_since = time.monotonic()
        qos, old = self._qos(), self._subscription.qos_profile
        if (qos.reliability, qos.durability) != (old.reliability, old.durability):
            if qos.durability == LATCHED:
                for output in self._outputs:
                    output.latch()
            self._node.destroy_subscription(self._subscription)
            self._subscribe(qos)
            kind = qos.reliability.short_key + ", latched" * (qos.durability == LATCHED)
            self._node.get_logger().info(f"subscribed to {self.topic} as {kind}")

    def _qos(self) -> QoSProfile:
        offered = [publisher.qos_profile for publisher in self._publishers]
        is_best_effort = self._is_best_effort_asked or any(
            qos.reliability == ReliabilityPolicy.BEST_EFFORT for qos in offered
        )
        return QoSProfile(
            history=self._history,
            depth=DEPTH,
            reliability=ReliabilityPolicy["BEST_EFFORT" if is_best_effort else "RELIABLE"],
            durability=LATCHED if {qos.durability for qos in offered} == {LATCHED} else VOLATILE,
        )

    def _subscribe(self, qos: QoSProfile) -> None:
        # The default callback would warn of a mismatch that the next poll resolves.
        events = SubscriptionEventCallbacks(
            message_lost=self.losses.on_report, use_default_callbacks=False
        )
        callback = self._on_message if _HAS_MESSAGE_INFO else lambda m: self._on_message(m, {})
        self._subscription = self._node.create_subscription(
            self._kind, self._name, callback, qos, event_callbacks=events
        )

    def _on_message(self, message: Any, info: Mapping[str, Any]) -> None:
        if not self._publishers:  # the message has beaten the poll, and may be a latched one
            self._follow_publishers()
        is_due_again = self.is_open and self._subscription.qos_profile.durability != LATCHED
        self._expected_since = time.monotonic() if is_due_again else None
        if self.losses.is_new(info):
            self._callback(message)

"""Counts the limited topic's subscribers that acknowledge its frames, or are about to."""

from rclpy.node import Node

from serlic_ros.nodes.link.acks import ack_topic

_DISCOVERY_SECONDS = 5.0
_NAME_NOT_YET_KNOWN = "_NODE_NAME_UNKNOWN_"


class Viewers:
    """Over a lossy link, a decoder's subscription can be discovered seconds before its publisher.

    Taken for a recorder in that time, it would get frames at the ceiling, and its link would choke.
    """

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._topic = node, topic
        self._joined_at: dict[bytes, float] = {}

    def count(self, now: float) -> int:
        subscribers = self._node.get_subscriptions_info_by_topic(self._topic)
        names = {bytes(each.endpoint_gid): each.node_name for each in subscribers}
        self._joined_at = {gid: self._joined_at.get(gid, now) for gid in names}
        expected = sum(
            "serlic" in name or name == _NAME_NOT_YET_KNOWN
            for gid, name in names.items()
            if now - self._joined_at[gid] < _DISCOVERY_SECONDS
        )
        return max(self._node.count_publishers(ack_topic(self._topic)), expected)

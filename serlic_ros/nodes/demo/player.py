"""The demo's own node: the sensor at one end and the consumer at the other."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from serlic_ros.cloud import Cloud, Header, as_cloud
from serlic_ros.codec import describe
from serlic_ros.compare import broken_promises
from serlic_ros.errors import SerlicError
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.nodes.common.publisher import DEPTH

QUIET_SECONDS = 3.0  # after which the frames still missing count as lost
PROBES = 60


def spin_until(node: Node, condition: Callable[[], Any], seconds: float) -> bool:
    """Run the node's callbacks until `condition` holds, or for `seconds`; say if it held."""
    deadline = time.monotonic() + seconds
    while not condition():
        left = deadline - time.monotonic()
        if left <= 0:
            return False
        rclpy.spin_once(node, timeout_sec=min(left, 0.02))
    return True


class Player(Node):
    """Publishes `clouds` in a loop, each under a new stamp by which it is known when it returns."""

    def __init__(self, clouds: list[Cloud], namespace: str) -> None:
        super().__init__("serlic_demo", namespace=namespace)
        self.clouds = clouds
        self.sent = 0
        self.arrivals: list[float] = []
        self.latencies: list[float] = []
        self.sizes: list[tuple[Cloud, int]] = []  # each original, with its compressed bytes
        self._originals: dict[tuple[int, int], tuple[int, float]] = {}  # stamp: index, time sent
        self._unanswered: set[tuple[int, int]] = set()
        self._precisions: dict[int, float] = {}
        self._strays = 0
        self._connected = False
        # Checking waits for the end, to leave the cores to the nodes. A loop's repeats are
        # identical, so only the distinct answers to each cloud are kept.
        self._answers: list[list[Cloud]] = [[] for _ in clouds]
        self._points = self.create_publisher(PointCloud2, "points", DEPTH)
        self.create_subscription(CompressedCloud, "points/serlic", self._on_compressed, DEPTH)
        self.create_subscription(PointCloud2, "points/decoded", self._on_decoded, DEPTH)

    def connect(self) -> None:
        """Send uncounted clouds until one returns: DDS takes up to seconds to match every link."""
        probe = to_message(replace(self.clouds[0], header=Header()))
        for _ in range(PROBES):
            self._points.publish(probe)
            if spin_until(self, lambda: self._connected, 0.5):
                return
        raise SerlicError("no cloud came back through the nodes")

    def play(self, frames: int, rate: float) -> None:
        messages = [to_message(cloud) for cloud in self.clouds]
        start = time.monotonic()
        for number in range(frames):
            spin_until(self, lambda: False, start + number / rate - time.monotonic())
            index = number % len(messages)
            messages[index].header.stamp = self.get_clock().now().to_msg()
            stamp = _stamp(messages[index])
            self._originals[stamp] = (index, time.monotonic())
            self._unanswered.add(stamp)
            self._points.publish(messages[index])
            self.sent += 1
            rclpy.spin_once(self, timeout_sec=0)  # even when behind the schedule
        while self._unanswered and self._await_arrival():
            pass

    def mismatches(self, precision: float | None) -> list[str]:
        """With no `precision`, each cloud is held to the one that its frame states."""
        found = [
            f"cloud {index}: {problem}"
            for index, answers in enumerate(self._answers)
            for answer in answers
            for problem in broken_promises(
                self.clouds[index],
                answer,
                self._precisions.get(index, 0) if precision is None else precision,
            )
        ]
        if self._strays:
            found.append(f"{self._strays} clouds came back twice, or with a changed stamp")
        return found

    def _await_arrival(self) -> bool:
        before = len(self.arrivals)
        return spin_until(self, lambda: len(self.arrivals) > before, QUIET_SECONDS)

    def _on_compressed(self, message: CompressedCloud) -> None:
        if _stamp(message) in self._originals:
            index, _ = self._originals[_stamp(message)]
            self.sizes.append((self.clouds[index], len(message.data)))
            self._precisions[index] = describe(message.data).precision

    def _on_decoded(self, message: PointCloud2) -> None:
        now, stamp = time.monotonic(), _stamp(message)
        if stamp == (0, 0):
            self._connected = True
            return
        if stamp not in self._unanswered:
            self._strays += 1
            return
        self._unanswered.remove(stamp)
        index, sent_at = self._originals[stamp]
        self.arrivals.append(now)
        self.latencies.append(now - sent_at)
        answer = as_cloud(message)
        header = replace(answer.header, stamp=self.clouds[index].header.stamp)
        answer = replace(answer, header=header)
        if answer not in self._answers[index]:
            self._answers[index].append(answer)


def _stamp(message: Any) -> tuple[int, int]:
    return message.header.stamp.sec, message.header.stamp.nanosec

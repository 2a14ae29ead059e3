"""The demo's own node: the sensor at one end and the consumer at the other."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from serlic_ros.cloud import Cloud, Header, as_cloud
from serlic_ros.codec import FrameInfo, describe
from serlic_ros.errors import SerlicError
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.nodes.common.publisher import DEPTH
from serlic_ros.nodes.demo.checks import problems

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

    def __init__(self, clouds: list[Cloud], namespace: str, topic: str = "points/serlic") -> None:
        super().__init__("serlic_demo", namespace=namespace)
        self.clouds = clouds
        self.sent = 0
        self.arrivals: list[float] = []
        self.latencies: list[float] = []
        self.sizes: list[tuple[Cloud, int]] = []  # each original, with its compressed bytes
        self.voxels: list[float] = []  # of the frames that are previews
        self._originals: dict[tuple[int, int], tuple[int, float]] = {}  # stamp: index, time sent
        self._unanswered: set[tuple[int, int]] = set()
        self._frames: dict[tuple[int, int], FrameInfo] = {}
        self._returned: dict[tuple[int, int], Cloud] = {}
        self._strays = 0
        self._connected = False
        # Checking waits for the end, to leave the cores to the nodes. A loop's repeats are
        # identical, so only the distinct answers to each cloud are kept, and its last preview.
        self._answers: list[list[tuple[Cloud, FrameInfo]]] = [[] for _ in clouds]
        self._points = self.create_publisher(PointCloud2, "points", DEPTH)
        self.create_subscription(CompressedCloud, topic, self._on_compressed, DEPTH)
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
        spin_until(self, lambda: not self._returned, QUIET_SECONDS)

    def mismatches(self, precision: float | None) -> list[str]:
        found = [
            f"cloud {index}: {problem}"
            for index, answers in enumerate(self._answers)
            for answer, frame in answers
            for problem in problems(self.clouds[index], answer, frame, precision)
        ]
        if self._returned:
            found.append(f"{len(self._returned)} clouds came back without their frames")
        if self._strays:
            found.append(f"{self._strays} clouds came back twice, or with a changed stamp")
        return found

    def _await_arrival(self) -> bool:
        before = len(self.arrivals)
        return spin_until(self, lambda: len(self.arrivals) > before, QUIET_SECONDS)

    def _on_compressed(self, message: CompressedCloud) -> None:
        if (stamp := _stamp(message)) in self._originals:
            index, _ = self._originals[stamp]
            frame = self._frames[stamp] = describe(message.data)
            self.sizes.append((self.clouds[index], len(message.data)))
            self.voxels += [frame.precision] * frame.is_preview
            self._keep_answer(stamp)

    def _on_decoded(self, message: PointCloud2) -> None:
        now, stamp = time.monotonic(), _stamp(message)
        if stamp == (0, 0):
            self._connected = True
        elif stamp not in self._unanswered:
            self._strays += 1
        else:
            self._unanswered.remove(stamp)
            self.arrivals.append(now)
            self.latencies.append(now - self._originals[stamp][1])
            self._returned[stamp] = as_cloud(message)
            self._keep_answer(stamp)

    def _keep_answer(self, stamp: tuple[int, int]) -> None:
        """Once both the frame and its cloud are here."""
        if stamp not in self._frames or stamp not in self._returned:
            return
        answer, frame = self._returned.pop(stamp), self._frames.pop(stamp)
        index, _ = self._originals[stamp]
        header = replace(answer.header, stamp=self.clouds[index].header.stamp)
        answer, kept = replace(answer, header=header), self._answers[index]
        if frame.is_preview:
            kept[:] = [(cloud, info) for cloud, info in kept if not info.is_preview]
        if all(answer != cloud for cloud, _ in kept):
            kept.append((answer, frame))


def _stamp(message: Any) -> tuple[int, int]:
    return message.header.stamp.sec, message.header.stamp.nanosec

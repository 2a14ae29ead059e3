"""The encoder's second topic: the full frames while they fit the link, and previews otherwise."""

import math
import time
from threading import RLock
from typing import Any

from serlic_ros.cloud import as_cloud
from serlic_ros.codec import Encoder, Pipeline
from serlic_ros.msg import FrameAck
from serlic_ros.nodes.codec.frame_output import FrameOutput
from serlic_ros.nodes.codec.worker import Arrival, CodecWorker
from serlic_ros.nodes.common.node import BaseNode
from serlic_ros.nodes.common.publisher import DEPTH
from serlic_ros.nodes.link.acks import ACK_QOS, ack_topic
from serlic_ros.nodes.link.rate_control import RateControl
from serlic_ros.nodes.link.viewers import Viewers
from serlic_ros.preview import PreviewEncoder, describe_preview
from serlic_ros.selection import keep_fields

_BEHIND = 2  # clouds under way in a worker
_RETRY_SECONDS = 0.5
_SIZING_SECONDS = 5.0  # with no recorder, a full frame is still coded this often, for its size


class LimitedTopic:
    """`recording` codes the full frames, for both topics. Previews have a worker of their own."""

    def __init__(self, node: BaseNode, recording: CodecWorker, encoder: Encoder) -> None:
        self._fields, own_model = encoder.fields, encoder.own_model
        self._recording, self._log = recording, node.get_logger()
        self.output = FrameOutput(node, "points/serlic_limited", DEPTH, own_model)
        self._statistics = self.output.statistics
        self._statistics.declare("previews", "left_out")
        self._control = RateControl(0, len(own_model))
        self._lock = RLock()  # the executor's thread and both workers' come here
        self._budget = 1000  # bytes, for the next preview
        self._previews = PreviewEncoder(frame_bytes=self._budget)
        self._needs_key, self._last_key = True, 0
        self._sequence = self._last_cloud = self._subscribers = 0
        self._sized_at = -math.inf
        self._owed: Arrival | None = None  # a latched cloud that was left out, and may be the last
        pipeline = Pipeline([self._statistics.timed("preview", self._encode_preview)])
        self.worker = CodecWorker(self.output, pipeline, 1, lambda a: a.message, self._on_preview)
        self._viewers = Viewers(node, self.output.topic)
        node.create_subscription(FrameAck, ack_topic(self.output.topic), self._on_ack, ACK_QOS)
        node.every(_RETRY_SECONDS, self._retry)

    def offer(self, arrival: Arrival, max_mbps: float) -> Arrival | None:
        """Takes each cloud first. Returns it if `recording` must code it for this topic's sake."""
        self._statistics.count("received")
        with self._lock:
            self._control.max_mbps, self._owed = max_mbps, None
            viewers = self._viewers.count(arrival.since)
            self._control.on_cloud(arrival.since, viewers, self.output.is_latched)
            if not max_mbps or not self.output.is_wanted():
                return None
            if mbps := self._control.link_mbps():
                self._statistics.sample(link_mbps=mbps)
            if self._takes_full_frame(arrival):
                return arrival._replace(is_for_link=True)
            self._start_preview(arrival)
            if arrival.since - self._sized_at < _SIZING_SECONDS:
                return None
            self._sized_at = arrival.since
            return arrival

    def on_full_frame(self, arrival: Arrival, frame: bytes) -> None:
        with self._lock:
            now = self._sized_at = time.monotonic()
            self._control.on_full_frame(len(frame))
            if not arrival.is_for_link:
                return
            if self._takes_full_frame(arrival) and self._control.has_room(now):
                self._needs_key = True
                self._publish(arrival, frame, needs_model=True)
            else:
                self._start_preview(arrival)

    def _takes_full_frame(self, arrival: Arrival) -> bool:
        return not self._has_preview(arrival) or self._control.full_frames_fit(time.monotonic())

    def _start_preview(self, arrival: Arrival) -> None:
        is_cpu_short = max(self._recording.lag(), self.worker.lag()) >= _BEHIND
        budget = self._control.preview_bytes(time.monotonic())
        if budget and self._has_preview(arrival) and not is_cpu_short:
            self._budget = budget
            self.worker.put([arrival])
        else:
            self._statistics.count("left_out")
            if is_cpu_short:
                self._log.warning(
                    f"too little CPU: {self.output.topic} leaves clouds out, since the recording "
                    "comes first; free a core, or use model:=none",
                    throttle_duration_sec=5.0,
                )
            self._owed = arrival if self.output.is_latched and self._has_preview(arrival) else None

    def _retry(self) -> None:
        with self._lock:
            if (owed := self._owed) and self._control.has_room(time.monotonic()):
                self._owed = None
                self._start_preview(owed)

    def _encode_preview(self, cloud: Any) -> bytes:
        with self._lock:
            before, self._subscribers = self._subscribers, self.output.subscribers()
            is_key = self._needs_key or self._subscribers > before or self.output.is_latched
            self._needs_key = False
        start = time.thread_time()
        cloud = keep_fields(as_cloud(cloud), self._fields)
        frame = self._previews(cloud, frame_bytes=self._budget, key=is_key)
        with self._lock:
            self._control.on_preview(len(frame), time.thread_time() - start)
        return frame

    def _on_preview(self, arrival: Arrival, frame: bytes) -> None:
        info = describe_preview(frame)
        with self._lock:
            if not self._publish(arrival, frame, needs_model=False):
                self._needs_key = True
            elif info.is_key:
                self._last_key = self._sequence
        self._statistics.count("previews")
        self._statistics.sample(voxel=info.voxel)

    def _publish(self, arrival: Arrival, frame: bytes, needs_model: bool) -> bool:
        """Unless a later cloud has overtaken it, through the other worker."""
        if arrival.sequence <= self._last_cloud:
            self._statistics.count("left_out")
            return False
        self._last_cloud = arrival.sequence
        self._sequence += 1  # a cloud that is left out is no loss, so it leaves no gap
        now = time.monotonic()
        size = self.output.send_frame(arrival, self._sequence, frame, needs_model)
        self._control.on_sent(self._sequence, size, now)
        return True

    def _on_ack(self, ack: FrameAck) -> None:
        now = time.monotonic()
        with self._lock:
            is_new = self._control.on_ack(ack.viewer, ack.sequence, ack.held_seconds, now)
            if is_new or self._last_key < ack.skipped <= self._sequence:
                self._needs_key, self._last_key = True, self._sequence

    def _has_preview(self, arrival: Arrival) -> bool:
        names = {field.name for field in arrival.message.fields}
        return {"x", "y", "z"} <= names.intersection(self._fields or names)

"""The encoder's lanes: the one to record, and the one that fits a link."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from serlic_ros.codec import Encoder, Pipeline, describe
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.budget import Budget
from serlic_ros.nodes.lane import Job, Lane
from serlic_ros.nodes.messages import byte_array
from serlic_ros.nodes.model_travel import ModelSender

_LAGGING = 3  # other clouds under way; a pipeline that keeps up holds one or two


class EncodingLane(Lane):
    """`current` gives the encoder for the parameters as they now stand."""

    def __init__(
        self, node: Node, current: Callable[[], Encoder], topic: str, queue_size: int
    ) -> None:
        self._current = current
        own_model = current().own_model
        self._sender = ModelSender(own_model) if own_model else None
        super().__init__(node, CompressedCloud, topic, queue_size)
        self.meter.count("without_network", 0)

    def pipeline(self) -> Pipeline:
        encoder = self._current()
        stages = {
            "context": lambda item: item[0].build_contexts(item[1]),
            "network": encoder.run_network,
            "coder": encoder.write_frame,
        }
        return Pipeline([self.meter.timed(name, stage) for name, stage in stages.items()])

    def choose_encoder(self) -> Encoder:
        return self._current()

    def unwrap(self, job: Job) -> tuple[Encoder, Any]:
        encoder = self.choose_encoder()
        self.meter.sample(precision=encoder.precision)
        if encoder.model and self.lag() >= _LAGGING:
            encoder = encoder.without_model()
            self.meter.count("without_network")
            self.node.get_logger().info(
                f"behind the sensor: {self.meter.counts['without_network']} frames were coded "
                "without the network, which costs some bytes and loses nothing",
                throttle_duration_sec=60.0,
            )
        return encoder, job.message

    def wrap(self, result: bytes, job: Job) -> CompressedCloud:
        message = CompressedCloud(header=job.message.header, sequence=job.number)
        message.data = byte_array(result)
        if self._sender:
            message.model = byte_array(self._sender.attachment(len(result), self._subscribers()))
        self.meter.sample(
            raw_bytes=len(job.message.data), coded_bytes=len(result) + len(message.model)
        )
        return message

    def _subscribers(self) -> set[Any]:
        """The graph tells one subscriber from the next; the count, when it can be reached."""
        known = self.node.get_subscriptions_info_by_topic(self.publisher.topic_name)
        matched = range(self.publisher.get_subscription_count())
        return {*matched, *(tuple(info.endpoint_gid) for info in known)}


class LimitedLane(EncodingLane):
    """Its queue holds one cloud, since a viewer wants the newest."""

    def __init__(self, node: Node, current: Callable[[], Encoder], topic: str, mbps: float) -> None:
        self._budget = Budget(mbps)
        super().__init__(node, current, topic, queue_size=1)
        self.meter.count("left_out", 0)

    def offer(self, messages: list[Any]) -> None:
        if self._budget.admits(time.monotonic()):
            super().offer(messages)
        else:
            self.meter.count("left_out", len(messages))

    def choose_encoder(self) -> Encoder:
        encoder = super().choose_encoder()
        return encoder.at_precision(self._budget.grid(encoder.precision))

    def wrap(self, result: bytes, job: Job) -> CompressedCloud:
        message = super().wrap(result, job)
        self._budget.spend(len(result), describe(result).precision, len(message.model))
        return message

"""The encoder's second topic, which stays under a bit rate."""

from typing import Any

from rclpy.node import Node

from serlic_ros.codec import Encoder, Pipeline, describe
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.codec.budget import Budget
from serlic_ros.nodes.codec.model_travel import ModelSender
from serlic_ros.nodes.codec.output import Output
from serlic_ros.nodes.codec.worker import Arrival, CodecWorker
from serlic_ros.nodes.common.messages import byte_array
from serlic_ros.nodes.common.publisher import DEPTH


class LimitedTopic:
    """Its queue holds one cloud, since a viewer wants the newest."""

    def __init__(self, node: Node, encoder: Encoder, mbps: float) -> None:
        self._encoder, self._budget = encoder, Budget(mbps)
        self.output = Output(node, CompressedCloud, "points/serlic_limited", DEPTH)
        self.output.statistics.declare("left_out")
        self._model_sender = ModelSender(encoder.own_model, self.output)
        pipeline = Pipeline([self._encode])
        self.worker = CodecWorker(self.output, pipeline, 1, lambda a: a.message, self._on_frame)

    def offer(self, arrival: Arrival) -> None:
        statistics = self.output.statistics
        if not self._budget.admits(arrival.since):
            statistics.count("left_out")
            return
        statistics.count("received")
        if self.output.is_wanted():
            self.worker.put([arrival._replace(sequence=statistics.counts["received"])])

    def _encode(self, cloud: Any) -> bytes:
        grid = self._budget.grid(self._encoder.precision or 0)
        return self._encoder.at_precision(grid or self._encoder.precision)(cloud)

    def _on_frame(self, arrival: Arrival, frame: bytes) -> None:
        message = CompressedCloud(header=arrival.message.header, sequence=arrival.sequence)
        message.data = byte_array(frame)
        self._model_sender.attach(message)
        self._budget.spend(len(frame), describe(frame).precision, len(message.model))
        self.output.send(message, arrival.since, len(arrival.message.data), len(frame))

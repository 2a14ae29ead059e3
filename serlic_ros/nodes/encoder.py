"""The encoder node: PointCloud2 in, CompressedCloud out."""

from typing import Any

from sensor_msgs.msg import PointCloud2

from serlic_ros.codec import Encoder, Pipeline, warmup
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.codec_node import CodecNode
from serlic_ros.nodes.lifetime import run
from serlic_ros.nodes.messages import byte_array
from serlic_ros.nodes.model_travel import ModelSender


class EncoderNode(CodecNode):
    source = (PointCloud2, "points")
    sink = (CompressedCloud, "points/serlic")

    def load_codec(self) -> Pipeline:
        precision = self.setting(
            "precision",
            0.001,
            "The grid for x, y and z, in the cloud's units; 0 keeps every byte",
            dynamic_typing=True,  # so that 0 works as well as 0.0
        )
        model = self.setting(
            "model", "general", "A shipped model, the path of a .safetensors file, or none"
        )
        device = self.device()
        encoder = Encoder(precision, model, device)
        warmup(model, device)
        self._sender = ModelSender(encoder.own_model) if encoder.own_model else None
        self.get_logger().info(f"precision {precision:g}, model {model}")
        return encoder.pipeline()

    def unwrap(self, message: PointCloud2) -> PointCloud2:
        return message

    def wrap(self, result: bytes, header: Any) -> CompressedCloud:
        message = CompressedCloud(header=header)
        message.data = byte_array(result)
        if self._sender:
            message.model = byte_array(self._sender.attachment(len(result), self._subscribers()))
        return message

    def _subscribers(self) -> set[Any]:
        """The graph tells one subscriber from the next; the count, when it can be reached."""
        known = self.get_subscriptions_info_by_topic(self.output.topic_name)
        matched = range(self.output.get_subscription_count())
        return {*matched, *(tuple(info.endpoint_gid) for info in known)}


def main() -> int:
    return run(EncoderNode, "serlic_encoder")

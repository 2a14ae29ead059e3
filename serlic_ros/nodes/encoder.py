"""The encoder node: PointCloud2 in, CompressedCloud out."""

from typing import Any

from sensor_msgs.msg import PointCloud2

from serlic_ros.codec import Encoder, Pipeline, warmup
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.codec_node import CodecNode
from serlic_ros.nodes.lifetime import run
from serlic_ros.nodes.messages import byte_array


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
        encoder = Encoder(precision=precision, model=model)
        warmup(model)
        self.get_logger().info(f"precision {precision:g}, model {model}")
        return encoder.pipeline()

    def unwrap(self, message: PointCloud2) -> PointCloud2:
        return message

    def wrap(self, result: bytes, header: Any) -> CompressedCloud:
        message = CompressedCloud(header=header)
        message.data = byte_array(result)
        return message


def main() -> int:
    return run(EncoderNode, "serlic_encoder")

"""The decoder node: CompressedCloud in, PointCloud2 out."""

from typing import Any

from sensor_msgs.msg import PointCloud2

from serlic_ros.cloud import Cloud
from serlic_ros.codec import Decoder, Pipeline, warmup
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.codec_node import CodecNode
from serlic_ros.nodes.lifetime import run
from serlic_ros.nodes.messages import to_message


class DecoderNode(CodecNode):
    source = (CompressedCloud, "points/serlic")
    sink = (PointCloud2, "points/decoded")

    def load_codec(self) -> Pipeline:
        model = self.setting(
            "model", "", "The path of your own .safetensors file; shipped models need no setting"
        )
        decoder = Decoder(model=model or None)
        warmup(model or "general")
        return decoder.pipeline()

    def unwrap(self, message: CompressedCloud) -> bytes:
        return bytes(message.data)

    def wrap(self, result: Cloud, header: Any) -> PointCloud2:
        return to_message(result)


def main() -> int:
    return run(DecoderNode, "serlic_decoder")

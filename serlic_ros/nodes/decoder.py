"""The decoder node: CompressedCloud in, PointCloud2 out."""

from typing import Any

from rcl_interfaces.msg import IntegerRange
from sensor_msgs.msg import PointCloud2

from serlic_ros.cloud import Cloud
from serlic_ros.codec import Decoder, Pipeline, warmup
from serlic_ros.errors import MissingModelError, SerlicError
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.codec_node import CodecNode
from serlic_ros.nodes.lifetime import run
from serlic_ros.nodes.messages import to_message
from serlic_ros.nodes.model_travel import WaitingRoom


class DecoderNode(CodecNode):
    source = (CompressedCloud, "points/serlic")
    sink = (PointCloud2, "points/decoded")

    def load_codec(self) -> Pipeline:
        model = self.setting(
            "model", "", "The path of a .safetensors file, only for frames that came without theirs"
        )
        patience = self.setting(
            "model_wait",
            100,
            "Messages that may wait for their model to arrive",
            integer_range=[IntegerRange(from_value=0, to_value=1000, step=1)],
        )
        self._room = WaitingRoom(patience, self._complain)
        device = self.device()
        decoder = Decoder(model or None, device)
        warmup(model if model not in ("", "none") else "general", device)
        return decoder.pipeline()

    def admit(self, message: CompressedCloud) -> list[CompressedCloud]:
        return self._room.admit(message)

    def leftovers(self) -> list[CompressedCloud]:
        return self._room.release_all()

    def _complain(self, error: SerlicError) -> None:
        if isinstance(error, MissingModelError):  # rclpy throttles each line of code by itself
            self.get_logger().warning(str(error), throttle_duration_sec=5.0)
        else:
            self.get_logger().error(str(error), throttle_duration_sec=5.0)

    def unwrap(self, message: CompressedCloud) -> bytes:
        return bytes(message.data)

    def wrap(self, result: Cloud, header: Any) -> PointCloud2:
        return to_message(result)


def main() -> int:
    return run(DecoderNode, "serlic_decoder")

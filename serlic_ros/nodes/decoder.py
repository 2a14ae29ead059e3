"""The decoder node: CompressedCloud in, PointCloud2 out."""

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from serlic_ros.cloud import Cloud
from serlic_ros.codec import Decoder, Pipeline, warmup
from serlic_ros.errors import MissingModelError, SerlicError
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.codec_node import CodecNode
from serlic_ros.nodes.lane import Job, Lane
from serlic_ros.nodes.lifetime import run
from serlic_ros.nodes.messages import to_message
from serlic_ros.nodes.model_travel import WaitingRoom


class DecodingLane(Lane):
    def __init__(self, node: Node, decoder: Decoder, queue_size: int) -> None:
        self._decoder = decoder
        super().__init__(node, PointCloud2, "points/decoded", queue_size)

    def pipeline(self) -> Pipeline:
        names = ("geometry", "network", "fields")
        return self._decoder.pipeline(list(map(self.meter.timed, names, self._decoder.stages)))

    def unwrap(self, job: Job) -> bytes:
        return bytes(job.message.data)

    def wrap(self, result: Cloud, job: Job) -> PointCloud2:
        coded = len(job.message.data) + len(job.message.model)
        self.meter.sample(raw_bytes=len(result.data), coded_bytes=coded)
        return to_message(result)


class DecoderNode(CodecNode):
    source = (CompressedCloud, "points/serlic")
    cure = (
        "The encoder's log says whether it has clouds, or drops them. If the link is too slow, "
        "set the encoder's max_mbps; see docs/troubleshooting.md"
    )

    def open_lanes(self, device: str, queue_size: int) -> list[Lane]:
        model = self.setting(
            "model", "", "The path of a .safetensors file, only for frames that came without theirs"
        )
        patience = self.count_setting(
            "model_wait", 100, "Messages that may wait for their model to arrive", 0
        )
        self._room = WaitingRoom(patience, self._complain)
        self._last_number = self._missing = 0
        decoder = Decoder(model or None, device)
        warmup(model if model not in ("", "none") else "general", device)
        return [DecodingLane(self, decoder, queue_size)]

    def receive(self, message: CompressedCloud) -> None:
        # A number that does not rise is an encoder that has restarted, or a bag that has looped.
        if self._last_number:
            self._missing += max(message.sequence - self._last_number - 1, 0)
        self._last_number = message.sequence
        self.lanes[0].offer(self._room.admit(message))

    def lost(self) -> int:
        return self._missing

    def finish(self) -> None:
        self.lanes[0].offer(self._room.release_all())
        super().finish()

    def _complain(self, error: SerlicError) -> None:
        if isinstance(error, MissingModelError):  # rclpy throttles each line of code by itself
            self.get_logger().warning(str(error), throttle_duration_sec=5.0)
        else:
            self.get_logger().error(str(error), throttle_duration_sec=5.0)


def main() -> int:
    return run(DecoderNode, "serlic_decoder")

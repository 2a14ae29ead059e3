"""The encoder node: PointCloud2 in, CompressedCloud out."""

import math
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2

from serlic_ros.codec import Encoder, warmup
from serlic_ros.errors import SerlicError
from serlic_ros.nodes.codec_node import CodecNode
from serlic_ros.nodes.encoding import EncodingLane, LimitedLane
from serlic_ros.nodes.lane import Lane
from serlic_ros.nodes.lifetime import run
from serlic_ros.nodes.subscription import SOCKET_CURE


class EncoderNode(CodecNode):
    source = (PointCloud2, "points")
    cure = SOCKET_CURE
    reads_driver = feeds_link = True

    def open_lanes(self, device: str, queue_size: int) -> list[Lane]:
        precision = self.setting(
            "precision",
            0.001,
            "The grid for x, y and z, in the cloud's units; 0 keeps every byte",
            dynamic_typing=True,  # so that 0 works as well as 0.0
            read_only=False,
        )
        model = self.setting(
            "model", "general", "A shipped model, the path of a .safetensors file, or none"
        )
        max_mbps = self.setting(
            "max_mbps",
            0.0,
            "Adds a second topic that stays under this many megabits a second; 0 adds none",
            dynamic_typing=True,
        )
        if type(max_mbps) not in (int, float) or not 0 <= max_mbps < math.inf:
            raise SerlicError(f"max_mbps is {max_mbps!r}; expected 0 or a positive, finite number")
        self._encoder = Encoder(precision, model, device)
        warmup(model, device)
        self.get_logger().info(f"precision {precision:g}, model {model}")
        self.add_on_set_parameters_callback(self._check_precision)
        lanes: list[Lane] = [EncodingLane(self, self._current, "points/serlic", queue_size)]
        if max_mbps:
            lanes.append(LimitedLane(self, self._current, "points/serlic_limited", max_mbps))
        return lanes

    def receive(self, message: PointCloud2) -> None:
        for lane in self.lanes:
            lane.offer([message])

    def lost(self) -> int:
        return self.input.lost

    def _current(self) -> Encoder:
        return self._encoder.at_precision(self.get_parameter("precision").value)

    def _check_precision(self, parameters: list[Parameter]) -> Any:
        try:
            for parameter in parameters:
                if parameter.name == "precision":
                    self._encoder.at_precision(parameter.value)
        except SerlicError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def main() -> int:
    return run(EncoderNode, "serlic_encoder")

"""The encoder node: PointCloud2 in, CompressedCloud out. Its methods follow a cloud's way."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2

from serlic_ros import preview
from serlic_ros.codec import (
    Encoder,
    Pipeline,
    describe,
    encode_plain,
    self_test,
    stream_hints,
    warmup,
)
from serlic_ros.codec.pipeline import threads_for_stages
from serlic_ros.errors import CloudError, SerlicError
from serlic_ros.nodes.codec.frame_output import FrameOutput
from serlic_ros.nodes.codec.node import CodecNode
from serlic_ros.nodes.codec.spot_check import SpotCheck
from serlic_ros.nodes.codec.worker import Arrival, CodecWorker
from serlic_ros.nodes.common.lifetime import run
from serlic_ros.nodes.common.subscription import POLL_SECONDS, SOCKET_CURE
from serlic_ros.nodes.link.limited import LimitedTopic

_AUTO = "auto"
_LAGGING = 3  # other clouds under way; a pipeline that keeps up holds one or two


class EncoderNode(CodecNode):
    reads_driver = feeds_link = True

    def start(self) -> None:
        self.read_common_settings()
        live = partial(self.setting, dynamic_typing=True, read_only=False)  # 0 as well as 0.0
        precision = live("precision", _AUTO, "The grid for x, y and z, or auto; 0 keeps every byte")
        max_mbps = live("max_mbps", 0.0, "Above 0, adds a topic that stays under this many Mbit/s")
        model = self.setting("model", "general", "A shipped model, a .safetensors file, or none")
        fields = self.setting("fields", "", "Those to keep, with commas between; all if empty")
        self.add_on_set_parameters_callback(_check_parameters)

        self._encoder = Encoder(_precision(precision), model, self.device, fields or None)
        warmup(model, self.device)
        self_test(self._encoder)
        self.get_logger().info(f"precision {_text(_precision(precision))}, model {model}")
        self._hints = stream_hints()
        self._spot_check = SpotCheck(self.device, self._encoder.fields)
        self._chosen: set[float] = set()  # by `auto`, since the last report
        self._logged: set[float] = set()

        self._output = FrameOutput(self, "points/serlic", self.depth, self._encoder.own_model)
        self._statistics = self._output.statistics
        self._statistics.declare("without_network", "checked")
        self._worker = CodecWorker(
            self._output, self._pipeline(), self.queue_size, self._choose_encoder, self._on_frame
        )
        self.outputs, self.workers = [self._output], [self._worker]
        self._limited: LimitedTopic | None = None
        if _number("max_mbps", max_mbps):
            preview.warmup()
        self._follow_max_mbps()
        self.every(POLL_SECONDS, self._follow_max_mbps)
        self.attach_input(PointCloud2, "points", self._on_cloud, SOCKET_CURE)
        self.input.open()
        self.announce()

    def _follow_max_mbps(self) -> None:
        """The limited topic appears when it is first asked for."""
        if self.get_parameter("max_mbps").value and not self._limited:
            self._limited = LimitedTopic(self, self._worker, self._encoder)
            if self._output.is_latched:
                self._limited.output.latch()
            self.outputs.append(self._limited.output)
            self.workers.append(self._limited.worker)

    def _on_cloud(self, cloud: PointCloud2) -> None:
        self._statistics.count("received")
        arrival = Arrival.now(cloud, self._statistics.counts["received"] + self.lost())
        max_mbps = self.get_parameter("max_mbps").value
        for_link = self._limited.offer(arrival, max_mbps) if self._limited else None
        if for_link or self._output.is_wanted():
            self._worker.put([for_link or arrival])

    def _choose_encoder(self, arrival: Arrival) -> Callable[[], Any]:
        """The cloud's first stage, with the settings and the hints as they are at its turn."""
        precision = _precision(self.get_parameter("precision").value)
        if precision != self._encoder.precision:
            self._encoder, self._hints = self._encoder.at_precision(precision), stream_hints()
        encoder = self._encoder
        if encoder.model and self._worker.lag() >= _LAGGING:
            encoder = encoder.without_model()
            self._statistics.count("without_network")
            self.get_logger().info(
                f"behind the sensor: {self._statistics.counts['without_network']} frames were "
                "coded without the model, which costs some bytes and loses nothing",
                throttle_duration_sec=60.0,
            )
        return partial(encoder.build_contexts, arrival.message, next(self._hints))

    def _pipeline(self) -> Pipeline:
        _, run_network, write_frame = self._encoder.stages
        stages = {"context": lambda first: first(), "network": run_network, "coder": write_frame}
        timed = [self._statistics.timed(name, stage) for name, stage in stages.items()]
        return Pipeline(timed, threads_for_stages())

    def _on_frame(self, arrival: Arrival, frame: bytes) -> None:
        if not self._output.fault:
            self._publish(arrival, frame)
            if self._spot_check.is_due(self._worker.lag()):
                self._check(arrival.message, frame)
        if self._output.fault:  # the cloud whose frame was wrong is published again
            self._publish(arrival, encode_plain(arrival.message, fields=self._encoder.fields))

    def _publish(self, arrival: Arrival, frame: bytes) -> None:
        cloud = arrival.message
        if self._output.is_wanted():
            self._output.send_frame(arrival, arrival.sequence, frame)
        if self._limited:
            self._limited.on_full_frame(arrival, frame)
        precision = describe(frame).precision
        self._statistics.sample(precision=precision)
        if len(cloud.data) and self.get_parameter("precision").value == _AUTO:
            self._chosen.add(precision)

    def _check(self, cloud: PointCloud2, frame: bytes) -> None:
        self._statistics.count("checked")
        if mismatch := self._spot_check.mismatch(cloud, frame):
            self._output.fault = "a frame did not decode to its cloud; frames are now plain"
            self.get_logger().error(
                f"{self._output.fault}: exact, and several times larger. Frames before this one "
                f"may be damaged too. The cause: {mismatch}"
            )

    def lost(self) -> int:
        return self.input.losses.lost

    def report(self) -> None:
        super().report()
        chosen, self._chosen = self._chosen, set()
        if chosen and chosen != self._logged:
            self._logged = chosen
            names = (
                _text(grid) if grid else "0, which keeps every byte" for grid in sorted(chosen)
            )
            self.get_logger().info(f"precision auto chose {', and '.join(names)}")


def _check_parameters(parameters: list[Parameter]) -> SetParametersResult:
    try:
        for parameter in parameters:
            if parameter.name == "precision":
                _precision(parameter.value)
            elif parameter.name == "max_mbps":
                _number("max_mbps", parameter.value)
    except SerlicError as error:
        return SetParametersResult(successful=False, reason=str(error))
    return SetParametersResult(successful=True)


def _precision(value: Any) -> float | None:
    return None if value == _AUTO else _number("precision", value, f"{_AUTO}, ")


def _number(name: str, value: Any, others: str = "") -> float:
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise CloudError(f"{name} is {value!r}; expected {others}0 or a positive, finite number")
    return float(value)


def _text(precision: float | None) -> str:
    return _AUTO if precision is None else f"{precision:g}"


def main() -> int:
    return run(EncoderNode, "serlic_encoder")

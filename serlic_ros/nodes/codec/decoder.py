"""The decoder node: CompressedCloud in, PointCloud2 out. Its methods follow a frame's way."""

import time

from sensor_msgs.msg import PointCloud2

from serlic_ros import preview
from serlic_ros.cloud import MAX_BYTES, Cloud
from serlic_ros.codec import Decoder, FrameInfo, Pipeline, describe, warmup
from serlic_ros.codec.pipeline import in_turn
from serlic_ros.errors import FrameError, MissingModelError, SerlicError
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.codec.node import CodecNode
from serlic_ros.nodes.codec.output import Destination, Output
from serlic_ros.nodes.codec.waiting_room import WaitingRoom
from serlic_ros.nodes.codec.worker import Arrival, CodecWorker
from serlic_ros.nodes.common.lifetime import run
from serlic_ros.nodes.common.messages import stamp_seconds, to_message
from serlic_ros.nodes.common.subscription import POLL_SECONDS
from serlic_ros.nodes.link.acks import Acknowledger

_LEAST_POINT_BYTES = 16  # time and memory go by the points, however small they are
_LIVE_SECONDS = 2.0  # a frame whose stamp is this near the clock is from no bag
_GRACE_SECONDS = 3.0  # for the queue at the end; `ros2 launch` loses patience after 5
_CURE = (
    "The encoder's log says whether it has clouds, or drops them. If the link is too slow, "
    "set the encoder's max_mbps; see docs/remote.md"
)


class DecoderNode(CodecNode):
    def start(self) -> None:
        self.read_common_settings()
        model = self.setting(
            "model", "", "The path of a .safetensors file, only for frames that came without theirs"
        )
        patience = self.count_setting(
            "model_wait", 100, "Messages that may wait for their model to arrive", 0
        )
        self._max_cloud_mib = self.count_setting(
            "max_cloud_mib", 128, "A frame of a larger cloud is refused", 1, MAX_BYTES >> 20
        )
        self._queue_mib = self.count_setting(
            "queue_mib", 512, "What the waiting frames of a bag may take", 0, 1 << 20
        )
        self._decoder = Decoder(model or None, self.device)
        warmup(model if model not in ("", "none") else "general", self.device)
        self._previews = preview.PreviewDecoder()
        preview.warmup()
        self._room = WaitingRoom(patience, self._complain)
        self._last_sequence = self._missing = 0
        self.is_live = False

        self._output = self.make_output()
        self._statistics = self._output.statistics
        self._statistics.declare("skipped")
        self._worker = CodecWorker(
            self._output, self._pipeline(), self.queue_size, _frame_of, self._on_decoded
        )
        self.outputs, self.workers = [self._output], [self._worker]
        self.attach_input(CompressedCloud, "points/serlic", self._on_frame, _CURE)
        self._acks = Acknowledger(self, self.input.topic)
        self.every(POLL_SECONDS, self._follow_subscribers)
        self.announce()

    def make_output(self) -> Destination:
        self._publisher = Output(self, PointCloud2, "points/decoded", self.depth)
        return self._publisher

    def is_watched(self) -> bool:
        self._publisher.latch_if_asked()
        return bool(self.count_subscribers(self._publisher.topic))

    def _follow_subscribers(self) -> None:
        """A decoder that nobody watches takes nothing from the link."""
        is_watched = self.is_watched()
        if is_watched and not self.input.is_open:
            self._last_sequence = 0
            self._acks.open()
            self.input.open()
        elif self.input.is_open and not is_watched:
            self.input.close()
            self._acks.close()
            self._shorten_queue()
        self._acks.repeat()

    def _on_frame(self, message: CompressedCloud) -> None:
        self._acks.on_frame(message.sequence)
        self._statistics.count("received")
        # A number that does not rise is an encoder that has restarted, or a bag that has looped.
        if self._last_sequence:
            self._missing += max(message.sequence - self._last_sequence - 1, 0)
        self._last_sequence = message.sequence
        try:
            self._check_size(info := describe(message.data))
        except SerlicError as error:
            self._output.count_failed(error)
        else:
            ready = self._room.admit(message, info.model_hash)
            self.is_live = self._is_live(message)
            allowance = 0 if self.is_live else self._queue_mib << 20
            self._worker.put(list(map(Arrival.now, ready)), allowance)

    def _is_live(self, message: CompressedCloud) -> bool:
        """A live view must show the newest frame, and a bag every one.

        The stamp alone cannot tell them apart, since many sensors count from their own start.
        """
        if not self._queue_mib or abs(time.time() - stamp_seconds(message)) < _LIVE_SECONDS:
            return True
        publishers = self.get_publishers_info_by_topic(self.input.topic)
        return {"serlic_encoder" in publisher.node_name for publisher in publishers} == {True}

    def _shorten_queue(self) -> None:
        self._worker.put([], allowance=0)

    def _check_size(self, info: FrameInfo) -> None:
        """A few bytes can stand for a great many equal points."""
        mib = max(info.data_size, _LEAST_POINT_BYTES * info.points) / (1 << 20)
        if mib > self._max_cloud_mib:
            raise FrameError(
                f"its cloud of {info.points} points counts as {mib:.1f} MiB, and max_cloud_mib is "
                f"{self._max_cloud_mib}; raise that parameter to decode it"
            )

    def _pipeline(self) -> Pipeline:
        """For full frames, several at once. A preview only holds its place in the order."""
        names = ("geometry", "network", "fields")
        decode = in_turn(list(map(self._statistics.timed, names, self._decoder.stages)))
        return self._decoder.pipeline(
            [lambda data: data if preview.is_preview(data) else decode(data)]
        )

    def _on_decoded(self, arrival: Arrival, result: Cloud | bytes) -> None:
        self._statistics.sample(waiting=self._worker.lag())
        cloud = result if isinstance(result, Cloud) else self._decode_preview(arrival, result)
        if cloud:
            coded = len(arrival.message.data) + len(arrival.message.model)
            self._output.send(to_message(cloud), arrival.since, len(cloud.data), coded)

    def _decode_preview(self, arrival: Arrival, frame: bytes) -> Cloud | None:
        """One at a time, since each is the next one's reference."""
        try:
            cloud: Cloud | None = self._statistics.timed("preview", self._previews)(frame)
        except SerlicError as error:
            self._output.count_failed(error)
            return None
        if cloud is None:
            self._statistics.count("skipped")
            self._acks.skipped = arrival.message.sequence
        return cloud

    def lost(self) -> int:
        return self._missing

    def finish(self) -> None:
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._worker.lag() and self._output.is_wanted() and time.monotonic() < deadline:
            time.sleep(0.01)
        self._shorten_queue()
        self._worker.put(list(map(Arrival.now, self._room.release_all())))
        super().finish()

    def _complain(self, error: SerlicError) -> None:
        if isinstance(error, MissingModelError):  # rclpy throttles each line of code by itself
            self.get_logger().warning(str(error), throttle_duration_sec=5.0)
        else:
            self.get_logger().error(str(error), throttle_duration_sec=5.0)


def _frame_of(arrival: Arrival) -> bytes:
    return bytes(arrival.message.data)


def main() -> int:
    return run(DecoderNode, "serlic_decoder")

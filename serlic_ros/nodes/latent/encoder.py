"""The latent encoder node: PointCloud2 in, Latent out, alone and fused with other sensors."""

from functools import partial
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import PointCloud2

from serlic_ros.bev.fusion import Fused, Fuser
from serlic_ros.bev.grid import BevError
from serlic_ros.bev.model import load_model
from serlic_ros.bev.network import DEFAULT_MODEL
from serlic_ros.bev.projector import Projector, warm_up
from serlic_ros.errors import CloudError
from serlic_ros.msg import Latent
from serlic_ros.nodes.common.lifetime import run
from serlic_ros.nodes.common.messages import stamp_seconds
from serlic_ros.nodes.common.node import BaseNode
from serlic_ros.nodes.common.publisher import Publisher
from serlic_ros.nodes.common.subscription import SOCKET_CURE, MatchedSubscription
from serlic_ros.nodes.latent.readings import SENSORS


class LatentEncoderNode(BaseNode):
    """A scan takes a few milliseconds, so the callback does the work, with no thread or queue."""

    reads_driver = feeds_link = True

    def start(self) -> None:
        self._model = load_model(self.setting("model", DEFAULT_MODEL, "A shipped model, or a path"))
        self._project = Projector(
            self._model.design.layout,
            self._number("z_offset", 0.0, "Added to every height"),
            self._number("max_intensity", 0.0, "Of full reflectivity; 0 takes it from the cloud"),
            self.setting("motion", True, "Compare each scan with the one before"),
        )
        topics = {
            name: self.setting(name, "", f"A topic of {sensor.kind.__name__} to fuse, or empty")
            for name, sensor in SENSORS.items()
        }
        self._topics = {name: topic for name, topic in topics.items() if topic}
        tolerance = self._number("tolerance", 0.05, "Seconds that a reading may be from a scan")
        self._fuser = Fuser(self._topics, tolerance)
        self.get_logger().info("loading the kernels; the first start compiles them")
        warm_up()

        outputs = [Publisher(self, Latent, "points/latent")]
        if self._topics:
            outputs.append(Publisher(self, Latent, "points/fused"))
        self._latents, self._fused = outputs[0], outputs[-1]
        for name, topic in self._topics.items():
            self._listen(name, topic)
        source = MatchedSubscription(
            self, PointCloud2, "points", self._on_cloud, SOCKET_CURE, outputs
        )
        source.open()
        self.every(1.0, source.warn)
        names = ", ".join(output.topic for output in outputs)
        self.get_logger().info(f"ready: {source.topic} -> {names}")

    def finish(self) -> None:
        self._publish_fused(self._fuser.flush())

    def _number(self, name: str, default: float, description: str) -> Any:
        return self.setting(name, default, description, dynamic_typing=True)  # 0 as well as 0.0

    def _listen(self, name: str, topic: str) -> None:
        try:
            validate_topic_name(topic)
        except InvalidTopicNameException:
            raise BevError(f"{name} is {topic!r}, which is no topic name") from None
        MatchedSubscription(self, SENSORS[name].kind, topic, partial(self._on_reading, name)).open()

    def _on_cloud(self, cloud: PointCloud2) -> None:
        try:
            latent = self._model.encode(self._project(cloud)[None])[0].tolist()
        except CloudError as error:
            self.get_logger().error(f"skipped a cloud: {error}", throttle_duration_sec=1.0)
            return
        self._latents.publish(self._message(cloud.header, latent))
        if self._topics:
            self._publish_fused(self._fuser.add_scan(stamp_seconds(cloud), latent, cloud.header))

    def _on_reading(self, sensor: str, message: Any) -> None:
        numbers = SENSORS[sensor].numbers(message)
        self._publish_fused(self._fuser.add_reading(sensor, stamp_seconds(message), numbers))

    def _publish_fused(self, settled: list[Fused]) -> None:
        for header, values, missing in settled:
            if missing:
                self.get_logger().warning(
                    f"no fused vector: {', '.join(map(self._topics.__getitem__, missing))} had no "
                    "reading within `tolerance` of the scan's stamp",
                    throttle_duration_sec=5.0,
                )
            else:
                self._fused.publish(self._message(header, values))

    def _message(self, header: Any, values: list[float]) -> Latent:
        return Latent(header=header, model=self._model.fingerprint, values=values)


def main() -> int:
    return run(LatentEncoderNode, "serlic_latent_encoder")

"""The latent decoder node: Latent in, OccupancyGrid out."""

import math
from array import array

import numpy as np
from nav_msgs.msg import OccupancyGrid

from serlic_ros.bev.grid import BevError
from serlic_ros.bev.model import load_model
from serlic_ros.bev.network import DEFAULT_MODEL
from serlic_ros.bev.occupancy import occupancy
from serlic_ros.msg import Latent
from serlic_ros.nodes.common.lifetime import run
from serlic_ros.nodes.common.node import BaseNode
from serlic_ros.nodes.common.publisher import Publisher
from serlic_ros.nodes.common.subscription import MatchedSubscription


class LatentDecoderNode(BaseNode):
    def start(self) -> None:
        self._model = load_model(self.setting("model", DEFAULT_MODEL, "The encoder's model"))
        layout = self._model.design.layout
        if not math.isclose(*layout.cell):
            raise BevError(f"an OccupancyGrid needs square cells; the model has {layout}")
        # Subscribers to maps often ask for the last one, and hear no publisher that lacks it.
        self._output = Publisher(self, OccupancyGrid, "points/occupancy", is_latched=True)
        source = MatchedSubscription(self, Latent, "points/latent", self._on_latent)
        source.open()
        self.every(1.0, source.warn)
        self.get_logger().info(f"ready: {source.topic} -> {self._output.topic}")

    def _on_latent(self, message: Latent) -> None:
        try:
            self._output.publish(self._picture(message))
        except BevError as error:
            self.get_logger().error(f"skipped a latent: {error}", throttle_duration_sec=1.0)

    def _picture(self, message: Latent) -> OccupancyGrid:
        design, ours = self._model.design, self._model.fingerprint
        if message.model != ours:
            raise BevError(
                f"it is from model {message.model:08x}, and this node has {ours:08x}; "
                "give both nodes the same `model`"
            )
        latent = np.array(message.values[: design.latent], np.float32)  # a fused one is longer
        if np.isfinite(latent).sum() != design.latent:
            raise BevError(f"expected {design.latent} finite numbers")
        cells = occupancy(self._model.decode(latent[None])[0], design.obstacle_level)

        grid, layout = OccupancyGrid(header=message.header), design.layout
        grid.info.map_load_time = message.header.stamp
        grid.info.resolution = layout.cell[0]
        grid.info.width = grid.info.height = layout.size
        corner = grid.info.origin.position
        corner.x, corner.y = layout.x_range[0], layout.y_range[0]
        grid.data = array("b", cells.tobytes())
        return grid


def main() -> int:
    return run(LatentDecoderNode, "serlic_latent_decoder")

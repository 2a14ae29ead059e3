"""Gives RViz a fixed frame that follows the `frame_id` of whatever it is to show.

RViz needs that name at its start, before any message has told it. So it is given one of our own,
which this node hangs below the messages' frame. A leaf changes nothing in the robot's TF tree.
"""

from typing import Any

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage

from serlic_ros.nodes.common.lifetime import run
from serlic_ros.nodes.common.node import BaseNode
from serlic_ros.nodes.common.publisher import Publisher


class ViewFrameNode(BaseNode):
    def start(self) -> None:
        self._frame = self.setting("frame", "serlic_view", "RViz's fixed frame")
        self._parent: str | None = None
        self._transforms = Publisher(self, TFMessage, "/tf_static", depth=1, is_latched=True)
        self.create_subscription(PointCloud2, "view/points/decoded", self._on_message, 1)
        self.create_subscription(OccupancyGrid, "view/points/occupancy", self._on_message, 1)

    def _on_message(self, message: Any) -> None:
        parent = message.header.frame_id
        if parent == self._parent:
            return
        self._parent = parent
        if not parent:
            self.get_logger().warning("RViz shows no message whose frame_id is empty")
            return
        identity = TransformStamped(header=message.header, child_frame_id=self._frame)
        self._transforms.publish(TFMessage(transforms=[identity]))
        self.get_logger().info(f"RViz's view follows the frame {parent!r}")


def main() -> int:
    return run(ViewFrameNode, "serlic_view_frame")

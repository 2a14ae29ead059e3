"""An example consumer. A decoded cloud is an ordinary PointCloud2, so it needs nothing of ours."""

from contextlib import suppress

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py import point_cloud2


class ExampleReader(Node):
    def __init__(self) -> None:
        super().__init__("example_reader")
        self.create_subscription(PointCloud2, "points/decoded", self.report, 5)

    def report(self, cloud: PointCloud2) -> None:
        points = point_cloud2.read_points(cloud, field_names=["x", "y", "z"])
        ranges = np.sqrt(points["x"] ** 2 + points["y"] ** 2 + points["z"] ** 2)
        ranges = ranges[ranges > 0]  # drivers mark a missing return with NaN or with zeros
        nearest = ranges.min(initial=np.inf)
        self.get_logger().info(f"{len(ranges)} returns, the nearest at {nearest:.2f} m")


def main() -> int:
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(ExampleReader())
    rclpy.try_shutdown()
    return 0

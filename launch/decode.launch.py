"""Decode compressed topics: ros2 launch serlic_ros decode.launch.py input:=/points"""

from launch import LaunchDescription

from serlic_ros.nodes.common.launching import argument, description, nodes, topics
from serlic_ros.nodes.common.rviz import rviz


def remappings(given: dict[str, str]) -> dict[str, list[str]]:
    return {
        "points/serlic": topics(given, "compressed", "/serlic"),
        "points/decoded": topics(given, "output", "/decoded"),
    }


def generate_launch_description() -> LaunchDescription:
    return description(
        __file__,
        [
            argument("input", "points", "The original PointCloud2 topics, as given to the encoder"),
            argument("compressed", "", "The CompressedCloud topics; <input>/serlic if empty"),
            argument("output", "", "The PointCloud2 topics to publish; <input>/decoded if empty"),
            *rviz("decoded.rviz", "points/decoded", remappings),
            *nodes("decoder", remappings),
        ],
    )

"""Compress PointCloud2 topics: ros2 launch serlic_ros encode.launch.py input:=/points"""

from launch import LaunchDescription

from serlic_ros.nodes.common.launching import argument, description, nodes, topics


def remappings(given: dict[str, str]) -> dict[str, list[str]]:
    outputs = topics(given, "output", "/serlic")
    return {
        "points": topics(given),
        "points/serlic": outputs,
        "points/serlic_limited": [f"{output}_limited" for output in outputs],
    }


def generate_launch_description() -> LaunchDescription:
    return description(
        __file__,
        [
            argument("input", "points", "The PointCloud2 topic, or several with commas between"),
            argument("output", "", "The CompressedCloud topics; <input>/serlic if empty"),
            *nodes("encoder", remappings),
        ],
    )

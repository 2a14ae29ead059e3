"""Compress a PointCloud2 topic: ros2 launch serlic_ros encode.launch.py input:=/points"""

from launch import LaunchDescription
from launch.substitutions import LaunchConfiguration

from serlic_ros.nodes.launching import argument, codec_node, scoped


def generate_launch_description() -> LaunchDescription:
    source, output = LaunchConfiguration("input"), LaunchConfiguration("output")
    return scoped(
        [
            argument("input", "points", "The PointCloud2 topic to compress"),
            argument("output", [source, "/serlic"], "The CompressedCloud topic to publish"),
            argument("precision", "", "The grid for x, y and z; overrides params_file"),
            argument("model", "", "A model's name or path, or none; overrides params_file"),
            argument("device", "", "auto, cpu or cuda; overrides params_file"),
            argument("namespace", "", "The namespace of the node and of relative topic names"),
            *codec_node(
                "encoder",
                remappings=[("points", source), ("points/serlic", output)],
                overrides={"precision": float, "model": str, "device": str},
            ),
        ]
    )

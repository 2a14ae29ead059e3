"""Decode a compressed topic: ros2 launch serlic_ros decode.launch.py input:=/points"""

from launch import LaunchDescription
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from serlic_ros.nodes.config import config_file
from serlic_ros.nodes.launching import argument, codec_node, scoped


def generate_launch_description() -> LaunchDescription:
    source = LaunchConfiguration("input")
    to_compressed = ("points/serlic", LaunchConfiguration("compressed"))
    to_output = ("points/decoded", LaunchConfiguration("output"))
    return scoped(
        [
            argument("input", "points", "The original PointCloud2 topic, as given to the encoder"),
            argument("compressed", [source, "/serlic"], "The CompressedCloud topic to decode"),
            argument("output", [source, "/decoded"], "The PointCloud2 topic to publish"),
            argument(
                "model", "", "A model that did not come with the frames; overrides params_file"
            ),
            argument("device", "", "auto, cpu or cuda; overrides params_file"),
            argument("rviz", "false", "Show the decoded cloud in RViz"),
            argument("fixed_frame", "base_link", "RViz's frame; with no TF, the cloud's frame_id"),
            argument("namespace", "", "The namespace of the node and of relative topic names"),
            # First, so that a missing RViz ends the launch before it leaves a decoder behind.
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=LaunchConfiguration("namespace"),
                arguments=[
                    *("-d", config_file("decoded.rviz")),
                    *("-f", LaunchConfiguration("fixed_frame")),
                ],
                remappings=[to_output],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
            *codec_node(
                "decoder",
                remappings=[to_compressed, to_output],
                overrides={"model": str, "device": str},
            ),
        ]
    )

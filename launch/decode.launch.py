"""Decode compressed topics: ros2 launch serlic_ros decode.launch.py input:=/points"""

from launch import LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from serlic_ros.nodes.common.config import config_file
from serlic_ros.nodes.common.launching import argument, nodes, scoped, topics


def remappings(given: dict[str, str]) -> dict[str, list[str]]:
    return {
        "points/serlic": topics(given, "compressed", "/serlic"),
        "points/decoded": topics(given, "output", "/decoded"),
    }


def rviz(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    viewer = Node(
        package="rviz2",
        executable="rviz2",
        namespace=given.get("namespace") or None,
        arguments=["-d", config_file("decoded.rviz"), "-f", given["fixed_frame"]],
        remappings=[("points/decoded", remappings(given)["points/decoded"][0])],
    )
    return [viewer]


def generate_launch_description() -> LaunchDescription:
    return scoped(
        [
            argument("input", "points", "The original PointCloud2 topics, as given to the encoder"),
            argument("compressed", "", "The CompressedCloud topics; <input>/serlic if empty"),
            argument("output", "", "The PointCloud2 topics to publish; <input>/decoded if empty"),
            argument(
                "model", "", "A model that did not come with the frames; overrides params_file"
            ),
            argument("device", "", "auto, cpu or cuda; overrides params_file"),
            argument("rviz", "false", "Show the first decoded topic in RViz"),
            argument("fixed_frame", "base_link", "RViz's frame; with no TF, the cloud's frame_id"),
            # First, so that a missing RViz ends the launch before it leaves a decoder behind.
            OpaqueFunction(function=rviz, condition=IfCondition(LaunchConfiguration("rviz"))),
            *nodes("decoder", remappings, {"model": str, "device": str}),
        ]
    )

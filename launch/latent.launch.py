"""Publish each scan's latent: ros2 launch serlic_ros latent.launch.py input:=/points"""

from launch import LaunchDescription

from serlic_ros.nodes.common.launching import argument, description, nodes, topics


def remappings(given: dict[str, str]) -> dict[str, list[str]]:
    return {
        "points": topics(given),
        "points/latent": topics(given, "latent", "/latent"),
        "points/fused": topics(given, "fused", "/fused"),
    }


def generate_launch_description() -> LaunchDescription:
    return description(
        __file__,
        [
            argument("input", "points", "The PointCloud2 topics to encode"),
            argument("latent", "", "The Latent topics to publish; <input>/latent if empty"),
            argument("fused", "", "The topics of the fused vectors; <input>/fused if empty"),
            *nodes("latent_encoder", remappings),
        ],
    )

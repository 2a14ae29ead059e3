"""Turn latents into maps: ros2 launch serlic_ros occupancy.launch.py input:=/points"""

from launch import LaunchDescription

from serlic_ros.nodes.common.launching import argument, description, nodes, topics
from serlic_ros.nodes.common.rviz import rviz


def remappings(given: dict[str, str]) -> dict[str, list[str]]:
    return {
        "points/latent": topics(given, "latent", "/latent"),
        "points/occupancy": topics(given, "output", "/occupancy"),
    }


def generate_launch_description() -> LaunchDescription:
    return description(
        __file__,
        [
            argument("input", "points", "The original PointCloud2 topics, as given to the encoder"),
            argument("latent", "", "The Latent topics to decode; <input>/latent if empty"),
            argument("output", "", "The OccupancyGrid topics; <input>/occupancy if empty"),
            *rviz("occupancy.rviz", "points/occupancy", remappings),
            *nodes("latent_decoder", remappings),
        ],
    )

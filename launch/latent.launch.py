"""Publish each scan's latent: ros2 launch serlic_ros latent.launch.py input:=/points"""

from launch import LaunchDescription

from serlic_ros.nodes.common.launching import argument, nodes, number, scoped, topics

OVERRIDES = {"model": str, "z_offset": number, "imu": str, "odometry": str, "heading": str}


def remappings(given: dict[str, str]) -> dict[str, list[str]]:
    return {
        "points": topics(given),
        "points/latent": topics(given, "latent", "/latent"),
        "points/fused": topics(given, "fused", "/fused"),
    }


def generate_launch_description() -> LaunchDescription:
    return scoped(
        [
            argument("input", "points", "The PointCloud2 topics to encode"),
            argument("latent", "", "The Latent topics to publish; <input>/latent if empty"),
            argument("fused", "", "The topics of the fused vectors; <input>/fused if empty"),
            argument("model", "", "A model's name or path; overrides params_file"),
            argument("z_offset", "", "Added to every height; overrides params_file"),
            argument("imu", "", "An Imu topic to fuse; overrides params_file"),
            argument("odometry", "", "An Odometry topic to fuse; overrides params_file"),
            argument("heading", "", "A QuaternionStamped topic to fuse; overrides params_file"),
            *nodes("latent_encoder", remappings, OVERRIDES),
        ]
    )

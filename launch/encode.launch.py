"""Compress PointCloud2 topics: ros2 launch serlic_ros encode.launch.py input:=/points"""

from launch import LaunchDescription

from serlic_ros.nodes.common.launching import argument, nodes, number, scoped, topics


def remappings(given: dict[str, str]) -> dict[str, list[str]]:
    outputs = topics(given, "output", "/serlic")
    return {
        "points": topics(given),
        "points/serlic": outputs,
        "points/serlic_limited": [f"{output}_limited" for output in outputs],
    }


def generate_launch_description() -> LaunchDescription:
    overrides = {"precision": number, "model": str, "max_mbps": number, "device": str}
    return scoped(
        [
            argument("input", "points", "The PointCloud2 topic, or several with commas between"),
            argument("output", "", "The CompressedCloud topics; <input>/serlic if empty"),
            argument("precision", "", "The grid for x, y and z, or auto; overrides params_file"),
            argument("model", "", "A model's name or path, or none; overrides params_file"),
            argument("max_mbps", "", "Adds <output>_limited, at this rate; overrides params_file"),
            argument("device", "", "auto, cpu or cuda; overrides params_file"),
            *nodes("encoder", remappings, overrides),
        ]
    )

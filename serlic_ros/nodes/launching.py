"""What the two launch files share. `ros2 launch` may run outside the venv: import no codec here."""

from pathlib import Path
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node

from serlic_ros.errors import SerlicError
from serlic_ros.nodes.config import config_file


def scoped(actions: list[Action]) -> LaunchDescription:
    """Keep one file's defaults, such as `output`, from the next file that a parent includes."""
    return LaunchDescription([GroupAction(actions)])


def argument(name: str, default: Any, description: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=description)


def codec_node(executable: str, remappings: list[Any], overrides: dict[str, type]) -> list[Action]:
    """The actions that start a node, with a `params_file` argument, in `namespace`.

    `overrides` names the launch arguments that, when given, replace the file's parameters.
    """

    def start(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        # launch_ros would only warn, and the node would then run at another precision.
        if not Path(given["params_file"]).is_file():
            raise SerlicError(f"params_file: no such file: {given['params_file']}")
        values = {name: kind(given[name]) for name, kind in overrides.items() if given[name]}
        node = Node(
            package="serlic_ros",
            executable=executable,
            name=f"serlic_{executable}",
            namespace=given["namespace"] or None,
            parameters=[given["params_file"], values],
            remappings=remappings,
            output="screen",
        )
        return [node]

    return [
        argument("params_file", config_file(f"{executable}.yaml"), "A YAML file of parameters"),
        OpaqueFunction(function=start),
    ]

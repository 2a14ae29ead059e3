"""What the launch files share. `ros2 launch` may run outside the venv: import no codec here."""

import re
from collections.abc import Callable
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


def topics(given: dict[str, str], name: str = "input", suffix: str = "") -> list[str]:
    """One topic for each in `input`: those listed in the argument `name`, or input + `suffix`."""
    inputs, listed = (given[key].replace(",", " ").split() for key in ("input", name))
    if not inputs or len(listed) not in (0, len(inputs)):
        raise SerlicError(f"{name} lists {len(listed)} topics, and input {len(inputs)}")
    return listed or [source + suffix for source in inputs]


def nodes(
    executable: str,
    remappings: Callable[[dict[str, str]], dict[str, list[str]]],
    overrides: dict[str, Callable[[str], Any]],
) -> list[Action]:
    """The actions that start a node for each topic in `input`, in `namespace`.

    `remappings` takes the launch arguments, and gives the `topics` for each of the node's own.
    `overrides` names the launch arguments that, when given, replace `params_file`'s parameters.
    """

    def start(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        # launch_ros would only warn, and the node would then run at another precision.
        if not Path(given["params_file"]).is_file():
            raise SerlicError(f"params_file: no such file: {given['params_file']}")
        values = {name: kind(given[name]) for name, kind in overrides.items() if given[name]}
        inputs, mapped = topics(given), remappings(given)
        return [
            Node(
                package="serlic_ros",
                executable=executable,
                name=f"serlic_{executable}" + re.sub(r"\W+", "_", f"/{source}") * (len(inputs) > 1),
                namespace=given["namespace"] or None,
                parameters=[given["params_file"], values],
                remappings=[(own, names[index]) for own, names in mapped.items()],
                output="screen",
            )
            for index, source in enumerate(inputs)
        ]

    return [
        argument("namespace", "", "The namespace of the node and of relative topic names"),
        argument("params_file", config_file(f"{executable}.yaml"), "A YAML file of parameters"),
        OpaqueFunction(function=start),
    ]

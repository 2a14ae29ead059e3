"""What the launch files share. `ros2 launch` may run outside the venv: import no codec here."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.utilities import prefix_namespace

from serlic_ros.errors import SerlicError
from serlic_ros.nodes.common.arguments import check_names, parameters_of, truth
from serlic_ros.nodes.common.config import config_file
from serlic_ros.nodes.common.parameter_file import ParameterFile

# Takes the launch arguments, and gives the `topics` for each of a node's own.
Remappings = Callable[[dict[str, str]], dict[str, list[str]]]

_RESPAWN_SECONDS = 2.0


def description(file: str, actions: list[Action]) -> LaunchDescription:
    """The group keeps a file's defaults, such as `output`, from the next that a parent includes."""
    known = [action.name for action in actions if isinstance(action, DeclareLaunchArgument)]
    check = OpaqueFunction(function=check_names, args=[Path(file).name, known])
    # Each action may read any argument, so all are declared before the first runs.
    ordered = sorted(actions, key=lambda action: not isinstance(action, DeclareLaunchArgument))
    return LaunchDescription([GroupAction([check, *ordered])])


def argument(name: str, default: Any, meaning: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=meaning)


def full_namespace(given: dict[str, str]) -> str:
    """With the one that a parent has pushed."""
    return prefix_namespace(given.get("ros_namespace"), given["namespace"] or None) or ""


def topics(given: dict[str, str], name: str = "input", suffix: str = "") -> list[str]:
    """One topic for each in `input`: those listed in the argument `name`, or input + `suffix`."""
    inputs, listed = (given[key].replace(",", " ").split() for key in ("input", name))
    if not inputs or len(listed) not in (0, len(inputs)):
        raise SerlicError(f"{name} lists {len(listed)} topics, and input {len(inputs)}")
    return listed or [source + suffix for source in inputs]


def nodes(executable: str, remappings: Remappings) -> list[Action]:
    """Start a node for each topic in `input`. Each of its parameters becomes an argument."""
    parameters = list(parameters_of(executable))

    def start(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        file = ParameterFile(given["params_file"])
        values = {p.name: p.parse(given[p.name]) for p in parameters if given[p.name]}
        inputs, mapped, namespace = topics(given), remappings(given), full_namespace(given)
        plain_name, started = f"serlic_{executable}", []
        for index, source in enumerate(inputs):
            own_name = plain_name + re.sub(r"\W+", "_", f"/{source}")
            node = Node(
                package="serlic_ros",
                executable=executable,
                name=own_name if len(inputs) > 1 else plain_name,
                namespace=given["namespace"] or None,
                parameters=[file.for_node(namespace, plain_name, own_name) | values],
                remappings=[(own, names[index]) for own, names in mapped.items()],
                ros_arguments=["--log-level", given["log_level"]],
                respawn=truth("respawn", given["respawn"]),
                respawn_delay=_RESPAWN_SECONDS,
                output="screen",
            )
            started.append(node)
        for section in file.unused_sections(plain_name):
            get_logger("serlic_ros").warning(f"params_file: {section} names another node")
        return started

    return [
        argument("namespace", "", "The namespace of the node and of relative topic names"),
        argument("params_file", config_file(f"{executable}.yaml"), "A YAML file of parameters"),
        *(argument(p.name, "", f"{p.description} From params_file if empty") for p in parameters),
        argument("respawn", "false", "Start a node again if it ends"),
        argument("log_level", "info", "debug, info, warn, error or fatal"),
        OpaqueFunction(function=start),
    ]

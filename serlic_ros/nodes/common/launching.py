"""What the launch files share. `ros2 launch` may run outside the venv: import no codec here."""

import re
from collections.abc import Callable
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.utilities import prefix_namespace

from serlic_ros.errors import SerlicError
from serlic_ros.nodes.common.config import config_file
from serlic_ros.nodes.common.parameter_file import ParameterFile


def scoped(actions: list[Action]) -> LaunchDescription:
    """Keep one file's defaults, such as `output`, from the next file that a parent includes."""
    return LaunchDescription([GroupAction(actions)])


def argument(name: str, default: Any, description: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value=default, description=description)


def number(text: str) -> float | str:
    """Anything else is left for the node, which takes `auto`, or says what it expected."""
    try:
        return float(text)
    except ValueError:
        return text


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
        file = ParameterFile(given["params_file"])
        values = {name: kind(given[name]) for name, kind in overrides.items() if given[name]}
        inputs, mapped = topics(given), remappings(given)
        namespace = prefix_namespace(given.get("ros_namespace"), given["namespace"] or None) or ""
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
                output="screen",
            )
            started.append(node)
        for section in file.unused_sections(plain_name):
            get_logger("serlic_ros").warning(f"params_file: {section} names another node")
        return started

    return [
        argument("namespace", "", "The namespace of the node and of relative topic names"),
        argument("params_file", config_file(f"{executable}.yaml"), "A YAML file of parameters"),
        OpaqueFunction(function=start),
    ]

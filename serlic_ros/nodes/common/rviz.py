"""The launch actions that show a node's first output in RViz"""

import json
import re
from pathlib import Path

from launch import Action, LaunchContext
from launch.actions import EmitEvent, OpaqueFunction
from launch.events import matches_action
from launch.events.process import ShutdownProcess
from launch.logging import launch_config
from launch_ros.actions import Node

from serlic_ros.nodes.common.arguments import truth
from serlic_ros.nodes.common.config import config_file
from serlic_ros.nodes.common.launching import Remappings, argument, full_namespace


def rviz(config: str, shown: str, remappings: Remappings) -> list[Action]:
    """`config` displays the topic `shown`, which gets the first of its `remappings`.

    Put these before the node's, so that a missing RViz ends the launch with no node left behind.
    """

    def start(context: LaunchContext) -> list[Action]:
        given = context.launch_configurations
        if not truth("rviz", given["rviz"]):
            return []
        topic = remappings(given)[shown][0]
        namespace = given["namespace"] or None
        frame, helpers = given["fixed_frame"], []
        if not frame:
            frame = _as_name(f"view_of/{full_namespace(given)}/{topic}")
            helpers = [
                Node(
                    package="serlic_ros",
                    executable="view_frame",
                    name=frame,
                    parameters=[{"frame": frame}],
                    namespace=namespace,
                    remappings=[(f"view/{shown}", topic)],
                    output="screen",
                )
            ]
        # Without its window, the helper would still keep the decoder, and so the link, busy.
        stops = [
            EmitEvent(event=ShutdownProcess(process_matcher=matches_action(helper)))
            for helper in helpers
        ]
        is_simulated = truth("use_sim_time", given["use_sim_time"] or "false")
        window = Node(
            package="rviz2",
            executable="rviz2",
            arguments=["-d", _with_fixed_frame(config, frame)],
            parameters=[{"use_sim_time": is_simulated}],
            on_exit=stops or None,  # launch fails on an empty list
            namespace=namespace,
            remappings=[(shown, topic)],
            output="screen",
        )
        return [window, *helpers]

    return [
        argument("rviz", "false", "Show the first output in RViz"),
        argument("fixed_frame", "", "RViz's fixed frame; that of the messages if empty"),
        OpaqueFunction(function=start),
    ]


def _with_fixed_frame(config: str, frame: str) -> str:
    """A copy among the launch's logs. RViz's own `--fixed-frame` does not reach a Map display."""
    text = Path(config_file(config)).read_text()
    copy = Path(launch_config.log_dir, f"{_as_name(frame)}_{config}")
    copy.write_text(text.replace("Fixed Frame: base_link", f"Fixed Frame: {json.dumps(frame)}"))
    return str(copy)


def _as_name(text: str) -> str:
    return re.sub(r"\W+", "_", text)

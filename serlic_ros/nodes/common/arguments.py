"""Launch arguments: one for each of a node's parameters, and a check for those that none reads."""

import difflib
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml  # type: ignore[import-untyped]
from launch import LaunchContext
from launch.logging import get_logger

from serlic_ros.errors import SerlicError
from serlic_ros.nodes.common.config import config_file

_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_READ_BY_LAUNCH = {
    "emulate_tty", "launch-prefix", "launch-prefix-filter", "sigkill_timeout", "sigterm_timeout",
}  # fmt: skip
_SLIP = 0.85  # how like one of our names a parent's must be, to be taken for a slip


class NodeParameter(NamedTuple):
    name: str
    default: Any
    description: str

    def parse(self, text: str) -> Any:
        """As the default's type. The node checks the value."""
        if isinstance(self.default, bool):
            return truth(self.name, text)
        if isinstance(self.default, str) and self.default != "auto":
            return text
        try:
            return int(text) if isinstance(self.default, int) else float(text)
        except ValueError:
            return text  # the node takes `auto`, or says what it expected


def parameters_of(executable: str) -> Iterator[NodeParameter]:
    """Those of its file in config/, each described by the comment above it."""
    text = Path(config_file(f"{executable}.yaml")).read_text()
    defaults = yaml.safe_load(text)["/**"]["ros__parameters"]
    description = ""
    for comment, name in re.findall(r"^((?: +#.*\n)*) +(\w+):", text, re.MULTILINE):
        description = " ".join(comment.replace("#", "").split()) or description
        if name in defaults:
            yield NodeParameter(name, defaults[name], description)
    yield NodeParameter("use_sim_time", False, "Take ROS time from /clock.")


def truth(name: str, text: str) -> bool:
    if text.lower() not in _TRUTH:
        raise SerlicError(f"{name}: expected true or false, got {text!r}")
    return _TRUTH[text.lower()]


def check_names(context: LaunchContext, file: str, known: Collection[str]) -> None:
    """launch keeps any argument, whether or not a file reads it.

    Where a parent includes the file, the parent's own are among them, so only a slip can be told.
    """
    is_included = file not in {Path(word).name for word in sys.argv}
    typed = {word.partition(":=")[0] for word in context.argv}
    for name in sorted(set(context.launch_configurations) - set(known) - _READ_BY_LAUNCH):
        meant = difflib.get_close_matches(name, known, 1, _SLIP)
        problem = f"{file} has no argument {name!r}"
        if name in typed and not is_included:
            hint = f"did you mean {meant[0]}?" if meant else f"it takes {', '.join(known)}"
            raise SerlicError(f"{problem}; {hint}")
        if meant:
            get_logger("serlic_ros").warning(f"{problem}; did you mean {meant[0]}?")

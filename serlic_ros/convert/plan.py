"""Pair each bag and file of an input with its output."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from serlic_ros.io.inputs import Input, find_inputs
from serlic_ros.io.output import OutputError


@dataclass(frozen=True)
class Plan:
    pairs: list[tuple[Input, Path]]
    is_folder: bool  # of many inputs, unlike a rosbag2 folder


def make_plan(source: Path, target: Path, kind: type, file_name: Callable[[Path], str]) -> Plan:
    """Files of `kind` get a new name. A single file goes into `target` if that is a folder."""
    inputs = find_inputs(source)

    def name_of(item: Input) -> str:
        return file_name(item.path) if isinstance(item, kind) else item.path.name

    if inputs[0].path == source:
        is_inside = target.is_dir() and not source.is_dir()
        return Plan([(inputs[0], target / name_of(inputs[0]) if is_inside else target)], False)
    pairs = [
        (item, target / item.path.parent.relative_to(source) / name_of(item)) for item in inputs
    ]
    path, count = Counter(path for _, path in pairs).most_common(1)[0]
    if count > 1:
        names = " and ".join(str(item.path) for item, other in pairs if other == path)
        raise OutputError(f"{names} would both become {path}; move one of them away")
    return Plan(pairs, True)

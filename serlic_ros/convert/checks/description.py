"""Compare rosbag2's descriptions of two bags, but for what compressing changes."""

from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from serlic_ros.io.bags.naming import SUFFIX

_TOPICS = "topics_with_message_count"
_RECOUNTED = (_TOPICS, "message_count", "relative_file_paths", "files")
_RETYPED = ("name", "type", "type_description_hash")


def compare_descriptions(old: list[str | bytes], new: list[str | bytes]) -> Iterator[str]:
    if len(old) != len(new):
        yield f"it has {len(new)} of rosbag2's descriptions, in place of {len(old)}"
        return
    for before, after in zip(old, new, strict=True):
        try:
            if before != after:
                yield from _differences(_load(before), _load(after))
        except (YAMLError, AttributeError, LookupError, TypeError) as error:
            yield f"one of rosbag2's descriptions changed, and is unreadable: {error!r}"


def _load(text: str | bytes) -> dict[str, Any]:
    document = YAML(typ="safe").load(text)
    return document | document.pop("rosbag2_bagfile_information", {})


def _differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key, value in old.items():
        if key not in _RECOUNTED and new.get(key) != value:
            yield f"rosbag2's description has another {key}"
    topics = [entry["topic_metadata"] for entry in new[_TOPICS]]
    for topic in (entry["topic_metadata"] for entry in old[_TOPICS]):
        renamed = (t for t in topics if t["name"] == topic["name"] + SUFFIX)
        if topic not in topics and _untyped(topic) not in map(_untyped, renamed):
            yield f"rosbag2's description of {topic['name']} is missing or changed"


def _untyped(topic: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in topic.items() if key not in _RETYPED}

"""rosbag2's description of a bag: metadata.yaml, and its copies inside the bag's files."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from io import StringIO
from pathlib import PurePosixPath
from typing import Any

from mcap.records import Metadata
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from serlic_ros.io.bags.message_types import type_hash
from serlic_ros.io.bags.records import Topic

FILE_NAME = "metadata.yaml"
RECORD_NAME, RECORD_TEXT = "rosbag2", "serialized_metadata"
_ROOT, _TOPICS, _PATHS = (
    "rosbag2_bagfile_information", "topics_with_message_count", "relative_file_paths",
)  # fmt: skip
_HASH = "type_description_hash"
_COMPRESSION = ("compression_mode", "compression_format")
_FIRST_WITH_BARE_PATHS = 4
# ruamel.yaml lets the built-in ones out as well.
_PARSE_ERRORS = (YAMLError, AttributeError, LookupError, RecursionError, TypeError)


def is_description(record: Metadata) -> bool:
    return record.name == RECORD_NAME and RECORD_TEXT in record.metadata


class Description:
    """Keys that it does not know stay as they are."""

    def __init__(self, text: str | bytes) -> None:
        """Raises `ValueError` unless `text` describes a bag."""
        self._yaml = YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 1 << 20
        self._yaml.indent(mapping=2, sequence=4, offset=2)
        try:
            self._document = self._yaml.load(text)
            self._info = self._document.get(_ROOT, self._document)
            self.file_names = [PurePosixPath(path).name for path in self._info[_PATHS]]
            entries = [entry["topic_metadata"] for entry in self._info[_TOPICS]]
            self.topics = [Topic(e["name"], e["type"], e["serialization_format"]) for e in entries]
            mode, compression = (self._info.get(key) or "" for key in _COMPRESSION)
        except _PARSE_ERRORS as error:
            raise ValueError(f"no description of a bag: {error!r}") from None
        names = [text for topic in self.topics for text in (topic.name, topic.type, topic.encoding)]
        # Printing anything else could take for ever: a list may repeat another, level upon level.
        for value in (*names, mode, compression):
            if not isinstance(value, str):
                raise ValueError(f"no description of a bag: a {type(value).__name__} for a name")
        self.message_compression = (
            compression if compression and mode.lower() == "message" else None
        )

    def __str__(self) -> str:
        text = StringIO()
        self._yaml.dump(self._document, text)
        return text.getvalue()

    def move_topics(self, moved: Mapping[str, Topic], stayed: Mapping[str, int]) -> None:
        """The messages of each topic in `moved` went to a new one, but for those that `stayed`."""
        entries: dict[str, Any] = {}

        def add(entry: Any, count: int) -> None:
            name = entry["topic_metadata"]["name"]
            entries.setdefault(name, {**entry, "message_count": 0})["message_count"] += count

        for entry in self._info[_TOPICS]:
            name, count = entry["topic_metadata"]["name"], entry.get("message_count", 0)
            if name not in moved:
                add(entry, count)
                continue
            left = min(stayed.get(name, 0), count)
            add(_renamed(entry, moved[name]), count - left)
            if left:
                add(entry, left)
        self._info[_TOPICS] = list(entries.values())

    def recount(self, by_topic: Mapping[str, int], by_file: Mapping[str, int], folder: str) -> None:
        """List the files and the messages that were written; a damaged bag has lost some."""
        for entry in self._info[_TOPICS]:
            entry["message_count"] = by_topic.get(entry["topic_metadata"]["name"], 0)
        self._info["message_count"] = sum(by_file.values())
        is_old = self._info.get("version", 1) < _FIRST_WITH_BARE_PATHS
        self._info[_PATHS] = [f"{folder}/{name}" if is_old else name for name in by_file]
        # rosbag2 lists a compressed file here under the name that it had before.
        counts = {name.removesuffix(".zstd"): count for name, count in by_file.items()}
        for entry in list(self._info.get("files") or ()):
            name = PurePosixPath(entry["path"]).name.removesuffix(".zstd")
            if name in counts:
                entry["message_count"] = counts[name]
            else:
                self._info["files"].remove(entry)


def _renamed(entry: Any, topic: Topic) -> Any:
    entry = deepcopy(entry)
    fields = entry["topic_metadata"]
    fields["name"], fields["type"] = topic.name, topic.type
    if fields.get(_HASH):
        fields[_HASH] = type_hash(topic.type)
    return entry

"""A stored cloud, before and after it is decoded.

The codec is imported when the first frame needs it: plain clouds are read sooner than Numba loads.
"""

from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from serlic_ros.cloud import Cloud
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.message_types import CLOUD, COMPRESSED, holds
from serlic_ros.io.bags.messages import parse_cloud, parse_compressed
from serlic_ros.io.bags.naming import is_chosen, source_name
from serlic_ros.io.bags.records import Message, Topic
from serlic_ros.io.inputs import PackedFile, ScanFile
from serlic_ros.io.scans import read_scan
from serlic_ros.io.scans.packed import read_packed
from serlic_ros.io.scans.raw import Columns, NoScanError

if TYPE_CHECKING:
    from serlic_ros.io.models import BagModels


class RecordedCloud(Cloud):
    """A `Cloud` that tells where it is from. That is no part of its fields or equality."""

    __slots__ = ("path", "receive_time", "topic")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.path: Path | None = None  # of its bag or scan file
        self.topic: str | None = None
        self.receive_time: int | None = None  # in nanoseconds

    def __eq__(self, other: object) -> bool:
        return vars(self) == vars(other) if isinstance(other, Cloud) else NotImplemented

    __hash__ = Cloud.__hash__


class Entry(NamedTuple):
    """A cloud, or a frame that is not decoded yet, and where it is from."""

    content: Cloud | bytes
    path: Path
    topic: str | None = None
    log_time: int | None = None
    model: bytes = b""  # the user's own, if the frame needs it
    preview: Callable[[], Cloud] | None = None  # decodes a preview, with the frames that it needs
    source_topic: str | None = None  # `topic`, as it was named before compressing

    def is_preview(self) -> bool:
        if isinstance(self.content, Cloud):
            return False
        from serlic_ros.preview import is_preview

        return is_preview(self.content)

    def cloud(self) -> RecordedCloud:
        if isinstance(self.content, Cloud):
            decoded = self.content
        else:
            from serlic_ros.io.models import decode_with

            decoded = self.preview() if self.preview else decode_with(self.model, self.content)
        cloud = RecordedCloud(**vars(decoded))
        cloud.path, cloud.topic, cloud.receive_time = self.path, self.source_topic, self.log_time
        return cloud


def file_entry(item: ScanFile | PackedFile, columns: Columns | None) -> Entry:
    if isinstance(item, ScanFile):
        return Entry(read_scan(item.path, columns).cloud, item.path)
    scan = read_packed(item.path)
    if not scan.frame:
        raise NoScanError(f"{item.path}: it holds a file that is no scan; decompress gives it")
    return Entry(scan.frame, item.path, model=scan.model)


class BagClouds:
    """Picks the messages of the chosen cloud topics. `topics` gives all of the bag's."""

    def __init__(
        self, bag: Bag, topic: str | None, topics: Callable[[], Collection[Topic]]
    ) -> None:
        self.bag, self.chosen, self._topics = bag, [topic] if topic else [], topics
        self._names: dict[Topic, str | None] = {}

    def wants(self, topic: Topic) -> bool:
        if topic not in self._names:
            self._names[topic] = self._source_name(topic)
        return self._names[topic] is not None

    def where(self, message: Message) -> str:
        return f"{self.bag.path}: the cloud on {message.topic.name} at {message.log_time} ns"

    def entry(self, message: Message) -> Entry:
        """Of a wanted message. Raises `CloudError` or `FrameError` for a bad one."""
        topic, model = message.topic, b""
        if holds(topic, CLOUD):
            content: Cloud | bytes = parse_cloud(message.data, topic.encoding, topic.type).cloud
        else:
            compressed = parse_compressed(message.data, topic.encoding)
            content, model = compressed.data, self._models.needed_by(compressed)
        origin = self.bag.path, topic.name, message.log_time
        return Entry(content, *origin, model, source_topic=self._names[topic])

    def _source_name(self, topic: Topic) -> str | None:
        if not is_chosen(topic, self.chosen):
            return None
        if not holds(topic, COMPRESSED):
            return topic.name if holds(topic, CLOUD) else None
        # Where a topic was recorded both plain and compressed, its name stands for the plain one.
        name = source_name(topic, self.bag, self._topics())
        is_twin = name == topic.name and any(c.lstrip("/") != name.lstrip("/") for c in self.chosen)
        return None if is_twin else name

    @cached_property
    def _models(self) -> "BagModels":
        from serlic_ros.io.models import BagModels

        return BagModels(self.bag)

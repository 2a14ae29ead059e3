"""The clouds of any input."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from serlic_ros.cloud import Cloud
from serlic_ros.errors import CloudError, FrameError, ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.message_types import CLOUD, COMPRESSED, holds
from serlic_ros.io.bags.messages import parse_cloud, parse_compressed
from serlic_ros.io.bags.naming import NoCloudsError, choose, is_chosen, source_name
from serlic_ros.io.bags.records import Damage, Message, Topic
from serlic_ros.io.inputs import Input, OtherFile, PackedFile, ScanFile, find_inputs
from serlic_ros.io.models import BagModels, decode_with
from serlic_ros.io.scans import read_scan
from serlic_ros.io.scans.packed import read_packed
from serlic_ros.io.scans.raw import Columns, NoScanError, checked_columns
from serlic_ros.preview import PreviewTrack, is_preview


class Entry(NamedTuple):
    """A cloud, or a frame that is not decoded yet, and where it is from."""

    content: Cloud | bytes
    path: Path
    topic: str | None = None
    log_time: int | None = None
    model: bytes = b""  # the user's own, if the frame needs it
    preview: Callable[[], Cloud] | None = None  # decodes a preview, with the frames that it needs

    def cloud(self) -> Cloud:
        if isinstance(self.content, Cloud):
            return self.content
        return self.preview() if self.preview else decode_with(self.model, self.content)


def read(
    path: str | os.PathLike[str],
    topic: str | None = None,
    columns: str | Iterable[str] | None = None,
) -> Iterator[Cloud]:
    """Yield the clouds of a bag, a scan file or a folder of them, compressed or not.

    A bag yields every cloud topic, or `topic` alone; a malformed cloud is left out with a warning.
    So is a preview whose reference is missing, as at the start of a recording.
    `columns` names the float32 columns of `.bin` files that are neither KITTI's nor nuScenes'.
    Raises `ReadError` for input that cannot be read or holds no clouds, and for a damaged bag
    after its last readable cloud.
    """
    return (entry.cloud() for entry in read_entries(Path(path), topic, checked_columns(columns)))


def read_entries(
    path: Path, topic: str | None = None, columns: Columns | None = None
) -> Iterator[Entry]:
    tracks, count = defaultdict[str | None, PreviewTrack](PreviewTrack), 0
    for entry in _stored_entries(path, topic, columns):
        if isinstance(entry.content, Cloud) or not is_preview(entry.content):
            count += 1
            yield entry
        elif preview := tracks[entry.topic].add(entry.content):
            count += 1
            yield entry._replace(preview=preview)
    if skipped := sum(track.skipped for track in tracks.values()):
        text = f"{path}: left out {skipped} previews that need an earlier frame, which is missing"
        if not count:
            raise ReadError(text)
        warnings.warn(text, stacklevel=2)


def _stored_entries(path: Path, topic: str | None, columns: Columns | None) -> Iterator[Entry]:
    try:
        inputs = [item for item in find_inputs(path) if not isinstance(item, OtherFile)]
        # One split of a bag may well hold no cloud, so only a folder without any is an error.
        empty = list[ReadError]()
        for item in inputs:
            try:
                yield from _entries(item, topic, columns)
            except (NoCloudsError, NoScanError) as error:
                empty.append(error)
        if len(empty) == len(inputs):
            raise empty[0]
        if others := [error for error in empty if isinstance(error, NoScanError)]:
            warnings.warn(f"left out {len(others)} .bin files, such as {others[0]}", stacklevel=2)
    except OSError as error:
        raise ReadError(f"{error.filename or path}: {error.strerror or error}") from error


def _entries(item: Input, topic: str | None, columns: Columns | None) -> Iterator[Entry]:
    if isinstance(item, ScanFile):
        yield Entry(read_scan(item.path, columns).cloud, item.path)
    elif isinstance(item, PackedFile):
        scan = read_packed(item.path)
        if not scan.frame:
            raise NoScanError(f"{item.path}: it holds a file that is no scan; decompress gives it")
        yield Entry(scan.frame, item.path, model=scan.model)
    elif isinstance(item, Bag):
        yield from _bag_entries(item, [topic] if topic else [])


def _bag_entries(bag: Bag, chosen: list[str]) -> Iterator[Entry]:
    models, topics, damage, count = BagModels(bag), list[Topic](), list[str](), 0
    # Where a topic was recorded both plain and compressed, its name stands for the plain one.
    twins = _compressed_twins(bag, chosen) if chosen else set()
    for record in bag.records():
        if isinstance(record, Topic):
            topics.append(record)
        elif isinstance(record, Damage):
            damage.append(record.cause)
        elif isinstance(record, Message) and is_chosen(record.topic, chosen):
            if record.topic.name in twins:
                continue
            where = f"{bag.path}: the cloud on {record.topic.name} at {record.log_time} ns"
            try:
                if entry := _entry(record, bag, models):
                    count += 1
                    yield entry
            except CloudError as error:
                warnings.warn(f"{where} is malformed, and left out: {error}", stacklevel=2)
            except FrameError as error:
                damage.append(f"{where}: {error}")
    if damage:
        more = f" (and {len(damage) - 1} more)" if damage[1:] else ""
        raise ReadError(f"{damage[0]}{more}; the damaged bag gave {count} clouds")
    if not count:
        choose(bag, topics, (CLOUD, COMPRESSED), chosen)
        raise NoCloudsError(f"{bag.path}: the bag holds no clouds: its cloud topics are empty")


def _compressed_twins(bag: Bag, chosen: list[str]) -> set[str]:
    return {
        topic.name
        for topic in bag.topics
        if holds(topic, COMPRESSED)
        and is_chosen(topic, chosen)
        and topic.name.lstrip("/") != chosen[0].lstrip("/")
        and source_name(topic, bag) == topic.name
    }


def _entry(message: Message, bag: Bag, models: BagModels) -> Entry | None:
    topic = message.topic
    origin = bag.path, topic.name, message.log_time
    if holds(topic, CLOUD):
        return Entry(parse_cloud(message.data, topic.encoding, topic.type)[0], *origin)
    if holds(topic, COMPRESSED):
        compressed = parse_compressed(message.data, topic.encoding)
        return Entry(compressed.data, *origin, models.needed_by(compressed))
    return None

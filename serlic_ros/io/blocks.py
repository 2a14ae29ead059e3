"""Find where an input's clouds lie, without reading them."""

import warnings
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from serlic_ros.errors import CloudError, FrameError, ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.messages import stamp_of
from serlic_ros.io.bags.records import Damage, Message, Topic
from serlic_ros.io.bags.storage import Storage
from serlic_ros.io.entries import BagClouds, Entry, file_entry
from serlic_ros.io.inputs import PackedFile, ScanFile
from serlic_ros.io.reader import CloudInput, cloud_inputs, from_each, no_clouds
from serlic_ros.io.scans import is_bin, scan_suffix
from serlic_ros.io.scans.raw import Columns, NoScanError, find_columns

_SAMPLED_FILES = 16  # of each kind in a folder


class Shelf:
    """The open files of bags. Only one at a time may have an unpacked copy, which takes room."""

    def __init__(self) -> None:
        self._open: dict[Path, Storage] = {}
        self._copies: list[Storage] = []
        self.last: tuple[BagBlock, list[Message]] | None = None  # the block that was read last
        weakref.finalize(self, _close_all, self._copies)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Shelf, ()  # another process opens its own

    def storage(self, bag: Bag, path: Path) -> Storage:
        if path not in self._open:
            self._open[path] = storage = bag.open(path)
            if storage.is_copy:
                self.close()
                self._copies.append(storage)
        return self._open[path]

    def close(self) -> None:
        for storage in self._copies:
            del self._open[storage.path]
        _close_all(self._copies)


@dataclass(frozen=True, eq=False)
class BagBlock:
    """The clouds of one chunk or row."""

    clouds: BagClouds
    shelf: Shelf
    path: Path
    offset: int
    counts: dict[str, int]  # by topic

    @property
    def source(self) -> Path:
        return self.clouds.bag.path

    def entry(self, number: int) -> Entry:
        message = self._messages()[number]
        try:
            return self.clouds.entry(message)
        except (CloudError, FrameError) as error:
            raise type(error)(f"{self.clouds.where(message)} is malformed: {error}") from None

    def topics(self) -> list[str]:
        return [message.topic.name for message in self._messages()]

    def stamps(self) -> list[int | None]:
        return [stamp_of(message.data, message.topic.encoding) for message in self._messages()]

    def _messages(self) -> list[Message]:
        if self.shelf.last and self.shelf.last[0] is self:
            return self.shelf.last[1]
        records = list(self.shelf.storage(self.clouds.bag, self.path).records_at(self.offset))
        found = [r for r in records if isinstance(r, Message) and self.clouds.wants(r.topic)]
        if Counter(message.topic.name for message in found) != self.counts:
            causes = (record.cause for record in records if isinstance(record, Damage))
            raise ReadError(next(causes, f"{self.path}: it changed, or its index is wrong"))
        self.shelf.last = self, found
        return found


@dataclass(frozen=True, eq=False)
class FileBlock:
    """A scan file, in the same guise."""

    item: ScanFile | PackedFile
    columns: Columns | None

    @property
    def source(self) -> Path:
        return self.item.path.parent

    @property
    def counts(self) -> dict[str, int]:
        return {"": 1}

    def entry(self, _number: int) -> Entry:
        return file_entry(self.item, self.columns)

    def topics(self) -> list[str]:
        return [""]

    def stamps(self) -> list[int | None]:
        """Scan files have none, but a saved frame does."""
        if isinstance(self.item, ScanFile) or not isinstance(frame := self.entry(0).content, bytes):
            return [0]
        from serlic_ros.codec.frame.container import unseal

        stamp = unseal(frame)[0].cloud.header.stamp
        return [stamp.sec * 10**9 + stamp.nanosec]


Block = BagBlock | FileBlock


def find_blocks(
    path: Path, topic: str | None, columns: Columns | None, shelf: Shelf
) -> list[Block]:
    inputs = cloud_inputs(path)
    trusted = _trusted(inputs, columns)

    def blocks(item: CloudInput) -> Iterator[Block]:
        if isinstance(item, Bag):
            yield from _bag_blocks(item, topic, shelf)
            return
        if item not in trusted:
            _check_scan(item, columns)
        yield FileBlock(item, columns)

    return list(from_each(inputs, blocks))


def _bag_blocks(bag: Bag, topic: str | None, shelf: Shelf) -> list[BagBlock]:
    topics = list[Topic](bag.description.topics if bag.description else ())
    clouds, blocks, damage = BagClouds(bag, topic, topics.copy), [], list[str]()
    for path in bag.files:
        try:
            storage = shelf.storage(bag, path)
        except (ReadError, FileNotFoundError) as error:
            if len(bag.files) == 1:
                raise
            damage.append(str(error))
            continue
        topics += () if bag.description else storage.topics()
        for found in storage.index(clouds.wants):
            if isinstance(found, Damage):
                damage.append(found.cause)
            else:
                blocks.append(BagBlock(clouds, shelf, path, *found))
    if not blocks:
        raise (
            ReadError(f"{damage[0]}; no cloud is readable") if damage else no_clouds(clouds, topics)
        )
    if damage:
        warnings.warn(f"{damage[0]}; only the readable clouds are counted", stacklevel=2)
    return blocks


def _trusted(inputs: list[CloudInput], columns: Columns | None) -> set[CloudInput]:
    """Files that go unchecked, since a sample of their kind in their folder were all scans."""
    groups, trusted = defaultdict[object, list[ScanFile | PackedFile]](list), set[CloudInput]()
    for item in inputs:
        if not isinstance(item, Bag):
            groups[item.path.parent, scan_suffix(item.path)].append(item)
    for group in (group for group in groups.values() if len(group) > 2 * _SAMPLED_FILES):
        with suppress(ReadError, OSError):
            for item in (*group[:: len(group) // _SAMPLED_FILES], group[-1]):
                _check_scan(item, columns)
            trusted.update(group)
    return trusted


def _check_scan(item: ScanFile | PackedFile, columns: Columns | None) -> None:
    """Raises `NoScanError` for labels and the like. Damage shows when the file is asked for."""
    try:
        if isinstance(item, PackedFile):
            file_entry(item, columns)
        elif is_bin(item.path):
            find_columns(item.path, columns, is_trusted=True)
    except ReadError as error:
        if isinstance(error, NoScanError):
            raise


def _close_all(copies: list[Storage]) -> None:
    while copies:
        copies.pop().close()

"""The clouds of any input, in turn."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from serlic_ros.errors import CloudError, FrameError, ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.message_types import CLOUD, COMPRESSED
from serlic_ros.io.bags.naming import NoCloudsError, choose
from serlic_ros.io.bags.records import Damage, Message, Topic
from serlic_ros.io.entries import BagClouds, Entry, RecordedCloud, file_entry
from serlic_ros.io.inputs import PackedFile, ScanFile, find_inputs
from serlic_ros.io.scans.raw import Columns, NoScanError, checked_columns

if TYPE_CHECKING:
    from serlic_ros.preview import PreviewTrack

__all__ = ["Entry", "read", "read_entries"]

Found = TypeVar("Found")
CloudInput = Bag | ScanFile | PackedFile


def read(
    path: str | os.PathLike[str],
    topic: str | None = None,
    columns: str | Iterable[str] | None = None,
) -> Iterator[RecordedCloud]:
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
    def entries(item: CloudInput) -> Iterable[Entry]:
        if isinstance(item, Bag):
            return _bag_entries(BagClouds(item, topic, lambda: item.topics))
        return [file_entry(item, columns)]

    tracks, count = dict[str | None, "PreviewTrack"](), 0
    for entry in from_each(cloud_inputs(path), entries):
        if not entry.is_preview():
            count += 1
            yield entry
            continue
        from serlic_ros import preview

        assert isinstance(entry.content, bytes)
        if decode := tracks.setdefault(entry.topic, preview.PreviewTrack()).add(entry.content):
            count += 1
            yield entry._replace(preview=decode)
    if skipped := sum(track.skipped for track in tracks.values()):
        text = f"{path}: left out {skipped} previews that need an earlier frame, which is missing"
        if not count:
            raise ReadError(text)
        warnings.warn(text, stacklevel=2)


def cloud_inputs(path: Path) -> list[CloudInput]:
    with read_errors():
        return [item for item in find_inputs(path) if isinstance(item, CloudInput)]


def from_each(
    inputs: list[CloudInput], find: Callable[[CloudInput], Iterable[Found]]
) -> Iterator[Found]:
    """One split of a bag may well hold no cloud, so only a folder without any is an error."""
    empty = list[ReadError]()
    for item in inputs:
        try:
            with read_errors(item.path):
                yield from find(item)
        except (NoCloudsError, NoScanError) as error:
            empty.append(error)
    if len(empty) == len(inputs):
        raise empty[0]
    if others := [error for error in empty if isinstance(error, NoScanError)]:
        warnings.warn(f"left out {len(others)} .bin files, such as {others[0]}", stacklevel=2)


@contextmanager
def read_errors(path: Path | None = None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReadError(f"{error.filename or path}: {error.strerror or error}") from error


def no_clouds(clouds: BagClouds, topics: list[Topic]) -> NoCloudsError:
    """Raises a more telling one, if the bag has no such topic at all."""
    choose(clouds.bag, topics, (CLOUD, COMPRESSED), clouds.chosen)
    return NoCloudsError(f"{clouds.bag.path}: the bag holds no clouds: its cloud topics are empty")


def _bag_entries(clouds: BagClouds) -> Iterator[Entry]:
    topics, damage, count = list[Topic](), list[str](), 0
    for record in clouds.bag.records():
        if isinstance(record, Topic):
            topics.append(record)
        elif isinstance(record, Damage):
            damage.append(record.cause)
        elif isinstance(record, Message) and clouds.wants(record.topic):
            try:
                yield clouds.entry(record)
                count += 1
            except CloudError as error:
                text = f"{clouds.where(record)} is malformed, and left out: {error}"
                warnings.warn(text, stacklevel=2)
            except FrameError as error:
                damage.append(f"{clouds.where(record)}: {error}")
    if damage:
        more = f" (and {len(damage) - 1} more)" if damage[1:] else ""
        raise ReadError(f"{damage[0]}{more}; the damaged bag gave {count} clouds")
    if not count:
        raise no_clouds(clouds, topics)

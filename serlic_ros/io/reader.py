"""Choose the reader for a file, and walk folders."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from serlic_ros.cloud import Cloud
from serlic_ros.errors import ReadError
from serlic_ros.io.mcap_bag import NoCloudsError, read_mcap
from serlic_ros.io.raw_scan import read_raw_scan

READERS: dict[str, Callable[[Path, str | None], Iterator[Cloud]]] = {
    ".bin": lambda path, _topic: iter([read_raw_scan(path)]),
    ".mcap": read_mcap,
}


def read(path: str | os.PathLike[str], topic: str | None = None) -> Iterator[Cloud]:
    """Yield the clouds of a KITTI `.bin`, a nuScenes `.pcd.bin`, an MCAP bag or a folder of them.

    A bag yields every PointCloud2 topic, or `topic` alone. Raises `ReadError` for input that
    cannot be read or holds no clouds.
    """
    source = Path(path)
    try:
        source.stat()
        yield from _read_folder(source, topic) if source.is_dir() else _read_file(source, topic)
    except OSError as error:
        raise ReadError(f"{error.filename or source}: {error.strerror}") from error


def _read_file(path: Path, topic: str | None) -> Iterator[Cloud]:
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise ReadError(f"{path}: unknown file type; expected {' or '.join(READERS)}")
    return reader(path, topic)


def _read_folder(folder: Path, topic: str | None) -> Iterator[Cloud]:
    files = [p for p in folder.rglob("*") if p.suffix.lower() in READERS and p.is_file()]
    if not files:
        raise ReadError(f"{folder}: the folder holds no {' or '.join(READERS)} file")
    # One split of a bag may well hold no cloud, so only a folder without any is an error.
    empty = []
    for path in sorted(files, key=_natural_order):
        try:
            yield from _read_file(path, topic)
        except NoCloudsError as error:
            empty.append(error)
    if len(empty) == len(files):
        raise empty[0]


def _natural_order(path: Path) -> str:
    """A sort key that puts rosbag2's `drive_2.mcap` before `drive_10.mcap`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(32), str(path))

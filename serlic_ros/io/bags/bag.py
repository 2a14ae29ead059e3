"""A bag: one file, or a rosbag2 folder with its splits."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from serlic_ros.errors import ReadError
from serlic_ros.io.bags.description import FILE_NAME, Description
from serlic_ros.io.bags.records import Damage, Message, Record, Topic
from serlic_ros.io.bags.storage import Storage, is_unpacked, sidecars
from serlic_ros.io.folders import tree_of


@dataclass(frozen=True)
class Bag:
    path: Path
    description: Description | None = None  # a rosbag2 folder's
    # A recording that lost its metadata.yaml is a plain folder, and these may be its other splits.
    neighbours: tuple[Path, ...] = ()

    @classmethod
    def in_folder(cls, folder: Path) -> Bag | None:
        """The rosbag2 bag that `folder` is, if it is one."""
        if (folder / FILE_NAME).is_file():
            with suppress(ValueError):
                return cls(folder, Description((folder / FILE_NAME).read_bytes()))
        return None

    @property
    def files(self) -> list[Path]:
        if self.description is None:
            return [self.path]
        return [self.path / name for name in self.description.file_names]

    def splits(self) -> Iterator[Storage | Damage]:
        """Each file, open until the next is drawn. One bad split does not cost the others."""
        self._has_zstd_messages()  # an unknown compression is no damage of one split
        for path in self.files:
            if self.description and not path.is_file():
                yield Damage(f"{path}: listed in {FILE_NAME}, but missing")
                continue
            try:
                storage = self.open(path)
            except ReadError as error:
                if len(self.files) == 1:
                    raise
                yield Damage(str(error))
                continue
            with closing(storage):
                yield storage

    def open(self, file: Path) -> Storage:
        return Storage(file, self._has_zstd_messages())

    def _has_zstd_messages(self) -> bool:
        compression = self.description.message_compression if self.description else None
        if compression not in (None, "zstd"):
            raise ReadError(f"{self.path}: its messages are compressed by {compression}, not zstd")
        return bool(compression)

    def records(self) -> Iterator[Record]:
        for split in self.splits():
            yield from [split] if isinstance(split, Damage) else split.records()

    def messages(self) -> Iterator[Message]:
        return (record for record in self.records() if isinstance(record, Message))

    @cached_property
    def topics(self) -> list[Topic]:
        """Names and types, found as quickly as the format allows."""
        if self.description:
            return self.description.topics
        with closing(Storage(self.path)) as storage:
            return storage.topics()

    def other_entries(self) -> list[Path]:
        """What else a rosbag2 folder holds, each folder ahead of its entries.

        Playing a bag of zstd files leaves them unpacked beside it. Those copies are left out.
        """
        if self.description is None:
            return []
        packed = (file for file in self.files if file.suffix == ".zstd")
        files = self.files + [
            f.with_suffix("") for f in packed if is_unpacked(f.with_suffix(""), f)
        ]
        beside = (sidecar for file in files for sidecar in sidecars(file).values())
        own = {self.path / FILE_NAME, *files, *beside}
        return [entry for entry in tree_of(self.path) if entry not in own]

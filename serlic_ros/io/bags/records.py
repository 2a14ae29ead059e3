"""What every kind of bag file is read into, and written from."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from mcap.records import Attachment, Metadata


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    encoding: str  # of the messages: "cdr", "ros1" or any other
    definition_encoding: str = ""
    definition: bytes = b""
    properties: tuple[tuple[str, str], ...] = ()  # QoS, type hash, latching and so on


@dataclass(frozen=True)
class Message:
    topic: Topic
    data: bytes = field(repr=False)
    log_time: int
    publish_time: int = 0
    sequence: int = 0
    progress: float = field(default=0.0, compare=False)  # the part of its file read so far


@dataclass(frozen=True)
class Damage:
    """A part of the input that cannot be read. Reading goes on after it where that is possible."""

    cause: str


Content = Topic | Message | Attachment | Metadata
Record = Content | Damage
Write = Callable[[Content], None]


class BagFile(Protocol):
    def topics(self) -> list[Topic] | None:
        """The topics, if an index tells them without reading the whole file."""

    def records(self) -> Iterator[Record]:
        """Everything in the stored order, with each topic ahead of its messages."""

    def writer(self, path: Path) -> AbstractContextManager[Write]:
        """Write a file of this one's format and compression. A message declares its topic."""


def weight(record: Record) -> int:
    """About the bytes that it holds."""
    return len(record.data) if isinstance(record, Message | Attachment) else 0

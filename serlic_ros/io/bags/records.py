"""What every kind of bag file is read into, and written from."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from mcap.records import Attachment, Metadata, Schema

SOURCE_TYPE = "serlic_source_type"  # a compressed topic's property: see source_types.py


class Topic(NamedTuple):
    name: str
    type: str
    encoding: str  # of the messages: "cdr", "ros1" or any other
    definition_encoding: str = ""
    definition: bytes = b""
    properties: tuple[tuple[str, str], ...] = ()  # QoS, type hash, latching and so on


class Message(NamedTuple):
    topic: Topic
    data: bytes
    log_time: int
    publish_time: int = 0
    sequence: int = 0
    progress: float = 0.0  # the part of its file read so far
    offset: int = 0  # for `BagFile.records_at`


class PrivateRecord(NamedTuple):
    """One that MCAP leaves to applications."""

    opcode: int
    data: bytes


@dataclass(frozen=True)
class Damage:
    """A part of the input that cannot be read. Reading goes on after it where that is possible."""

    cause: str


Content = Topic | Message | Attachment | Metadata | Schema | PrivateRecord  # a schema of no topic
Record = Content | Damage
Write = Callable[[Content], None]
Index = list[tuple[int, dict[str, int]]]  # each block's offset, and its messages by topic
TopicFilter = Callable[[Topic], bool]
_WITH_DATA = (Message, Attachment, PrivateRecord)


class BagFile(Protocol):
    def topics(self) -> list[Topic] | None:
        """The topics, if an index tells them without reading the whole file."""

    def records(self) -> Iterator[Record]:
        """Everything in the stored order, with each topic ahead of its messages."""

    def index(self, wants: TopicFilter) -> Index | None:
        """The blocks that hold wanted messages, in the stored order, if the file tells them."""

    def records_at(self, offset: int) -> Iterator[Record]:
        """Those of one block: a chunk, a row or a lone message. May raise `PARSE_ERRORS`."""

    def writer(self, path: Path) -> AbstractContextManager[Write]:
        """Write a file of this one's format and compression. A message declares its topic."""


def weight(record: Record) -> int:
    """About the bytes that it holds."""
    return len(record.data) if isinstance(record, _WITH_DATA) else 0

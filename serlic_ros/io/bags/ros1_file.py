"""ROS 1 bags. They are read record by record, since a power loss leaves no index."""

import struct
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, RecordType, read_uint32

from serlic_ros.errors import ReadError
from serlic_ros.io.bags.chunks import MAX_CHUNK_BYTES, PARSE_ERRORS, cause_of, inflate
from serlic_ros.io.bags.records import Damage, Index, Message, Record, Topic, TopicFilter, Write
from serlic_ros.io.bags.ros1_writer import MAGIC, text_of, write_bag

_Place = tuple[float, int]  # a message's progress and offset
_DEFINING = ("type", "message_definition")  # a connection's other fields are its properties
_KNOWN_FIELDS = {"op", "conn", "time", "topic"}
_INDEXES = (RecordType.BAGHEADER, RecordType.IDXDATA, RecordType.CHUNK_INFO)
# A message record up to its data, with its three fields in the order of rosbag and of rosbags.
_ROSBAG_MESSAGE = (
    struct.Struct("<13sI17sIII"),
    (b"&\0\0\0\t\0\0\0conn=", b"\4\0\0\0op=\2\r\0\0\0time="),
)
_ROSBAGS_MESSAGE = (
    struct.Struct("<21sI9sIII"),
    (b"&\0\0\0\4\0\0\0op=\2\t\0\0\0conn=", b"\r\0\0\0time="),
)


class Ros1File:
    def __init__(self, path: Path) -> None:
        self._path, self._size = path, path.stat().st_size
        self._topics: dict[int, Topic] = {}
        with path.open("rb") as stream:
            if stream.read(len(MAGIC)) != MAGIC:
                raise ReadError(f"not a ROS 1 bag: it does not start with {MAGIC.decode()!r}")
            try:
                header = Header.read(stream, RecordType.BAGHEADER)
                self._index = header.get_uint64("index_pos")
                self._connections = header.get_uint32("conn_count")
                self._chunks = header.get_uint32("chunk_count")
            except PARSE_ERRORS as error:
                raise ReadError(f"the bag's header is damaged: {cause_of(error)}") from None
        if header.get("encryptor"):
            raise ReadError("the bag is encrypted; run `rosbag decrypt` on it first")

    def topics(self) -> list[Topic] | None:
        return list(self._indexed_topics().values()) or None

    def _indexed_topics(self) -> dict[int, Topic]:
        with suppress(*PARSE_ERRORS):
            found = self._walk_from(self._index or self._size)
            topics = {h.get_uint32("conn"): _topic(h, data) for h, data, _ in found if "topic" in h}
            if len(topics) == self._connections:
                return topics
        return {}

    def records(self) -> Iterator[Record]:
        topics = self._indexed_topics()  # so that a damaged chunk takes no topic with it
        yield from topics.values()
        start, damage = len(MAGIC), None
        try:
            for outer, content, end in self._walk_from(len(MAGIC)):
                try:
                    yield from self._in_block(outer, content, topics, start, end)
                except PARSE_ERRORS as error:
                    if end >= self._size:
                        raise
                    yield Damage(f"the chunk at byte {start} is damaged: {cause_of(error)}")
                start = end
        except PARSE_ERRORS as error:
            damage = cause_of(error)
        self._topics = topics
        if damage or not 0 < self._index <= self._size:
            yield Damage(f"cut short or damaged at byte {start}: {damage or 'it has no index'}")

    def index(self, wants: TopicFilter) -> Index | None:
        topics, index, chunks = self._indexed_topics(), Index(), 0
        wanted = {number: topic.name for number, topic in topics.items() if wants(topic)}
        with suppress(*PARSE_ERRORS):
            for header, data, _ in self._walk_from(self._index or self._size):
                if "chunk_pos" in header:
                    chunks, counts = chunks + 1, Counter[str]()
                    for number, count in struct.iter_unpack("<II", data):
                        if count and number in wanted:
                            counts[wanted[number]] += count
                    index += [(header.get_uint64("chunk_pos"), counts)] if counts else []
            if topics and chunks == self._chunks:
                self._topics = topics
                return sorted(index, key=lambda block: block[0])
        return None

    def records_at(self, offset: int) -> Iterator[Record]:
        if not self._topics and self.index(lambda _: False) is None:
            deque(self.records(), maxlen=0)  # finds the topics
        for outer, content, end in islice(self._walk_from(offset), 1):
            yield from self._in_block(outer, content, self._topics, offset, end)

    def _in_block(
        self, outer: Header, content: bytes, topics: dict[int, Topic], start: int, end: int
    ) -> Iterator[Record]:
        place = min(end / self._size, 1), start
        if outer.get_uint8("op") == RecordType.CHUNK:
            return _in_chunk(_unpack(outer, content, is_last=end >= self._size), topics, place)
        return _interpret(outer, content, topics, place)

    def _walk_from(self, start: int) -> Iterator[tuple[Header, bytes, int]]:
        with self._path.open("rb") as stream:
            stream.seek(min(start, self._size))
            yield from _walk(stream, self._size)

    def writer(self, path: Path) -> AbstractContextManager[Write]:
        return write_bag(path, self._compression())

    def _compression(self) -> bytes:
        with suppress(*PARSE_ERRORS):
            for header, _, _ in self._walk_from(len(MAGIC)):
                if "compression" in header:
                    return header["compression"]
        return b"none"


def _walk(stream: BinaryIO, size: int) -> Iterator[tuple[Header, bytes, int]]:
    """Each record's header, data and end. Only a chunk may be incomplete."""
    while stream.tell() < size:
        start = stream.tell()
        if start + read_uint32(stream) > size:
            raise EOFError("the last record is incomplete")
        stream.seek(start)
        header, length = Header.read(stream), read_uint32(stream)
        is_chunk = header.get_uint8("op") == RecordType.CHUNK
        if is_chunk and not length:  # the recorder fills the length in when it closes the chunk
            length = size - stream.tell()
        end = stream.tell() + length
        if end <= size or is_chunk:
            yield header, stream.read(min(length, size - stream.tell())), end
        if end > size:
            raise EOFError("the last record is incomplete")


def _unpack(header: Header, data: bytes, is_last: bool) -> bytes:
    size = header.get_uint32("size")  # 0 in a chunk that was never closed
    data = inflate(data, header.get_string("compression"), size or MAX_CHUNK_BYTES)
    if len(data) != size and not is_last:
        raise ValueError(f"it holds {len(data)} bytes in place of {size}")
    return data


def _in_chunk(data: bytes, topics: dict[int, Topic], place: _Place) -> Iterator[Record]:
    """A message in one of the usual forms is read in one step, which is five times as fast."""
    stream, at, size = BytesIO(data), 0, len(data)
    while at < size:
        form, usual = _ROSBAG_MESSAGE if data[at + 4 : at + 5] == b"\t" else _ROSBAGS_MESSAGE
        if (start := at + form.size) <= size:
            first, number, second, seconds, nanoseconds, length = form.unpack_from(data, at)
            if (first, second) == usual and start + length <= size:
                at, time = start + length, seconds * 10**9 + nanoseconds
                yield Message(topics[number], data[start:at], time, 0, 0, *place)
                continue
        stream.seek(at)
        header, content, at = next(_walk(stream, size))
        if at > size:
            raise EOFError("the last record is incomplete")
        yield from _interpret(header, content, topics, place)


def _interpret(
    header: Header, data: bytes, topics: dict[int, Topic], place: _Place
) -> Iterator[Record]:
    kind = header.get_uint8("op")
    if kind == RecordType.MSGDATA:
        topic = topics[header.get_uint32("conn")]
        yield Message(topic, data, header.get_time("time"), 0, 0, *place)
    elif kind == RecordType.CONNECTION:
        if (number := header.get_uint32("conn")) not in topics:
            topics[number] = _topic(header, data)
            yield topics[number]
    elif kind not in _INDEXES:
        yield Damage(f"a record of the unknown type {kind} is left out")
    if kind in (RecordType.MSGDATA, RecordType.CONNECTION) and header.keys() - _KNOWN_FIELDS:
        yield Damage(f"a record's fields {sorted(header.keys() - _KNOWN_FIELDS)} are left out")


def _topic(header: Header, data: bytes) -> Topic:
    fields = Header.read(BytesIO(len(data).to_bytes(4, "little") + data))
    if b"/" not in fields["type"] or not (fields.get("latching") or b"0").isdigit():
        raise ValueError("a connection has an invalid type or latching flag")
    return Topic(
        header.get_string("topic"),
        fields.get_string("type"),
        "ros1",
        "ros1msg",
        fields["message_definition"],
        tuple(sorted((key, text_of(fields[key])) for key in fields if key not in _DEFINING)),
    )

"""ROS 1 bags. They are read record by record, since a power loss leaves no index."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame
from rosbags.interfaces import Connection
from rosbags.rosbag1 import Writer
from rosbags.rosbag1.reader import Header, RecordType, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from serlic_ros.errors import ReadError
from serlic_ros.io.bags.chunks import MAX_CHUNK_BYTES, PARSE_ERRORS, cause_of, inflate
from serlic_ros.io.bags.records import Content, Damage, Message, Record, Topic, Write

_MAGIC = b"#ROSBAG V2.0\n"
_PROPERTIES = ("md5sum", "callerid", "latching")


class Ros1File:
    def __init__(self, path: Path) -> None:
        self._path, self._size = path, path.stat().st_size
        with path.open("rb") as stream:
            if stream.read(len(_MAGIC)) != _MAGIC:
                raise ReadError(f"not a ROS 1 bag: it does not start with {_MAGIC.decode()!r}")
            try:
                header = Header.read(stream, RecordType.BAGHEADER)
                self._index = header.get_uint64("index_pos")
                self._connections = header.get_uint32("conn_count")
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
        start, damage = 0, None
        try:
            for outer, content, end in self._walk_from(len(_MAGIC)):
                try:
                    for header, data in _unchunk(outer, content, is_last=end >= self._size):
                        yield from _interpret(header, data, topics, min(end / self._size, 1))
                except PARSE_ERRORS as error:
                    if end >= self._size:
                        raise
                    yield Damage(f"the chunk at byte {start} is damaged: {cause_of(error)}")
                start = end
        except PARSE_ERRORS as error:
            damage = cause_of(error)
        if damage or not 0 < self._index <= self._size:
            yield Damage(f"cut short or damaged at byte {start}: {damage or 'it has no index'}")

    def _walk_from(self, start: int) -> Iterator[tuple[Header, bytes, int]]:
        with self._path.open("rb") as stream:
            stream.seek(min(start, self._size))
            yield from _walk(stream, self._size)

    @contextmanager
    def writer(self, path: Path) -> Iterator[Write]:
        connections: dict[Topic, Connection] = {}

        def write(item: Content) -> None:
            topic = item.topic if isinstance(item, Message) else item
            assert isinstance(topic, Topic)  # the format has no attachments or metadata
            if topic not in connections:
                properties = dict(topic.properties)
                connections[topic] = writer.add_connection(
                    topic.name,
                    normalize_msgtype(topic.type),
                    msgdef=topic.definition.decode(errors="replace"),
                    md5sum=properties.get("md5sum", "*"),
                    callerid=properties.get("callerid"),
                    latching=int(properties["latching"]) if "latching" in properties else None,
                )
            if isinstance(item, Message):
                writer.write(connections[topic], item.log_time, item.data)

        with _Writer(path, self._compression()) as writer:
            yield write

    def _compression(self) -> bytes:
        with suppress(*PARSE_ERRORS):
            for header, _, _ in self._walk_from(len(_MAGIC)):
                if "compression" in header:
                    return header["compression"]
        return b"none"


class _Writer(Writer):
    def __init__(self, path: Path, compression: bytes) -> None:
        super().__init__(path)
        if compression == b"bz2":
            self.set_compression(Writer.CompressionFormat.BZ2)
        elif compression == b"lz4":
            self.set_compression(Writer.CompressionFormat.LZ4)
            # ROS 1's own decoder takes no other frame options.
            self.compressor = partial(
                lz4.frame.compress, block_linked=False, content_checksum=True, store_size=False
            )

    def write_chunk(self, chunk: Any) -> None:
        """Keeps only the number of a written chunk's messages, so that memory stays flat."""
        super().write_chunk(chunk)
        chunk.connections = {key: range(len(index)) for key, index in chunk.connections.items()}


def _walk(stream: BinaryIO, size: int) -> Iterator[tuple[Header, bytes, int]]:
    """Each record's header, data and end. Only a chunk may be incomplete."""
    while stream.tell() < size:
        header, length = Header.read(stream), read_uint32(stream)
        is_chunk = header.get_uint8("op") == RecordType.CHUNK
        if is_chunk and not length:  # the recorder fills the length in when it closes the chunk
            length = size - stream.tell()
        end = stream.tell() + length
        if end <= size or is_chunk:
            yield header, stream.read(length), end
        if end > size:
            raise EOFError("the last record is incomplete")


def _unchunk(header: Header, data: bytes, is_last: bool) -> Iterator[tuple[Header, bytes]]:
    if header.get_uint8("op") != RecordType.CHUNK:
        yield header, data
        return
    size = header.get_uint32("size")  # 0 in a chunk that was never closed
    data = inflate(data, header.get_string("compression"), size or MAX_CHUNK_BYTES)
    if len(data) != size and not is_last:
        raise ValueError(f"it holds {len(data)} bytes in place of {size}")
    for inner, content, _ in _walk(BytesIO(data), len(data)):
        yield inner, content


def _interpret(
    header: Header, data: bytes, topics: dict[int, Topic], progress: float
) -> Iterator[Topic | Message]:
    kind = header.get_uint8("op")
    if kind == RecordType.MSGDATA:
        topic = topics[header.get_uint32("conn")]
        yield Message(topic, data, header.get_time("time"), progress=progress)
    elif kind == RecordType.CONNECTION and (number := header.get_uint32("conn")) not in topics:
        topics[number] = _topic(header, data)
        yield topics[number]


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
        tuple((key, fields.get_string(key)) for key in _PROPERTIES if fields.get(key)),
    )

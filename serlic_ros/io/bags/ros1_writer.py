"""Write a ROS 1 bag. rosbags' writer would drop a connection's less common fields."""

import bz2
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import lz4.frame
from rosbags.rosbag1.reader import RecordType

from serlic_ros.io.bags.records import Content, Message, Topic, Write

MAGIC = b"#ROSBAG V2.0\n"
_CHUNK_BYTES = 1 << 20
# With its two lengths. rosbag writes this much over it when it appends or reindexes.
_HEADER_BYTES = 4096 + 8
_U32, _U64, _PAIR, _ENTRY = (struct.Struct(f"<{form}").pack for form in ("I", "Q", "II", "III"))
_COMPRESSORS: dict[bytes, Callable[[bytearray], bytes]] = {
    b"bz2": bz2.compress,
    # ROS 1's own decoder takes no other frame options.
    b"lz4": partial(
        lz4.frame.compress, block_linked=False, content_checksum=True, store_size=False
    ),
    b"none": bytes,
}


def text_of(value: bytes) -> str:
    """A connection's field, which need not be UTF-8."""
    return value.decode(errors="surrogateescape")


@contextmanager
def write_bag(path: Path, compression: bytes) -> Iterator[Write]:
    with path.open("wb") as stream:
        writer = _BagWriter(stream, compression if compression in _COMPRESSORS else b"none")
        yield writer.write
        writer.finish()


class _BagWriter:
    def __init__(self, stream: BinaryIO, compression: bytes) -> None:
        self._stream, self._compression = stream, compression
        self._connections: dict[Topic, tuple[int, bytes]] = {}  # number, and its messages' start
        self._chunk, self._chunk_infos = bytearray(), list[bytes]()
        self._index = defaultdict[int, list[tuple[int, int, int]]](list)  # of the open chunk
        self._write_header(0)

    def write(self, item: Content) -> None:
        if isinstance(item, Message):
            number, start = self._connections.get(item.topic) or self._connect(item.topic)
            seconds, nanoseconds = divmod(item.log_time, 10**9)
            self._index[number].append((seconds, nanoseconds, len(self._chunk)))
            self._chunk += start + _ENTRY(seconds, nanoseconds, len(item.data))
            self._chunk += item.data
            if len(self._chunk) > _CHUNK_BYTES:
                self._write_chunk()
        else:
            assert isinstance(item, Topic)  # the format has no attachments or metadata
            if item not in self._connections:
                self._connect(item)

    def finish(self) -> None:
        if self._index:
            self._write_chunk()
        index = self._stream.tell()
        self._stream.writelines(_connection(n, t) for t, (n, _) in self._connections.items())
        self._stream.writelines(self._chunk_infos)
        self._stream.seek(0)
        self._write_header(index)

    def _connect(self, topic: Topic) -> tuple[int, bytes]:
        number = len(self._connections)
        self._chunk += _connection(number, topic)
        empty = _record(RecordType.MSGDATA, b"", conn=_U32(number), time=_PAIR(0, 0))
        self._connections[topic] = number, empty[: -len(_ENTRY(0, 0, 0))]
        return self._connections[topic]

    def _write_header(self, index: int) -> None:
        counts = _U32(len(self._connections)), _U32(len(self._chunk_infos))
        fields = {"index_pos": _U64(index), "conn_count": counts[0], "chunk_count": counts[1]}
        padding = b" " * (_HEADER_BYTES - len(_record(RecordType.BAGHEADER, b"", **fields)))
        self._stream.write(MAGIC + _record(RecordType.BAGHEADER, padding, **fields))

    def _write_chunk(self) -> None:
        write, start, version = self._stream.write, self._stream.tell(), _U32(1)
        data, size = _COMPRESSORS[self._compression](self._chunk), _U32(len(self._chunk))
        write(_record(RecordType.CHUNK, data, compression=self._compression, size=size))
        for number, entries in self._index.items():
            data, count = b"".join([_ENTRY(*entry) for entry in entries]), _U32(len(entries))
            write(_record(RecordType.IDXDATA, data, ver=version, conn=_U32(number), count=count))
        first, last = (pick(map(pick, self._index.values()))[:2] for pick in (min, max))
        counts = b"".join(_PAIR(number, len(entries)) for number, entries in self._index.items())
        self._chunk_infos.append(
            _record(
                RecordType.CHUNK_INFO, counts, ver=version, chunk_pos=_U64(start),
                start_time=_PAIR(*first), end_time=_PAIR(*last), count=_U32(len(self._index)),
            )
        )  # fmt: skip
        self._chunk.clear()
        self._index.clear()


def _connection(number: int, topic: Topic) -> bytes:
    fields = {key: text.encode(errors="surrogateescape") for key, text in topic.properties}
    fields |= {"type": topic.type.encode(), "message_definition": topic.definition}
    name = topic.name.encode()
    return _record(RecordType.CONNECTION, _fields(fields), conn=_U32(number), topic=name)


def _record(kind: RecordType, data: bytes, **fields: bytes) -> bytes:
    header = _fields({"op": bytes([kind])} | fields)
    return b"".join([_U32(len(header)), header, _U32(len(data)), data])


def _fields(fields: dict[str, bytes]) -> bytes:
    pairs = (key.encode() + b"=" + value for key, value in fields.items())
    return b"".join(_U32(len(pair)) + pair for pair in pairs)

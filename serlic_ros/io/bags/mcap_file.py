"""MCAP files. They are read record by record, since a power loss leaves no index."""

import zlib
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO

from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.summary import Summary
from mcap.writer import MCAP0_MAGIC, CompressionType, Writer

from serlic_ros.errors import ReadError
from serlic_ros.io.bags.chunks import PARSE_ERRORS, cause_of, inflate
from serlic_ros.io.bags.records import Content, Damage, Message, Record, Topic, Write

_PARSERS = {
    Opcode.HEADER: mcap.Header.read,
    Opcode.FOOTER: mcap.Footer.read,
    Opcode.SCHEMA: mcap.Schema.read,
    Opcode.CHANNEL: mcap.Channel.read,
    Opcode.CHUNK: mcap.Chunk.read,
    Opcode.ATTACHMENT: mcap.Attachment.read,
    Opcode.METADATA: mcap.Metadata.read,
}
_Item = mcap.McapRecord | Damage
_OPCODES = frozenset(Opcode)
_MAX_REREADS = 8  # times the file; a forged index could send the reader over it for each entry
_COMPRESSIONS = {"zstd": CompressionType.ZSTD, "lz4": CompressionType.LZ4}


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path, self._size = path, path.stat().st_size
        self._summary = Summary()
        with path.open("rb") as stream:
            if stream.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
                raise ReadError("not MCAP: the file is empty or starts with other bytes")
            stream.seek(0)
            with suppress(OSError, *PARSE_ERRORS):  # `records` reports the damage
                self._summary = SeekingReader(stream).get_summary() or Summary()

    def topics(self) -> list[Topic] | None:
        channels, schemas = self._summary.channels.values(), self._summary.schemas
        if not channels or not schemas:
            return None
        return [_topic(channel, schemas) for channel in channels]

    def records(self) -> Iterator[Record]:
        schemas, topics, orphans = dict(self._summary.schemas), dict[int, Topic](), 0

        def declare(channel: mcap.Channel | None) -> Iterator[Topic]:
            if channel and channel.id not in topics:
                topics[channel.id] = _topic(channel, schemas)
                yield topics[channel.id]

        with self._path.open("rb") as stream:
            for record in self._unchunked(stream):
                if isinstance(record, mcap.Schema):
                    schemas[record.id] = record
                elif isinstance(record, mcap.Channel):
                    yield from declare(record)
                elif isinstance(record, mcap.Message):
                    # The summary's copy stands in for a channel that a damaged chunk held.
                    yield from declare(self._summary.channels.get(record.channel_id))
                    if topic := topics.get(record.channel_id):
                        times = record.log_time, record.publish_time, record.sequence
                        yield Message(topic, record.data, *times, stream.tell() / self._size)
                    else:
                        orphans += 1
                elif isinstance(record, mcap.Attachment | mcap.Metadata | Damage):
                    yield record
        if orphans:
            yield Damage(f"{orphans} messages belong to a topic whose record is lost")

    def _unchunked(self, stream: IO[bytes]) -> Iterator[_Item]:
        """After damage, goes on at the next chunk that the summary knows."""
        offsets = (index.chunk_start_offset for index in self._summary.chunk_indexes)
        chunks = sorted(offset for offset in offsets if offset < self._size)
        start: int | None = len(MCAP0_MAGIC)
        wasted = 0
        while start is not None and wasted <= _MAX_REREADS * self._size:
            stream.seek(start)
            try:
                for record, end in _walk(stream, self._size):
                    if isinstance(record, mcap.Footer):
                        return
                    if isinstance(record, mcap.Chunk):
                        yield from _open_chunk(record, start, is_cut=end > self._size)
                    elif record:
                        yield record
                    start = end
                raise EOFError("the file has no footer")
            except PARSE_ERRORS as error:
                yield Damage(f"cut short or damaged at byte {start}: {cause_of(error)}")
                wasted += max(stream.tell() - start, 0)
                following = bisect_right(chunks, start)
                start = chunks[following] if following < len(chunks) else None

    @contextmanager
    def writer(self, path: Path) -> Iterator[Write]:
        schemas: dict[tuple[str, str, bytes], int] = {("", "", b""): 0}
        channels: dict[Topic, int] = {}

        def channel_of(topic: Topic) -> int:
            if topic not in channels:
                schema = topic.type, topic.definition_encoding, topic.definition
                if schema not in schemas:
                    schemas[schema] = writer.register_schema(*schema)
                channels[topic] = writer.register_channel(
                    topic.name, topic.encoding, schemas[schema], dict(topic.properties)
                )
            return channels[topic]

        def write(item: Content) -> None:
            if isinstance(item, Message):
                channel = channel_of(item.topic)
                writer.add_message(
                    channel, item.log_time, item.data, item.publish_time, item.sequence
                )
            elif isinstance(item, Topic):
                channel_of(item)
            elif isinstance(item, mcap.Attachment):
                writer.add_attachment(**vars(item))
            else:
                writer.add_metadata(item.name, item.metadata)

        profile, compression = self._settings()
        with path.open("wb") as stream:
            writer = Writer(stream, compression=compression)
            writer.start(profile)
            yield write
            writer.finish()

    def _settings(self) -> tuple[str, CompressionType]:
        """The profile, and the first chunk's compression."""
        profile = ""
        with self._path.open("rb") as stream, suppress(*PARSE_ERRORS):
            stream.seek(len(MCAP0_MAGIC))
            for record, _ in _walk(stream, self._size):
                if isinstance(record, mcap.Header):
                    profile = record.profile
                elif isinstance(record, mcap.Chunk):
                    return profile, _COMPRESSIONS.get(record.compression, CompressionType.NONE)
                elif isinstance(record, mcap.Message):
                    break
        return profile, CompressionType.NONE


def _walk(stream: IO[bytes], size: int) -> Iterator[tuple[_Item | None, int]]:
    """Each record, or None for an index, and where it ends. Only a chunk may be incomplete."""
    source = ReadDataStream(stream)
    while stream.tell() < size:
        opcode, length = source.read1(), source.read8()
        end = stream.tell() + length
        if not opcode:
            raise ValueError("zeros stand in place of a record")
        if end > size and opcode != Opcode.CHUNK:
            raise EOFError("the last record is incomplete")
        record: _Item | None = None
        if opcode not in _OPCODES:
            record = Damage(f"a record of the unknown type {opcode} is left out")
        elif opcode == Opcode.MESSAGE:
            record = mcap.Message.read(source, length)
        elif opcode in _PARSERS:
            record = _PARSERS[Opcode(opcode)](source)
        if stream.tell() > end:
            raise ValueError("a record is longer than it says")
        yield record, end
        stream.seek(min(end, size))


def _open_chunk(chunk: mcap.Chunk, start: int, is_cut: bool) -> Iterator[_Item]:
    """A chunk that is cut short still gives its whole records."""
    try:
        data = inflate(chunk.data, chunk.compression, chunk.uncompressed_size)
        is_sound = len(data) == chunk.uncompressed_size and (
            not chunk.uncompressed_crc or zlib.crc32(data) == chunk.uncompressed_crc
        )
        if not is_sound and not is_cut:
            raise ValueError("it fails its checksum")
        yield from (record for record, _ in _walk(BytesIO(data), len(data)) if record)
    except PARSE_ERRORS as error:
        if not is_cut:
            yield Damage(f"the chunk at byte {start} is damaged: {cause_of(error)}")
    if is_cut:
        raise EOFError("the last chunk is incomplete")


def _topic(channel: mcap.Channel, schemas: dict[int, mcap.Schema]) -> Topic:
    schema = schemas.get(channel.schema_id, mcap.Schema(id=0, name="", encoding="", data=b""))
    return Topic(
        channel.topic,
        schema.name,
        channel.message_encoding,
        schema.encoding,
        schema.data,
        tuple(channel.metadata.items()),
    )

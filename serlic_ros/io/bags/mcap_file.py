"""MCAP files. They are read record by record, since a power loss leaves no index."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import repeat
from pathlib import Path
from typing import IO

from mcap import records as mcap
from mcap.reader import SeekingReader
from mcap.summary import Summary
from mcap.writer import MCAP0_MAGIC, CompressionType, Writer

from serlic_ros.errors import ReadError
from serlic_ros.io.bags.chunks import PARSE_ERRORS, cause_of
from serlic_ros.io.bags.mcap_index import is_last_summary, summary_index
from serlic_ros.io.bags.mcap_records import PREFIX, Item, open_chunk, walk
from serlic_ros.io.bags.records import (
    Content,
    Damage,
    Index,
    Message,
    PrivateRecord,
    Record,
    Topic,
    TopicFilter,
    Write,
)

_MAX_REREADS = 8  # times the file; a forged index could send the reader over it for each entry
_COMPRESSIONS = {"zstd": CompressionType.ZSTD, "lz4": CompressionType.LZ4}


class McapFile:
    def __init__(self, path: Path) -> None:
        self._path, self._size = path, path.stat().st_size
        self._summary, self._topics = Summary(), dict[int, Topic]()
        with path.open("rb") as stream:
            if stream.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
                raise ReadError("not MCAP: the file is empty or starts with other bytes")
            stream.seek(0)
            # `records` reports the damage. A length in a damaged summary may claim any memory.
            with suppress(OSError, MemoryError, *PARSE_ERRORS):
                self._summary = SeekingReader(stream).get_summary() or Summary()

    def topics(self) -> list[Topic] | None:
        channels, schemas = self._summary.channels.values(), self._summary.schemas
        if not channels or not schemas:
            return None
        return [_topic(channel, schemas) for channel in channels]

    def records(self) -> Iterator[Record]:
        schemas, orphans, size = dict(self._summary.schemas), 0, self._size
        channels, topics = dict[int, mcap.Channel](), dict[int, Topic]()

        def declare(channel: mcap.Channel | None) -> Iterator[Topic | Damage]:
            if channel and channel.id not in topics:
                channels[channel.id], topics[channel.id] = channel, _topic(channel, schemas)
                yield topics[channel.id]
            elif channel and channel != channels[channel.id]:
                yield Damage(f"the channel {channel.id} has two definitions")

        with self._path.open("rb") as stream:
            for record, start in self._unchunked(stream):
                if type(record) is tuple:
                    number, sequence, log_time, publish_time, data = record
                    if number not in topics:
                        # The summary's copy stands in for a channel that a damaged chunk held.
                        yield from declare(self._summary.channels.get(number))
                    if topic := topics.get(number):
                        yield Message(
                            topic, data, log_time, publish_time, sequence, start / size, start
                        )
                    else:
                        orphans += 1
                elif isinstance(record, mcap.Schema):
                    if schemas.setdefault(record.id, record) != record:
                        schemas[record.id] = record
                        yield Damage(f"the schema {record.id} has two definitions")
                elif isinstance(record, mcap.Channel):
                    yield from declare(record)
                elif isinstance(record, mcap.Attachment | mcap.Metadata | PrivateRecord | Damage):
                    yield record
        self._topics = topics
        used = {channel.schema_id for channel in channels.values()}
        yield from (schema for number, schema in schemas.items() if number not in used)
        if orphans:
            yield Damage(f"{orphans} messages belong to a topic whose record is lost")

    def index(self, wants: TopicFilter) -> Index | None:
        topics = dict(zip(self._summary.channels, self.topics() or (), strict=False))
        wanted = {number: topic.name for number, topic in topics.items() if wants(topic)}
        index = summary_index(self._summary, topics.keys(), wanted)
        with self._path.open("rb") as stream:
            if index is None or not is_last_summary(stream, self._size):
                return None
        self._topics = topics
        return index

    def records_at(self, offset: int) -> Iterator[Record]:
        if not self._topics and self.index(lambda _: False) is None:
            deque(self.records(), maxlen=0)  # finds the topics
        with self._path.open("rb") as stream:
            stream.seek(offset)
            outer, end = next(walk(stream, self._size), (None, 0))
        is_cut = end > self._size
        inner = open_chunk(outer, offset, is_cut) if isinstance(outer, mcap.Chunk) else [outer]
        for record in inner:
            if type(record) is tuple and (topic := self._topics.get(record[0])):
                _, sequence, log_time, publish_time, data = record
                yield Message(topic, data, log_time, publish_time, sequence)
            elif isinstance(record, Damage):
                yield record

    def _unchunked(self, stream: IO[bytes]) -> Iterator[tuple[Item, int]]:
        """Each record, and where it or its chunk starts. Damage skips to the next chunk."""
        offsets = (index.chunk_start_offset for index in self._summary.chunk_indexes)
        chunks = sorted(offset for offset in offsets if offset < self._size)
        start: int | None = len(MCAP0_MAGIC)
        wasted = 0
        while start is not None and wasted <= _MAX_REREADS * self._size:
            stream.seek(start)
            try:
                for record, end in walk(stream, self._size):
                    if isinstance(record, mcap.Footer):
                        yield from zip(self._after_footer(stream), repeat(end))
                        return
                    if isinstance(record, mcap.Chunk):
                        inner = open_chunk(record, start, is_cut=end > self._size)
                        yield from zip(inner, repeat(start))
                    else:
                        yield record, start
                    start = end
                raise EOFError("the file has no footer")
            except PARSE_ERRORS as error:
                yield Damage(f"cut short or damaged at byte {start}: {cause_of(error)}"), start
                wasted += max(stream.tell() - start, 0)
                following = bisect_right(chunks, start)
                start = chunks[following] if following < len(chunks) else None

    def _after_footer(self, stream: IO[bytes]) -> Iterator[Damage]:
        end, rest = stream.tell() + len(MCAP0_MAGIC), stream.read(2 * len(MCAP0_MAGIC))
        if rest == 2 * MCAP0_MAGIC:
            yield Damage(
                f"another recording, joined on at byte {end}, is left out; "
                f"`tail -c +{end + 1}` gives it as a file of its own"
            )
        elif end < self._size:
            yield Damage(f"{self._size - end} bytes follow its end, and are left out")
        elif rest != MCAP0_MAGIC:
            yield Damage("cut short or damaged in its last 8 bytes")

    @contextmanager
    def writer(self, path: Path) -> Iterator[Write]:
        schemas: dict[tuple[str, str, bytes], int] = {("", "", b""): 0}
        channels: dict[Topic, int] = {}

        def schema_of(name: str, encoding: str, data: bytes) -> int:
            if (name, encoding, data) not in schemas:
                schemas[name, encoding, data] = writer.register_schema(name, encoding, data)
            return schemas[name, encoding, data]

        def channel_of(topic: Topic) -> int:
            if topic not in channels:
                schema = topic.type, topic.definition_encoding, topic.definition
                channels[topic] = writer.register_channel(
                    topic.name, topic.encoding, schema_of(*schema), dict(topic.properties)
                )
            return channels[topic]

        def write(item: Content) -> None:
            if isinstance(item, Message):
                channel = channels.get(item.topic) or channel_of(item.topic)
                writer.add_message(
                    channel, item.log_time, item.data, item.publish_time, item.sequence
                )
            elif isinstance(item, Topic):
                channel_of(item)
            elif isinstance(item, mcap.Attachment):
                writer.add_attachment(**vars(item))
            elif isinstance(item, mcap.Schema):
                schema_of(item.name, item.encoding, item.data)
            elif isinstance(item, PrivateRecord):
                # Between chunks. The writer takes its offsets from the stream.
                stream.write(PREFIX.pack(item.opcode, len(item.data)) + item.data)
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
            for record, _ in walk(stream, self._size):
                if isinstance(record, mcap.Header):
                    profile = record.profile
                elif isinstance(record, mcap.Chunk):
                    return profile, _COMPRESSIONS.get(record.compression, CompressionType.NONE)
                elif type(record) is tuple:
                    break
        return profile, CompressionType.NONE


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

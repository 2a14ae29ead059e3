"""Split MCAP's bytes into records. Whatever is not passed on is an index, or named as damage."""

import struct
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import IO, Any

from mcap import records as mcap
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode

from serlic_ros.io.bags.chunks import PARSE_ERRORS, cause_of, inflate
from serlic_ros.io.bags.records import Damage, PrivateRecord

# A message is a plain tuple, for speed: channel, sequence, log time, publish time and data.
Item = tuple[Any, ...] | mcap.McapRecord | PrivateRecord | Damage | None

PREFIX = struct.Struct("<BQ")  # a record's opcode and length
_MESSAGE = struct.Struct("<HIQQ")
_MESSAGE_OPCODE, _FIRST_PRIVATE = int(Opcode.MESSAGE), 0x80
_OPCODES = frozenset(Opcode)
_PARSERS = {
    Opcode.HEADER: mcap.Header.read,
    Opcode.FOOTER: mcap.Footer.read,
    Opcode.SCHEMA: mcap.Schema.read,
    Opcode.CHANNEL: mcap.Channel.read,
    Opcode.CHUNK: mcap.Chunk.read,
    Opcode.ATTACHMENT: mcap.Attachment.read,
    Opcode.METADATA: mcap.Metadata.read,
}


class _Record(ReadDataStream):
    """Reads no further than its record's end, whatever a length inside it claims."""

    def __init__(self, stream: IO[bytes], size: int, is_cut: bool) -> None:
        super().__init__(stream)
        self._size, self._is_cut = size, is_cut

    def read(self, length: int) -> bytes:
        if length > self._size - self.count and not self._is_cut:
            raise ValueError("a record is longer than it says")
        return super().read(min(length, self._size - self.count))


def walk(stream: IO[bytes], size: int) -> Iterator[tuple[Item, int]]:
    """Each record, or None for an index, and where it ends. Only a chunk may be incomplete."""
    read, end = stream.read, stream.tell()
    while end < size:
        opcode, length = PREFIX.unpack(read(PREFIX.size))
        start = end + PREFIX.size
        end = start + length
        if not opcode:
            raise ValueError("zeros stand in place of a record")
        if end > size and opcode != Opcode.CHUNK:
            raise EOFError("the last record is incomplete")
        if opcode == _MESSAGE_OPCODE:
            if length < _MESSAGE.size:
                raise ValueError("a record is longer than it says")
            yield (*_MESSAGE.unpack(read(_MESSAGE.size)), read(length - _MESSAGE.size)), end
        elif opcode >= _FIRST_PRIVATE:
            yield PrivateRecord(opcode, read(length)), end
        elif opcode in _PARSERS:
            source = _Record(stream, min(end, size) - start, is_cut=end > size)
            record = _PARSERS[opcode](source)
            if end <= size and (unread := length - source.count):
                cause = f"{unread} unknown bytes of a record of type {opcode} are left out"
                yield Damage(cause), start - PREFIX.size
            stream.seek(min(end, size))
            yield record, end
        else:
            stream.seek(end)
            cause = f"a record of the unknown type {opcode} is left out"
            yield None if opcode in _OPCODES else Damage(cause), end


def open_chunk(chunk: mcap.Chunk, start: int, is_cut: bool) -> Iterator[Item]:
    """A chunk that is cut short still gives its whole records."""
    try:
        data = inflate(chunk.data, chunk.compression, chunk.uncompressed_size)
        is_sound = len(data) == chunk.uncompressed_size and (
            not chunk.uncompressed_crc or zlib.crc32(data) == chunk.uncompressed_crc
        )
        if not is_sound and not is_cut:
            raise ValueError("it fails its checksum")
        for record, _ in walk(BytesIO(data), len(data)):
            if type(record) is not tuple and isinstance(record, mcap.Chunk):
                raise ValueError("it holds another chunk")
            yield record
    except PARSE_ERRORS as error:
        if not is_cut:
            yield Damage(f"the chunk at byte {start} is damaged: {cause_of(error)}")
    if is_cut:
        raise EOFError("the last chunk is incomplete")

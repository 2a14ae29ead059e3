"""Count the messages of each chunk from an MCAP file's summary alone."""

import struct
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import IO

from mcap.opcode import Opcode
from mcap.summary import Summary

from serlic_ros.io.bags.mcap_records import PREFIX
from serlic_ros.io.bags.records import Index

_EMPTY_INDEX, _ENTRY = PREFIX.size + 6, 16  # the bytes of a message index, and of each message
_END = struct.Struct("<9xQ12x8x")  # the footer, with the summary's offset, and the closing magic


def summary_index(
    summary: Summary, channels: Collection[int], wanted: Mapping[int, str]
) -> Index | None:
    """A chunk's message indexes follow it in a row, so each one's size tells its count."""
    index, total = Index(), Counter[int]()
    for chunk in sorted(summary.chunk_indexes, key=lambda chunk: chunk.chunk_start_offset):
        offsets, counts = chunk.message_index_offsets, dict[str, int]()
        if not (offsets or summary.statistics) or not all(map(channels.__contains__, offsets)):
            return None
        end = chunk.chunk_start_offset + chunk.chunk_length + chunk.message_index_length
        for channel in wanted.keys() & offsets.keys():
            start = offsets[channel]
            following = min((other for other in offsets.values() if other > start), default=end)
            count, rest = divmod(following - start - _EMPTY_INDEX, _ENTRY)
            if rest or not 0 <= count <= chunk.uncompressed_size:
                return None
            if count:
                total[channel] += count
                counts[wanted[channel]] = counts.get(wanted[channel], 0) + count
        if counts:
            index.append((chunk.chunk_start_offset, counts))
    stated = summary.statistics.channel_message_counts if summary.statistics else total
    is_whole = all(total[channel] == stated.get(channel, 0) for channel in wanted)
    return index if is_whole and summary.chunk_indexes and total.total() < 1 << 62 else None


def is_last_summary(stream: IO[bytes], size: int) -> bool:
    """Whether the summary leads to the file's end, as it does not where two files are joined."""
    with suppress(struct.error, OSError):
        stream.seek(size - _END.size)
        (at,) = _END.unpack(stream.read())
        while at < size:
            stream.seek(at)
            opcode, length = PREFIX.unpack(stream.read(PREFIX.size))
            if opcode == Opcode.FOOTER:
                return bool(at + _END.size == size)
            at += PREFIX.size + length
    return False

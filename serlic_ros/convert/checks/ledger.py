"""What a bag holds, in digests."""

import bz2
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import lz4.frame
import xxhash
import zstandard

_DECOMPRESSORS: dict[bytes, Any] = {
    b"zstd": lambda: zstandard.ZstdDecompressor().decompressobj(),
    b"lz4": lz4.frame.LZ4FrameDecompressor,
    b"bz2": bz2.BZ2Decompressor,
}


class Ledger:
    """The times and bytes of a run of messages."""

    def __init__(self) -> None:
        self.count, self._digest = 0, xxhash.xxh3_128()

    def add(self, time: int, data: bytes) -> None:
        self.count += 1
        self._digest.update(b"%d %d " % (time, len(data)))
        self._digest.update(data)

    def total(self) -> tuple[int, bytes]:
        return self.count, self._digest.digest()


@dataclass
class Census:
    messages: Ledger = field(default_factory=Ledger)
    others: Counter[tuple[str, bytes]] = field(default_factory=Counter)  # by name and digest
    descriptions: list[str | bytes] = field(default_factory=list)  # rosbag2's
    faults: list[str] = field(default_factory=list)
    has_zstd_messages: bool = False

    def add_message(self, time: int, data: bytes) -> None:
        self.messages.add(time, unpacked(data, b"zstd") if self.has_zstd_messages else data)

    def add_other(self, name: str, data: bytes) -> None:
        self.others[name, xxhash.xxh3_128_digest(data)] += 1


def unpacked(data: bytes, compression: bytes) -> bytes:
    if compression in (b"", b"none"):
        return data
    pieces = []
    while data:
        stream = _DECOMPRESSORS[compression]()
        pieces.append(stream.decompress(data))
        if not stream.eof:
            raise ValueError("compressed data is cut short")
        data = stream.unused_data
    return b"".join(pieces)

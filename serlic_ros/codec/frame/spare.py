"""Bytes that belong to no point, and those of an opaque frame: both go through zlib."""

import zlib

from serlic_ros.codec.frame.wire import Writer, require
from serlic_ros.errors import FrameError


def write_spare(writer: Writer, spare: bytes) -> None:
    writer.later(lambda: zlib.compress(spare) if spare else b"")


def inflate(packed: memoryview, size: int) -> bytes:
    try:
        data = zlib.decompressobj().decompress(packed, size + 1)
    except zlib.error as error:
        raise FrameError(f"the frame is damaged: {error}") from None
    require(len(data) == size, f"a section holds {len(data)} bytes in place of {size}")
    return data

"""Compress the parts of a scan file that are no points."""

import zlib

from serlic_ros.cloud import MAX_BYTES
from serlic_ros.errors import ReadError

_LARGE = 1 << 16  # above it, zlib's default effort would take longer than the points


def deflate(data: bytes) -> bytes:
    if len(data) > MAX_BYTES:
        raise ReadError(f"it has {len(data)} bytes beside its points; the limit is {MAX_BYTES}")
    return zlib.compress(data, 4 if len(data) > _LARGE else -1)


def inflate(packed: bytes) -> bytes:
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(packed, MAX_BYTES + 1)
    except zlib.error as error:
        raise ReadError(f"a part is damaged: {error}") from None
    if not stream.eof or len(data) > MAX_BYTES:
        raise ReadError(f"a part has no end after {len(data)} bytes; the limit is {MAX_BYTES}")
    return data

"""Decompress the chunks of MCAP files and ROS 1 bags, whole or cut short."""

import bz2
import struct
from collections.abc import Iterator

import lz4.frame
import zstandard
from mcap.exceptions import McapError
from rosbags.rosbag1 import ReaderError

from serlic_ros.cloud import MAX_BYTES

MAX_CHUNK_BYTES = 2 * MAX_BYTES  # a chunk holds at least one whole message
_PIECE = 16 << 20

# What the parsers and decompressors raise on damaged bytes.
PARSE_ERRORS = (
    McapError, ReaderError, zstandard.ZstdError, struct.error,
    EOFError, KeyError, OverflowError, RuntimeError, ValueError,
)  # fmt: skip


def inflate(data: bytes, compression: str, size: int = MAX_CHUNK_BYTES) -> bytes:
    """All that `data` holds, even if its end is missing. More than `size` is a `ValueError`."""
    if compression in ("", "none"):
        return data
    if size > MAX_CHUNK_BYTES:
        raise ValueError(f"it claims {size} bytes; the limit is {MAX_CHUNK_BYTES}")
    pieces, found = [], 0
    for piece in _pieces(data, compression, min(size + 1, _PIECE)):
        pieces.append(piece)
        if (found := found + len(piece)) > size:
            raise ValueError(f"it holds more than {size} bytes")
    return b"".join(pieces)


def _pieces(data: bytes, compression: str, size: int) -> Iterator[bytes]:
    if compression == "zstd":
        reader = zstandard.ZstdDecompressor().stream_reader(data)
        yield from iter(lambda: reader.read(size), b"")
        return
    if compression not in ("lz4", "bz2"):
        raise ValueError(f"unknown compression {compression!r}")
    stream = lz4.frame.LZ4FrameDecompressor() if compression == "lz4" else bz2.BZ2Decompressor()
    try:
        while not stream.eof and (piece := stream.decompress(data, size)):
            data = b""  # the decompressor keeps what it has not used
            yield piece
    except OSError as error:  # bz2's word for damage
        raise ValueError(error) from None
    if stream.eof and stream.unused_data:
        raise ValueError(f"{len(stream.unused_data)} bytes follow its compressed data")


def cause_of(error: Exception) -> str:
    return str(error) or type(error).__name__

"""Decompress the chunks of MCAP files and ROS 1 bags, whole or cut short."""

import bz2
import struct

import lz4.frame
import zstandard
from mcap.exceptions import McapError
from rosbags.rosbag1 import ReaderError

# What the parsers and decompressors raise on damaged bytes.
PARSE_ERRORS = (
    McapError, ReaderError, zstandard.ZstdError, struct.error,
    EOFError, KeyError, MemoryError, OverflowError, RuntimeError, ValueError,
)  # fmt: skip


def inflate(data: bytes, compression: str) -> bytes:
    """All that `data` holds, even if its end is missing."""
    if compression in ("", "none"):
        return data
    if compression == "zstd":
        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    if compression == "lz4":
        return lz4.frame.LZ4FrameDecompressor().decompress(data)
    if compression == "bz2":
        try:
            return bz2.BZ2Decompressor().decompress(data)
        except OSError as error:
            raise ValueError(error) from None
    raise ValueError(f"unknown compression {compression!r}")


def cause_of(error: Exception) -> str:
    return str(error) or type(error).__name__

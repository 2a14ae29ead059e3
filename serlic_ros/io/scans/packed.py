"""`.serlic` files: a frame, and what it takes to write the scan file again. See docs/cli.md."""

import struct
import zlib
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import xxhash

from serlic_ros.cloud import MAX_BYTES
from serlic_ros.codec.frame import container
from serlic_ros.errors import ReadError
from serlic_ros.io.scans import FORMATS

SUFFIX = ".serlic"
_MAGIC, _VERSION = b"SRLF", 1
_START = struct.Struct("<4sB8s")  # magic, version, and the checksum of the rest
_SIZES = struct.Struct("<5Q")


@dataclass(frozen=True)
class PackedScan:
    frame: bytes
    suffix: str = ""  # of the original file; empty if the file is a bare frame
    head: bytes = b""
    tail: bytes = b""
    model: bytes = b""  # the user's own, if the frame needs it


def pack(scan: PackedScan) -> bytes:
    if (size := max(len(scan.head), len(scan.tail))) > MAX_BYTES:
        raise ReadError(f"the scan has {size} bytes beside its points; the limit is {MAX_BYTES}")
    around = zlib.compress(scan.head), zlib.compress(scan.tail)
    parts = scan.suffix.encode(), *around, scan.model, scan.frame
    body = _SIZES.pack(*map(len, parts)) + b"".join(parts)
    return _START.pack(_MAGIC, _VERSION, xxhash.xxh3_64_digest(body)) + body


def read_packed(path: Path) -> PackedScan:
    data = path.read_bytes()
    if data.startswith(container.MAGIC):  # what `encode` returns, saved as it is
        return PackedScan(data)
    if not data.startswith(_MAGIC) or len(data) < _START.size + _SIZES.size:
        raise ReadError(f"{path}: not a {SUFFIX} file, or cut short: it starts with {data[:4]!r}")
    (_, version, checksum), body = _START.unpack_from(data), data[_START.size :]
    if version != _VERSION:
        raise ReadError(f"{path}: version {version}, but this release reads {_VERSION}: upgrade")
    if checksum != xxhash.xxh3_64_digest(body):
        raise ReadError(f"{path}: damaged or cut short: its checksum does not match")
    try:
        return _unpack(body)
    except (ValueError, zlib.error) as error:
        raise ReadError(f"{path}: damaged: {error}") from None


def _unpack(body: bytes) -> PackedScan:
    ends = list(accumulate(_SIZES.unpack_from(body), initial=_SIZES.size))
    if ends[-1] != len(body):
        raise ValueError(f"its parts need {ends[-1]} bytes, and it has {len(body)}")
    ending, head, tail, model, frame = (body[start:end] for start, end in pairwise(ends))
    if (suffix := ending.decode()) and suffix not in FORMATS:  # it becomes part of a file's name
        raise ValueError(f"its scan's suffix is {suffix!r:.80}; expected {', '.join(FORMATS)}")
    return PackedScan(frame, suffix, _inflate(head), _inflate(tail), model)


def _inflate(packed: bytes) -> bytes:
    stream = zlib.decompressobj()
    data = stream.decompress(packed, MAX_BYTES + 1)
    if not stream.eof or len(data) > MAX_BYTES:
        raise ValueError(f"a part has no end after {len(data)} bytes; the limit is {MAX_BYTES}")
    return data

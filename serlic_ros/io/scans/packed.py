"""`.serlic` files: a frame, and what it takes to write the scan file again. See docs/library.md."""

import struct
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import xxhash

from serlic_ros.errors import ReadError
from serlic_ros.io.scans import FORMATS
from serlic_ros.io.scans.blobs import deflate, inflate

SUFFIX = ".serlic"
_MAGIC, _FRAME_MAGIC, _VERSION = b"SRLF", b"SRLC", 2
_START = struct.Struct("<4sB8s")  # magic, version, and the checksum of the rest
_SIZES = {1: struct.Struct("<5Q"), 2: struct.Struct("<6Q")}  # of the parts, by version


@dataclass(frozen=True)
class PackedScan:
    frame: bytes  # empty for a `.bin` file that is no scan, which is then all in `tail`
    suffix: str = ""  # of the original file; empty if the file is a bare frame
    head: bytes = b""
    tail: bytes = b""
    model: bytes = b""  # the user's own, if the frame needs it
    between: bytes = b""  # as in `ScanParts`


def pack(scan: PackedScan) -> bytes:
    around = deflate(scan.head), deflate(scan.tail)
    parts = scan.suffix.encode(), *around, scan.model, scan.frame, scan.between
    body = b"".join([_SIZES[_VERSION].pack(*map(len, parts)), *parts])
    return _START.pack(_MAGIC, _VERSION, xxhash.xxh3_64_digest(body)) + body


def read_packed(path: Path) -> PackedScan:
    data = path.read_bytes()
    if data.startswith(_FRAME_MAGIC):  # what `encode` returns, saved as it is
        return PackedScan(data)
    if not data.startswith(_MAGIC) or len(data) < _START.size:
        raise ReadError(f"{path}: not a {SUFFIX} file, or cut short: it starts with {data[:4]!r}")
    (_, version, checksum), body = _START.unpack_from(data), data[_START.size :]
    if version not in _SIZES:
        raise ReadError(f"{path}: version {version}; this release reads up to {_VERSION}: upgrade")
    if checksum != xxhash.xxh3_64_digest(body):
        raise ReadError(f"{path}: damaged or cut short: its checksum does not match")
    try:
        return _unpack(body, _SIZES[version])
    except (ReadError, ValueError, struct.error) as error:
        raise ReadError(f"{path}: damaged: {error}") from None


def _unpack(body: bytes, sizes: struct.Struct) -> PackedScan:
    ends = list(accumulate(sizes.unpack_from(body), initial=sizes.size))
    if ends[-1] != len(body):
        raise ValueError(f"its parts need {ends[-1]} bytes, and it has {len(body)}")
    ending, head, tail, model, frame, *between = (body[a:b] for a, b in pairwise(ends))
    if (suffix := ending.decode()) and suffix not in FORMATS:  # it becomes part of a file's name
        raise ValueError(f"its scan's suffix is {suffix!r:.80}; expected {', '.join(FORMATS)}")
    return PackedScan(frame, suffix, inflate(head), inflate(tail), model, *between)

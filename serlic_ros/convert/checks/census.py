"""Account for every byte of a sound bag, with none of the code that reads it for `compress`."""

import os
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import zstandard

from serlic_ros.convert.checks.ledger import Census, unpacked
from serlic_ros.io.bags.bag import Bag

_MCAP, _ROS1 = b"\x89MCAP0\r\n", b"#ROSBAG V2.0\n"
_MCAP_HEADER, _MCAP_FOOTER, _MCAP_MESSAGE, _MCAP_CHUNK = 1, 2, 5, 6
_MCAP_ATTACHMENT, _MCAP_METADATA = 9, 12
_MCAP_RESTATED = {3, 4, 7, 8, 10, 11, 13, 14, 15}  # topics and indexes
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_RESTATED = b"\2", b"\5", (b"\3", b"\4", b"\6", b"\7")
_ERRORS = (LookupError, RuntimeError, ValueError, sqlite3.Error, struct.error, zstandard.ZstdError)


def take_census(bag: Bag) -> Census:
    census = Census()
    if bag.description:
        census.descriptions.append((bag.path / "metadata.yaml").read_bytes())
        census.has_zstd_messages = bool(bag.description.message_compression)
    for path in bag.files:
        try:
            with ExitStack() as stack:
                _count_file(_plain_file(path, stack), census)
        except _ERRORS as error:
            census.faults.append(f"{path}: not all of its bytes are accounted for: {error}")
    return census


def _plain_file(path: Path, stack: ExitStack) -> Path:
    """The file itself, or a copy that is unpacked, or that SQLite's logs are merged into."""
    names = [f"{base}{end}" for base in (path.resolve(), path) for end in ("-wal", "-journal")]
    logs = [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113
    is_zstd = path.suffix.lower() == ".zstd"
    if not (is_zstd or logs):
        return path
    copy = Path(stack.enter_context(TemporaryDirectory(prefix="serlic-")), "copy")
    with path.open("rb") as source, copy.open("wb") as sink:
        reader = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
        shutil.copyfileobj(reader if is_zstd else source, sink)
    for log in logs:
        shutil.copyfile(log, f"{copy}-{log.name.rpartition('-')[2]}")
    if logs and path.suffix.lower() == ".db3":
        with closing(sqlite3.connect(copy)) as database:
            database.execute("PRAGMA journal_mode = DELETE")
    return copy


def _count_file(path: Path, census: Census) -> None:
    size = path.stat().st_size
    with path.open("rb") as stream:
        start = stream.read(len(_ROS1))
        if start == _ROS1:
            _count_ros1(stream, size, census)
        elif start.startswith(_MCAP):
            stream.seek(len(_MCAP))
            last = _count_mcap(stream, size - len(_MCAP), census)
            if last != _MCAP_FOOTER or stream.read() != _MCAP:
                raise ValueError("it does not end with its footer")
        else:
            _count_database(path, census)


def _count_mcap(stream: IO[bytes], end: int, census: Census) -> int:
    """Returns the last record's opcode."""
    opcode, at = 0, stream.tell()
    while at < end:
        if opcode == _MCAP_FOOTER:
            raise ValueError(f"{end - at} bytes follow its footer")
        opcode, size = struct.unpack("<BQ", stream.read(9))
        if (at := at + 9 + size) > end:
            raise ValueError("a record is cut short")
        body = stream.read(size)
        if opcode == _MCAP_MESSAGE:
            census.add_message(int.from_bytes(body[6:14], "little"), body[22:])
        elif opcode == _MCAP_CHUNK:
            compression, start = _sized(body, 28)
            data = unpacked(body[start + 8 :], compression)
            _count_mcap(BytesIO(data), len(data), census)
        elif opcode == _MCAP_HEADER:  # its other field names the library that wrote the file
            census.add_other("the profile", _sized(body, 0)[0])
        elif opcode == _MCAP_ATTACHMENT:  # its last field is a checksum, which writers may omit
            census.add_other(f"the attachment {_sized(body, 16)[0].decode()!r}", body[:-4])
        elif opcode == _MCAP_METADATA:
            name, start = _sized(body, 0)
            texts = list(_all_sized(body[start + 4 :]))
            entries = dict(zip(texts[::2], texts[1::2], strict=True))
            if name == b"rosbag2" and b"serialized_metadata" in entries:
                census.descriptions.append(entries.pop(b"serialized_metadata"))
                body = repr(entries).encode()
            census.add_other(f"the metadata {name.decode()!r}", body)
        elif opcode != _MCAP_FOOTER and opcode not in _MCAP_RESTATED:
            census.add_other(f"a record of type {opcode}", body)
    return opcode


def _count_ros1(stream: IO[bytes], end: int, census: Census) -> None:
    at, read = stream.tell(), stream.read
    while at < end:
        (header_size,) = struct.unpack("<I", read(4))
        header = read(min(header_size, end - at))
        (size,) = struct.unpack("<I", read(4))
        if (at := at + 8 + header_size + size) > end:
            raise ValueError("a record is cut short")
        body = read(size)
        fields = dict(entry.split(b"=", 1) for entry in _all_sized(header))
        if fields[b"op"] == _ROS1_MESSAGE and len(fields) == 3:
            seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
            census.add_message(seconds * 10**9 + nanoseconds, body)
        elif fields[b"op"] == _ROS1_CHUNK:
            data = unpacked(body, fields[b"compression"])
            _count_ros1(BytesIO(data), len(data), census)
        elif fields[b"op"] not in _ROS1_RESTATED:
            census.add_other(f"a record of type {fields[b'op'].hex()}", header + body)


def _count_database(path: Path, census: Census) -> None:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        database.text_factory = bytes
        names = "page_count", "page_size", "user_version", "application_id"
        pages, page_size, *marks = (database.execute(f"PRAGMA {n}").fetchone()[0] for n in names)
        if pages * page_size != path.stat().st_size:
            raise ValueError(f"its pages end at byte {pages * page_size}")
        census.add_other("the database's version", repr(marks).encode())
        for time, data in database.execute("SELECT timestamp, data FROM messages ORDER BY id"):
            census.add_message(time, data)
        query = "SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'"
        for kind, name, statement in database.execute(query).fetchall():
            what, quoted = f"the {kind.decode()} {name.decode()}", name.decode().replace('"', '""')
            census.add_other(what, statement)
            if kind == b"table" and name == b"metadata":
                census.descriptions += [
                    t for (t,) in database.execute("SELECT metadata FROM metadata")
                ]
            elif kind == b"table" and name not in (b"messages", b"topics"):
                for row in database.execute(f'SELECT * FROM "{quoted}"'):
                    census.add_other(f"a row of {what}", repr(row).encode())


def _sized(data: bytes, at: int) -> tuple[bytes, int]:
    """The bytes that follow their own length, and their end."""
    end = at + 4 + int.from_bytes(data[at : at + 4], "little")
    if end > len(data):
        raise ValueError("a field is cut short")
    return data[at + 4 : end], end


def _all_sized(data: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        entry, at = _sized(data, at)
        yield entry

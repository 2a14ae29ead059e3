"""The outside of a frame: its header, its checksums and its sections. See docs/format.md."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import xxhash

from serlic_ros.cloud import MAX_FIELDS, Cloud, Header, PointField, Time, check_layout
from serlic_ros.codec.frame.columns import MAX_COLUMNS
from serlic_ros.codec.frame.wire import VERSION, Reader, Writer, require
from serlic_ros.errors import CloudError, FrameError
from serlic_ros.model.files import HASH_BYTES

MAGIC = b"SRLC"
_CHECKSUM_BYTES = 8
_BODY = len(MAGIC) + 1 + _CHECKSUM_BYTES
_MAX_SECTIONS = 2 + MAX_COLUMNS  # the spare bytes and the layout come first
_BIG_ENDIAN, _DENSE, _OPAQUE, _TURNED, _MODELLED, _PREVIEW = (1 << bit for bit in range(6))
_SELECTED, _CONVERTED = 1 << 6, 1 << 7


class SourceMessage(NamedTuple):
    """What it takes to restore a message that was no PointCloud2."""

    type: str
    data: bytes


@dataclass(frozen=True)
class Envelope:
    """All that a frame says beside its sections."""

    cloud: Cloud  # without its data
    data_size: int
    data_checksum: bytes  # of the decoded data
    precision: float
    is_opaque: bool = False  # the data is one section of plain zlib
    is_turned: bool = False
    model_hash: bytes | None = None
    modelled_column: int = 0
    is_preview: bool = False  # the sections are those of `serlic_ros.preview`
    version: int = VERSION
    source_fields: tuple[str, ...] | None = None  # all their names, if only some were to be kept
    source_message: SourceMessage | None = None


def checksum(data: bytes | memoryview) -> bytes:
    return xxhash.xxh3_64_digest(data)


def body_checksum(version: int, body: bytes | memoryview) -> bytes:
    """It depends on the version, so that no damage turns a frame into one of another."""
    return xxhash.xxh3_64_digest(body, seed=version - 1)


def seal(envelope: Envelope, sections: list[bytes]) -> bytes:
    cloud, writer = envelope.cloud, Writer()
    writer.raw(envelope.data_checksum)
    writer.number(
        _BIG_ENDIAN * cloud.is_bigendian
        | _DENSE * cloud.is_dense
        | _OPAQUE * envelope.is_opaque
        | _TURNED * envelope.is_turned
        | _MODELLED * (envelope.model_hash is not None)
        | _PREVIEW * envelope.is_preview
        | _SELECTED * (envelope.source_fields is not None)
        | _CONVERTED * (envelope.source_message is not None)
    )
    if envelope.model_hash is not None:
        writer.raw(envelope.model_hash)
        writer.number(envelope.modelled_column)
    writer.double(envelope.precision)
    writer.signed(cloud.header.stamp.sec, cloud.header.stamp.nanosec)
    writer.text(cloud.header.frame_id)
    writer.number(cloud.height, cloud.width, cloud.point_step, cloud.row_step, envelope.data_size)
    writer.number(len(cloud.fields))
    for field in cloud.fields:
        writer.text(field.name)
        writer.number(field.offset, field.datatype, field.count)
    if envelope.source_fields is not None:
        writer.number(len(envelope.source_fields))
        for name in envelope.source_fields:
            writer.text(name)
    if envelope.source_message:
        writer.text(envelope.source_message.type)
        writer.blob(envelope.source_message.data)
    for section in sections:
        writer.blob(section)
    body = writer.finish()
    return MAGIC + bytes([envelope.version]) + body_checksum(envelope.version, body) + body


def unseal(data: bytes) -> tuple[Envelope, list[memoryview]]:
    version, body = _checked_body(data)
    reader = Reader(body)
    data_checksum = bytes(reader.take(_CHECKSUM_BYTES))
    flags = reader.number(2 * (_CONVERTED if version > 1 else _MODELLED) - 1)
    model_hash = bytes(reader.take(HASH_BYTES)) if flags & _MODELLED else None
    modelled_column = reader.number() if model_hash else 0
    precision = reader.double()
    require(0 <= precision < math.inf, f"its precision is {precision}; expected 0 or more, finite")
    header = Header(Time(reader.signed(), reader.signed()), reader.text())
    height, width, point_step, row_step, data_size = (reader.number() for _ in range(5))
    count = reader.number()
    require(count <= MAX_FIELDS, f"the cloud has {count} fields; the limit is {MAX_FIELDS}")
    fields = [
        PointField(reader.text(), reader.number(), reader.number(), reader.number())
        for _ in range(count)
    ]
    source_fields = source_message = None
    if flags & _SELECTED:
        source_fields = tuple(reader.text() for _ in range(reader.number(MAX_FIELDS)))
    if flags & _CONVERTED:
        source_message = SourceMessage(reader.text(), bytes(reader.blob()))
    is_bigendian, is_dense = bool(flags & _BIG_ENDIAN), bool(flags & _DENSE)
    cloud = Cloud(header, height, width, fields, is_bigendian, point_step, row_step, b"", is_dense)
    try:
        check_layout(cloud, data_size)
    except CloudError as error:
        raise FrameError(f"the frame is damaged: {error}") from None
    is_opaque, is_turned = bool(flags & _OPAQUE), bool(flags & _TURNED)
    require(not (is_opaque and model_hash), "it is opaque, yet names a model")
    sections = _read_sections(reader, 1 if is_opaque else _MAX_SECTIONS)
    return Envelope(
        cloud,
        data_size,
        data_checksum,
        precision,
        is_opaque,
        is_turned,
        model_hash,
        modelled_column,
        bool(flags & _PREVIEW),
        version,
        source_fields,
        source_message,
    ), sections


def _read_sections(reader: Reader, limit: int) -> list[memoryview]:
    sections: list[memoryview] = []
    while reader.left and len(sections) < limit:
        sections.append(reader.blob())
    require(sections, "it has no sections")
    require(not reader.left, f"{reader.left} bytes follow section {limit}, the last it can have")
    return sections


def _checked_body(data: bytes) -> tuple[int, memoryview]:
    try:
        frame = memoryview(data).cast("B")
    except TypeError:
        raise FrameError(f"expected a frame's bytes; got {type(data).__name__}") from None
    if (start := bytes(frame[: len(MAGIC)])) != MAGIC:
        raise FrameError(f"not a serlic frame: it starts with {start!r}, not {MAGIC!r}")
    require(len(frame) > _BODY, f"it has only {len(frame)} bytes")
    if not 1 <= (version := frame[len(MAGIC)]) <= VERSION:
        raise FrameError(
            f"the frame has format version {version}, and this release reads 1 to {VERSION}: "
            "upgrade serlic_ros, or else the frame is damaged"
        )
    body = frame[_BODY:]
    stored = frame[_BODY - _CHECKSUM_BYTES : _BODY]
    require(body_checksum(version, body) == stored, "its checksum does not match")
    return version, body

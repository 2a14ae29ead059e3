"""The work on one cloud. Jobs take and give bytes, so that any thread or machine can run them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from serlic_ros import codec
from serlic_ros.cloud import Cloud
from serlic_ros.codec.frame.container import SourceMessage, seal, unseal
from serlic_ros.compare import broken_promises
from serlic_ros.errors import FrameError, ModelError, SerlicError
from serlic_ros.io.bags.message_types import CLOUD
from serlic_ros.io.bags.messages import (
    CompressedCloud,
    parse_cloud,
    serialize_cloud,
    serialize_compressed,
)
from serlic_ros.io.models import decode_with
from serlic_ros.io.scans import FORMATS, parse_scan, scan_suffix
from serlic_ros.io.scans.fewer_fields import around_fields
from serlic_ros.io.scans.packed import PackedScan, pack
from serlic_ros.io.scans.parts import ScanParts
from serlic_ros.io.scans.raw import Columns
from serlic_ros.io.scans.spelling import spell


class RoundTripError(SerlicError):
    """A frame did not decode to its cloud."""


class Coded(NamedTuple):
    data: bytes
    precision: float | None  # of its frame; None if it has none
    is_preview: bool = False
    kind: str = CLOUD  # the type of a restored message


@dataclass(frozen=True)
class Settings:
    precision: float | None
    columns: Columns | None
    model: str | bytes = field(repr=False)
    device: str
    verify: bool
    model_hash: str | None
    own_model: bytes = field(repr=False)
    fields: tuple[str, ...] | None = None


def encode_message(
    data: bytes, encoding: str, kind: str, sequence: int, settings: Settings
) -> Coded:
    cloud, seq, trailer, source = parse_cloud(data, encoding, kind)
    (frame, precision, *_), _ = _encode(cloud, settings, settings.precision)
    if source:
        envelope, sections = unseal(frame)
        envelope = replace(envelope, source_message=SourceMessage(*source))
        frame = seal(envelope, list(map(bytes, sections)))
    message = CompressedCloud(cloud.header, frame, b"", sequence, seq, trailer)
    return Coded(serialize_compressed(message, encoding), precision)


def decode_message(message: CompressedCloud, encoding: str, device: str) -> Coded:
    cloud = decode_with(message.model, message.data, device)
    envelope = unseal(message.data)[0]
    source = envelope.source_message
    data = serialize_cloud(cloud, encoding, message.seq, message.trailer, source)
    return Coded(data, envelope.precision, kind=source.type if source else CLOUD)


def write_preview(cloud: Cloud, message: CompressedCloud, encoding: str) -> Coded:
    return Coded(serialize_cloud(cloud, encoding, message.seq, message.trailer), None, True)


def encode_scan(data: bytes, path: Path, columns: Columns | None, settings: Settings) -> Coded:
    scan = parse_scan(data, path, columns, is_given=columns == settings.columns)
    if settings.fields:
        scan = around_fields(scan, path, settings.fields)
    is_exact = scan.rounding == "never" or (scan.rounding != "default" and not settings.precision)
    wanted = 0.0 if is_exact else settings.precision
    (frame, precision, *_), decoded = _encode(scan.cloud, settings, wanted, bool(scan.text))
    between = spell(scan.text, decoded, precision or 0.0) if scan.text and decoded else scan.between
    parts = frame, scan_suffix(path) or "", scan.head, scan.tail, settings.own_model, between
    return Coded(pack(PackedScan(*parts)), precision)


def wrap_file(data: bytes, path: Path) -> Coded:
    """A `.serlic` file of a `.bin` file that is no scan."""
    return Coded(pack(PackedScan(b"", scan_suffix(path) or "", tail=data)), None)


def decode_scan(packed: PackedScan, device: str) -> Coded:
    if not packed.frame:
        return Coded(packed.tail, None)
    cloud = decode_with(packed.model, packed.frame, device)
    data = FORMATS[packed.suffix].render(ScanParts(cloud, packed.head, packed.tail, packed.between))
    return Coded(data, codec.describe(packed.frame).precision)


def _encode(
    cloud: Cloud, settings: Settings, wanted: float | None, must_decode: bool = False
) -> tuple[Coded, Cloud | None]:
    """The frame, and the cloud that it gives if it was checked."""
    frame = _encoder(settings, wanted)(cloud)
    precision, decoded = codec.describe(frame).precision, None
    if settings.verify or must_decode:
        limit = precision if wanted is None else wanted
        try:
            decoded = decode_with(settings.own_model, frame, settings.device)
            faults = broken_promises(cloud, decoded, limit, settings.fields)
        except FrameError as error:
            if isinstance(error.__context__, MemoryError):
                raise MemoryError from None
            faults = [str(error)]
        if faults:
            raise RoundTripError(
                f"a frame failed its check, which is a fault in serlic_ros: {'; '.join(faults)}"
            )
    return Coded(frame, precision), decoded


@lru_cache(maxsize=4)
def _encoder(settings: Settings, precision: float | None) -> codec.Encoder:
    model = settings.own_model or settings.model
    encoder = codec.Encoder(precision, model, settings.device, settings.fields)
    if model_hash(encoder) != settings.model_hash:
        raise ModelError(
            f"a worker has another edition of the model {settings.model!r:.80}: upgrade it"
        )
    return encoder


def model_hash(encoder: codec.Encoder) -> str | None:
    return encoder.model.hash.hex() if encoder.model else None

"""The work on one cloud. Jobs take and give bytes, so that any thread or machine can run them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from serlic_ros import codec
from serlic_ros.cloud import Cloud
from serlic_ros.compare import broken_promises
from serlic_ros.errors import FrameError, ModelError, SerlicError
from serlic_ros.io.bags.messages import (
    CompressedCloud,
    parse_cloud,
    serialize_cloud,
    serialize_compressed,
)
from serlic_ros.io.models import decode_with, encoder_with
from serlic_ros.io.scans import FORMATS, parse_scan, scan_suffix
from serlic_ros.io.scans.packed import PackedScan, pack
from serlic_ros.io.scans.scan import Scan


class RoundTripError(SerlicError):
    """A frame did not decode to its cloud."""


@dataclass(frozen=True)
class Settings:
    precision: float
    model: str
    device: str
    verify: bool
    model_hash: str | None
    own_model: bytes = field(repr=False)


def encode_message(data: bytes, encoding: str, sequence: int, settings: Settings) -> bytes:
    cloud, seq = parse_cloud(data, encoding)
    message = CompressedCloud(cloud.header, _encode(cloud, settings), sequence=sequence, seq=seq)
    return serialize_compressed(message, encoding)


def decode_message(message: CompressedCloud, encoding: str, device: str) -> bytes:
    return serialize_cloud(decode_with(message.model, message.data, device), encoding, message.seq)


def encode_scan(data: bytes, path: Path, settings: Settings) -> bytes:
    scan = parse_scan(data, path)
    frame, suffix = _encode(scan.cloud, settings), scan_suffix(path) or ""
    return pack(PackedScan(frame, suffix, scan.head, scan.tail, settings.own_model))


def decode_scan(packed: PackedScan, device: str) -> bytes:
    cloud = decode_with(packed.model, packed.frame, device)
    return FORMATS[packed.suffix].render(Scan(cloud, packed.head, packed.tail))


def _encode(cloud: Cloud, settings: Settings) -> bytes:
    frame = _encoder(settings)(cloud)
    if settings.verify:
        try:
            restored = decode_with(settings.own_model, frame, settings.device)
            faults = broken_promises(cloud, restored, settings.precision)
        except FrameError as error:
            faults = [str(error)]
        if faults:
            raise RoundTripError(
                f"a frame failed its check, which is a fault in serlic_ros: {'; '.join(faults)}"
            )
    return frame


@lru_cache(maxsize=4)
def _encoder(settings: Settings) -> codec.Encoder:
    if settings.own_model:
        return encoder_with(settings.own_model, settings.precision, settings.device)
    encoder = codec.Encoder(settings.precision, settings.model, settings.device)
    if model_hash(encoder) != settings.model_hash:
        raise ModelError(f"a worker has another edition of the model {settings.model}: upgrade it")
    return encoder


def model_hash(encoder: codec.Encoder) -> str | None:
    return encoder.model.hash.hex() if encoder.model else None

"""What a frame holds, without decoding it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from serlic_ros.codec.frame.columns import PADDING, is_opaque, split_point
from serlic_ros.codec.frame.container import Envelope, unseal

HEADER, ORDER, COORDINATES, OPAQUE = "(header)", "(order)", "xyz", "(all fields)"


@dataclass(frozen=True)
class FrameInfo:
    precision: float
    model_hash: str | None
    modelled_field: str | None  # the one that the network coded
    points: int
    bytes_by_field: dict[str, int]  # adds up to the frame's size
    data_size: int  # of the decoded cloud
    is_preview: bool
    left_out: tuple[str, ...] | None  # the fields that `fields` did not name; None without it


def section_names(envelope: Envelope) -> list[str]:
    """What each section holds."""
    if envelope.is_opaque or envelope.is_preview or is_opaque(envelope.cloud):
        return [OPAQUE]
    axes, columns = split_point(envelope.cloud, envelope.version)
    return [PADDING, ORDER, *[COORDINATES] * bool(axes), *(column.name for column in columns)]


def describe(data: bytes) -> FrameInfo:
    envelope, sections = unseal(data)
    cloud, names, modelled = envelope.cloud, section_names(envelope), None
    if envelope.model_hash and names != [OPAQUE]:
        columns = split_point(cloud, envelope.version)[1][envelope.modelled_column :]
        modelled = columns[0].name if columns else None
    sizes: Counter[str] = Counter()
    for name, section in zip(
        names * len(sections) if envelope.is_preview else names, sections, strict=False
    ):
        sizes[name] += len(section)
    sizes[HEADER] += len(data) - sizes.total()
    model_hash = envelope.model_hash.hex() if envelope.model_hash else None
    kept, names_before = {field.name for field in cloud.fields}, envelope.source_fields
    return FrameInfo(
        envelope.precision,
        model_hash,
        modelled,
        cloud.height * cloud.width,
        dict(sizes),
        envelope.data_size,
        envelope.is_preview,
        None if names_before is None else tuple(n for n in names_before if n not in kept),
    )

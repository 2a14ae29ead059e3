"""What a frame holds, without decoding it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from serlic_ros.codec.frame.columns import PADDING, is_opaque, split_point
from serlic_ros.codec.frame.container import unseal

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


def describe(data: bytes) -> FrameInfo:
    envelope, sections = unseal(data)
    cloud = envelope.cloud
    names, modelled = [OPAQUE], None
    if not envelope.is_opaque and not is_opaque(cloud):
        axes, others = split_point(cloud, envelope.version)
        if envelope.model_hash and envelope.modelled_column < len(others):
            modelled = others[envelope.modelled_column].name
        names = [PADDING, ORDER, *[COORDINATES] * bool(axes), *(column.name for column in others)]
    sizes: Counter[str] = Counter()
    for name, section in zip(names, sections, strict=False):
        sizes[name] += len(section)
    sizes[HEADER] += len(data) - sizes.total()
    model_hash = envelope.model_hash.hex() if envelope.model_hash else None
    return FrameInfo(
        envelope.precision,
        model_hash,
        modelled,
        cloud.height * cloud.width,
        dict(sizes),
        envelope.data_size,
        envelope.is_preview,
    )

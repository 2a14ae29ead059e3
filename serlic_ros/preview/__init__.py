"""A thin stream made for looking at: each cloud becomes its occupied voxels, coarsely shaded."""

from collections.abc import Iterable, Iterator
from typing import Any

from serlic_ros.preview.decoder import PreviewDecoder
from serlic_ros.preview.encoder import PreviewEncoder
from serlic_ros.preview.frame import PreviewInfo, describe_preview, is_preview
from serlic_ros.preview.tracks import PreviewTrack
from serlic_ros.simulate import scan

__all__ = [
    "PreviewDecoder", "PreviewEncoder", "PreviewInfo", "PreviewTrack",
    "describe_preview", "is_preview", "preview_stream", "warmup",
]  # fmt: skip


def preview_stream(
    clouds: Iterable[Any], voxel: float | None = None, frame_bytes: int | None = None
) -> Iterator[bytes]:
    """A preview of each cloud in turn, for `decode_stream`. Give one of the two settings.

    With `voxel`, a preview's points are the distinct values of `round(xyz / voxel) * voxel`.
    With `frame_bytes`, voxels are the finest that fit on average, and larger far from the sensor.
    """
    return map(PreviewEncoder(voxel, frame_bytes), clouds)


def warmup() -> None:
    """Afterwards no cloud makes this process compile any of the preview's kernels."""
    encoder, decoder = PreviewEncoder(frame_bytes=3000), PreviewDecoder()
    for frame in range(2):
        decoder(encoder(scan(frame=frame, lines=16, columns=256)))

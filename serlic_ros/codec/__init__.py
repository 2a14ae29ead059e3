"""A cloud to bytes and back. Needs neither ROS nor torch."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from serlic_ros.cloud import Cloud, as_cloud
from serlic_ros.codec.analysis.hints import stream_hints
from serlic_ros.codec.decoder import Decoder
from serlic_ros.codec.encoder import DEFAULT_MODEL, Encoder, encode_plain
from serlic_ros.codec.frame.info import FrameInfo, describe
from serlic_ros.codec.pipeline import Outcome, Pipeline
from serlic_ros.codec.self_test import self_test
from serlic_ros.codec.warmup import warmup
from serlic_ros.model.store import ModelName, accept_model
from serlic_ros.selection import FieldNames

__all__ = [
    "Decoder", "Encoder", "FrameInfo", "Outcome", "Pipeline",
    "accept_model", "decode", "decode_stream", "describe", "encode", "encode_plain",
    "encode_stream", "self_test", "stream_hints", "warmup",
]  # fmt: skip

# glibc returns freed memory to the system, so that every frame would fault its pages in again,
# unless it has seen a larger block freed. This one is never touched, and costs nothing.
np.empty(31 << 20, np.uint8)


def encode(
    cloud: Any,
    precision: float | None = None,
    model: ModelName = DEFAULT_MODEL,
    device: str = "auto",
    fields: FieldNames = None,
) -> bytes:
    """Compress a `Cloud`, any object with PointCloud2's attributes, or a structured array.

    Finite coordinates come back within `precision` / 2, and all else exactly; 0 keeps every byte.
    Without a `precision` it is 0.001, or 0 for a cloud whose own detail is not far above that.
    `model` is a shipped model's name, the path of a .safetensors file, or "none".
    `device` is where the network runs: "auto", "cpu" or "cuda". It changes no byte.
    `fields` names those to keep, packed without padding; the others are lost.
    """
    return Encoder(precision, model, device, fields)(cloud)


def decode(data: bytes, model: ModelName | None = None, device: str = "auto") -> Cloud:
    """The cloud in a frame. `model` is needed only for a model that this machine has not seen."""
    return Decoder(model, device)(data)


def encode_stream(
    clouds: Iterable[Any],
    precision: float | None = None,
    model: ModelName = DEFAULT_MODEL,
    device: str = "auto",
    fields: FieldNames = None,
) -> Iterator[bytes]:
    """`encode` for each cloud in turn, with the three stages working on different clouds.

    A cloud may reuse the choices made for an earlier one, so its frame can differ from `encode`'s.
    """
    # Each cloud is copied as it is drawn, since its source may fill the same buffer again.
    return Encoder(precision, model, device, fields).pipeline().map(map(as_cloud, clouds))


def decode_stream(
    frames: Iterable[bytes], model: ModelName | None = None, device: str = "auto"
) -> Iterator[Cloud]:
    """`decode` for each frame in turn, with a frame under way for each core."""
    return Decoder(model, device).pipeline().map(frames)

"""A cloud to bytes and back. Needs neither ROS nor torch."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from serlic_ros.cloud import Cloud, as_cloud
from serlic_ros.codec.decoder import Decoder
from serlic_ros.codec.encoder import DEFAULT_MODEL, DEFAULT_PRECISION, Encoder
from serlic_ros.codec.info import FrameInfo, describe
from serlic_ros.codec.pipeline import Outcome, Pipeline
from serlic_ros.codec.warm import warmup
from serlic_ros.model.store import ModelName

__all__ = [
    "Decoder", "Encoder", "FrameInfo", "Outcome", "Pipeline",
    "decode", "decode_stream", "describe", "encode", "encode_stream", "warmup",
]  # fmt: skip

# glibc returns freed memory to the system, so that every frame would fault its pages in again,
# unless it has seen a larger block freed. This one is never touched, and costs nothing.
np.empty(31 << 20, np.uint8)


def encode(
    cloud: Any, precision: float = DEFAULT_PRECISION, model: ModelName = DEFAULT_MODEL
) -> bytes:
    """Compress a `Cloud`, any object with PointCloud2's attributes, or a structured array.

    Finite coordinates come back within `precision` / 2, and all else exactly; 0 keeps every byte.
    `model` is a shipped model's name, the path of a .safetensors file, or "none".
    """
    return Encoder(precision, model)(cloud)


def decode(data: bytes, model: ModelName | None = None) -> Cloud:
    """The cloud in a frame. `model` is needed only if the frame was coded with your own."""
    return Decoder(model)(data)


def encode_stream(
    clouds: Iterable[Any], precision: float = DEFAULT_PRECISION, model: ModelName = DEFAULT_MODEL
) -> Iterator[bytes]:
    """`encode` for each cloud in turn, with the three stages working on different clouds."""
    # Each cloud is copied as it is drawn, since its source may fill the same buffer again.
    return Encoder(precision, model).pipeline().map(map(as_cloud, clouds))


def decode_stream(frames: Iterable[bytes], model: ModelName | None = None) -> Iterator[Cloud]:
    """`decode` for each frame in turn, with two frames under way at once."""
    return Decoder(model).pipeline().map(frames)

"""The network's weight files. A frame names its file, so a released one never changes."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from serlic_ros.errors import ModelError
from serlic_ros.model.layers import aligned_zeros
from serlic_ros.preview.inputs import features
from serlic_ros.preview.network import ROWS, WIDTH, OctreeWeights

NAME_BYTES = 4  # of the file's SHA-256
KINDS = ("key", "predicted")
_FOLDER = Path(__file__).parent / "weights"
_NEWEST = "octree-1.safetensors"


class Edition(NamedTuple):
    name: bytes
    key: OctreeWeights
    predicted: OctreeWeights


@functools.cache
def newest_edition() -> Edition:
    return find_edition(_name_of((_FOLDER / _NEWEST).read_bytes()))


@functools.cache
def find_edition(name: bytes) -> Edition:
    for file in _FOLDER.glob("*.safetensors"):
        if _name_of(data := file.read_bytes()) == name:
            return parse_edition(data)
    raise ModelError(
        f"the preview needs the weights {name.hex()}, which this release lacks: upgrade serlic_ros"
    )


def parse_edition(data: bytes) -> Edition:
    tensors = safetensors.numpy.load(data)
    return Edition(_name_of(data), *(_arrange(tensors, kind) for kind in KINDS))


def _name_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:NAME_BYTES]


def _arrange(tensors: dict[str, np.ndarray], kind: str) -> OctreeWeights:
    by_feature = tensors[f"{kind}.first"]
    count = len(by_feature)
    first = _aligned(np.zeros((count, ROWS, WIDTH), np.int16))
    # Doubles hold these sums of whole numbers exactly, in any order.
    first[:, :256] = (features()[:count] @ by_feature.astype(float)).astype(np.int64)
    first[0] += tensors[f"{kind}.first_bias"]
    second = tensors[f"{kind}.second"].reshape(-1, 2, WIDTH).swapaxes(1, 2)
    second_bias, heads = tensors[f"{kind}.second_bias"].copy(), tensors[f"{kind}.heads"]
    return OctreeWeights(first, _aligned(second), second_bias, _aligned(heads))


def _aligned(shorts: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(shorts.size // 2).view(np.int16).reshape(shorts.shape)
    copy[:] = shorts
    return copy

"""Makes a model's tensors small, since a user's own model is sent once a second."""

from __future__ import annotations

import math
import zlib

import numpy as np

from serlic_ros.errors import ModelError

_LEVELS = 32  # steps to a tensor's usual size
_COARSEST = -7  # log2 of a layer's step
_TABLE_STEPS = {"_prior": -4, "_embedding": -5}  # by the ending of a name; these are most numbers
_LARGEST = (1 << 15) - 1


def compact(tensors: dict[str, np.ndarray], levels: np.ndarray) -> np.ndarray:
    """zlib of each tensor's log2 step, its whole steps as two planes of bytes, and the levels."""
    exponents = [_choose_exponent(name, tensor) for name, tensor in tensors.items()]
    scaled = (np.ravel(t) * 2.0**-e for t, e in zip(tensors.values(), exponents, strict=True))
    steps = np.rint(np.concatenate(list(scaled))).astype(np.int16)
    planes = ((steps << 1) ^ (steps >> 15)).astype("<i2").view(np.uint8).reshape(-1, 2).T
    parts = np.array(exponents, np.int8), *planes, levels.astype("<f4")
    packer = zlib.compressobj(9, memLevel=4)  # short blocks, so that each tensor has its own code
    data = b"".join(packer.compress(part.tobytes()) for part in parts) + packer.flush()
    return np.frombuffer(data, np.uint8)


def _choose_exponent(name: str, tensor: np.ndarray) -> int:
    usual = math.log2(float(np.sqrt(np.mean(np.square(tensor)))) / _LEVELS + 2.0**-20)
    tables = (exponent for ending, exponent in _TABLE_STEPS.items() if name.endswith(ending))
    least = math.ceil(math.log2(float(np.abs(tensor).max()) / _LARGEST + 2.0**-20))
    return max(next(tables, min(round(usual), _COARSEST)), least)


def expand(data: bytes, shapes: dict[str, tuple[int, ...]], classes: int) -> dict[str, np.ndarray]:
    """The tensors, with `levels`."""
    sizes = [math.prod(shape) for shape in shapes.values()]
    count, start = sum(sizes), len(sizes)
    end = start + 2 * count
    try:
        plain = zlib.decompressobj().decompress(data, end + 4 * classes)
    except zlib.error as error:
        raise ModelError(f"its weights are damaged: {error}") from None
    if len(plain) < end or (len(plain) - end) % 4:
        raise ModelError(f"its weights take {len(plain)} bytes; expected {end}, and the levels")
    low, high = np.frombuffer(plain, np.uint8, 2 * count, start).reshape(2, -1).astype(np.int32)
    folded = low | high << 8
    steps = np.split((folded >> 1) ^ -(folded & 1), np.cumsum(sizes)[:-1])
    exponents = np.frombuffer(plain, np.int8, start).clip(-64, 64).tolist()
    tensors = {
        name: (part * 2.0**exponent).astype(np.float32).reshape(shape)
        for (name, shape), part, exponent in zip(shapes.items(), steps, exponents, strict=True)
    }
    return {**tensors, "levels": np.frombuffer(plain[end:], "<f4").copy()}

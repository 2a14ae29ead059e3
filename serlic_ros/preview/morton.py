"""Morton codes: the bits of x, y and z in turn, lowest first. Sorted, they walk an octree."""

from typing import Any

import numpy as np

from serlic_ros.jit import inline

MAX_DEPTH = 16  # bits of each coordinate


@inline
def to_int(number: Any) -> Any:
    """An int32, rounded towards zero. AVX2 converts vectors to these, but not to int64s."""
    return np.int32(number)


@inline
def to_code(x: int, y: int, z: int) -> int:
    return _spread(x) | _spread(y) << 1 | _spread(z) << 2


@inline
def from_code(code: int) -> tuple[int, int, int]:
    return _gather(code), _gather(code >> 1), _gather(code >> 2)


@inline
def _spread(bits: int) -> int:
    bits = (bits | bits << 16) & 0x0000FF0000FF
    bits = (bits | bits << 8) & 0x00F00F00F00F
    bits = (bits | bits << 4) & 0x0C30C30C30C3
    return (bits | bits << 2) & 0x249249249249


@inline
def _gather(bits: int) -> int:
    bits &= 0x249249249249
    bits = (bits | bits >> 2) & 0x0C30C30C30C3
    bits = (bits | bits >> 4) & 0x00F00F00F00F
    bits = (bits | bits >> 8) & 0x0000FF0000FF
    return (bits | bits >> 16) & 0xFFFF

"""The part of a cloud that a preview shows: where its returns are, and how they look."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.cloud import REFLECTANCE_FIELDS, Cloud
from serlic_ros.errors import CloudError
from serlic_ros.jit import kernel

_PACKED_COLOURS = ("rgb", "rgba")
_CHANNELS = (("red", "green", "blue"), ("r", "g", "b"))


class ShadedReturns(NamedTuple):
    xyz: np.ndarray  # float64 [3, returns]
    intensity: np.ndarray | None  # float32 [returns]
    colour: np.ndarray | None  # uint8 [3, returns]: red, green, blue
    is_wide: bool  # float32 cannot hold every value of the coordinates' type


def find_returns(cloud: Cloud) -> ShadedReturns:
    """Leaves out the missing ones, which drivers store as NaN or as the origin."""
    points, names = cloud.points, cloud.dtype.names or ()
    fields = {name.lower(): points[name] for name in reversed(names) if points[name].ndim == 1}
    if not {*"xyz"} <= {*fields}:
        if not len(points):
            return ShadedReturns(np.zeros((3, 0)), None, None, False)
        raise CloudError(f"a preview needs the fields x, y and z; the cloud has {names!r:.200}")
    with np.errstate(all="ignore"):  # casts of signalling NaNs, and of doubles past float32
        xyz = np.array([fields[axis] for axis in "xyz"], np.float64)
        colour = _colour(fields)
        intensity = _intensity(fields) if colour is None else None
    is_return = np.empty(len(points), bool)
    _mark_returns(xyz, is_return)
    arrays = [xyz, intensity, colour]
    if not is_return.all():
        kept = np.flatnonzero(is_return)
        arrays = [None if array is None else array.take(kept, axis=-1) for array in arrays]
    is_wide = not all(np.can_cast(fields[axis].dtype, np.float32) for axis in "xyz")
    return ShadedReturns(*arrays, is_wide)  # type: ignore[arg-type, call-arg]


def _intensity(fields: dict[str, np.ndarray]) -> np.ndarray | None:
    """Some drivers fill `intensity` with zeros, and have the picture in another field."""
    candidates = [fields[name] for name in REFLECTANCE_FIELDS if name in fields]
    chosen = [values for values in candidates[:-1] if values.any()] + candidates[-1:]
    return chosen[0].astype(np.float32) if chosen else None


def _colour(fields: dict[str, np.ndarray]) -> np.ndarray | None:
    for name in _PACKED_COLOURS:
        if name in fields and fields[name].itemsize == 4:
            bits = fields[name].view(fields[name].dtype.str[0] + "u4")
            return np.array([bits >> 16, bits >> 8, bits]).astype(np.uint8)
    for names in _CHANNELS:
        if {*names} <= {*fields}:
            values = np.nan_to_num(np.array([fields[name] for name in names], np.float32))
            is_fraction = fields[names[0]].dtype.kind == "f" and values.max(initial=0) <= 1
            scale = 255 if is_fraction else 1 / 257 if values.max(initial=0) > 255 else 1
            return (values * scale).clip(0, 255).astype(np.uint8)
    return None


@kernel
def _mark_returns(xyz: np.ndarray, is_return: np.ndarray) -> None:
    for point in range(len(is_return)):
        x, y, z = abs(xyz[0, point]), abs(xyz[1, point]), abs(xyz[2, point])
        is_return[point] = (x < np.inf) & (y < np.inf) & (z < np.inf) & (x + y + z > 0)

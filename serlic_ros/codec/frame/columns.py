"""A cloud's bytes as columns of integers, one for each run of bytes in a point."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from serlic_ros.cloud import Cloud, PointField
from serlic_ros.codec.frame.storage import NumberFormat, read_keys, read_only, write_keys

PADDING = "(padding)"
PACKED_COLOURS = ("rgb", "rgba")
IN_PLACE = np.empty(0, np.int32)  # slots that leave each point where it is
_MIN_POINTS = 16
MAX_COLUMNS = 2048  # each takes at least a byte of a point


@dataclass(frozen=True)
class Column:
    """One number of every point. Its *keys* are int64s that sort as the numbers do."""

    name: str
    offset: int
    dtype: np.dtype

    def view(self, point_bytes: np.ndarray) -> np.ndarray:
        """The numbers themselves, inside uint8 [points, point_step]."""
        return point_bytes[:, self.offset : self.offset + self.dtype.itemsize].view(self.dtype)[
            :, 0
        ]

    def read(
        self,
        point_bytes: np.ndarray,
        slots: np.ndarray = IN_PLACE,
        points: np.ndarray | None = None,
    ) -> np.ndarray:
        """The keys of all points, with that of point i at `slots[i]`; or those of some `points`."""
        keys = np.empty(len(point_bytes if points is None else points), np.int64)
        chosen = IN_PLACE if points is None else points
        read_keys(read_only(point_bytes), self.storage, chosen, slots, keys)
        return keys

    def write(
        self,
        point_bytes: np.ndarray,
        keys: np.ndarray,
        slots: np.ndarray = IN_PLACE,
        points: np.ndarray = IN_PLACE,
    ) -> None:
        """Undo `read`, into bytes that are 0. A single key stands for all."""
        if len(keys) > 1 or keys.any():
            write_keys(point_bytes, self.storage, points, slots, keys)

    def as_word(self) -> Column:
        return Column(self.name, self.offset, np.dtype("<u4"))

    @cached_property
    def storage(self) -> NumberFormat:
        kind = self.dtype.kind
        return NumberFormat(
            self.offset, self.dtype.itemsize, kind != "u", kind == "f", not self.dtype.isnative
        )


def to_keys(numbers: np.ndarray) -> np.ndarray:
    return _flip_negatives(
        numbers.view(_integer_type(numbers.dtype)).astype(np.int64), numbers.dtype
    )


def from_keys(keys: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The numbers, in native byte order."""
    native = dtype.newbyteorder("=")
    return _flip_negatives(keys, dtype).astype(_integer_type(native)).view(native)


@cache
def _integer_type(dtype: np.dtype) -> np.dtype:
    return np.dtype(dtype.str.replace("f", "i"))


def _flip_negatives(bits: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Floats hold sign and magnitude, so the negative ones sort backwards. Its own inverse."""
    if dtype.kind != "f" or bits.min(initial=0) == 0:
        return bits
    return bits ^ ((bits >> 63) & ((1 << (8 * dtype.itemsize - 1)) - 1))


def is_opaque(cloud: Cloud) -> bool:
    """Whether a cloud is too small, or its points too wide, to be worth splitting up."""
    return cloud.height * cloud.width < _MIN_POINTS or not 0 < cloud.point_step <= MAX_COLUMNS


def split_rows(cloud: Cloud) -> tuple[np.ndarray, bytes]:
    """The points as uint8 [points, point_step], and all bytes between the rows and after them."""
    size = cloud.height * cloud.row_stride
    rows = np.frombuffer(cloud.data, np.uint8, size).reshape(cloud.height, cloud.row_stride)
    return cloud.point_bytes(), rows[:, cloud.width * cloud.point_step :].tobytes() + cloud.data[
        size:
    ]


def join_rows(cloud: Cloud, point_bytes: np.ndarray, spare: bytes) -> memoryview:
    """Undo `split_rows`."""
    data: np.ndarray = point_bytes.reshape(cloud.height, -1)
    if spare:
        size = cloud.height * cloud.row_step - point_bytes.size if cloud.height > 1 else 0
        between, after = np.split(np.frombuffer(spare, np.uint8), [size])
        data = np.append(np.hstack([data, between.reshape(cloud.height, -1)]), after)
    return data.reshape(-1).data


def split_point(cloud: Cloud, version: int = 2) -> tuple[list[Column], list[Column]]:
    """The x, y, z columns (none unless all three can be rounded), and columns for the rest.

    Together they cover each byte of a point once.
    """
    fields = cloud.sized_fields if version > 1 else cloud.fields
    axes, others = _split_fields(tuple(fields), cloud.point_step, cloud.is_bigendian)
    return list(axes), list(others)


@lru_cache(maxsize=16)
def _split_fields(
    fields: tuple[PointField, ...], point_step: int, is_bigendian: bool
) -> tuple[list[Column], list[Column]]:
    users = np.zeros(point_step, np.int32)
    for field in fields:
        users[field.offset : field.end] += 1
    axes = _coordinate_fields(fields, users)
    free = np.ones(point_step, bool)
    columns: list[Column] = []
    for field in [*axes, *fields]:
        if free[field.offset : field.end].all():
            free[field.offset : field.end] = False
            columns += _field_columns(field, is_bigendian)
    offset = 0
    while offset < point_step:
        size = next((s for s in (4, 2) if offset % s == 0 and free[offset:][:s].sum() == s), 1)
        if free[offset]:
            columns.append(Column(PADDING, offset, np.dtype(f"<u{size}")))
        offset += size
    return columns[: len(axes)], columns[len(axes) :]


def turn_axes(axes: list[Column], is_turned: bool) -> list[Column]:
    """Puts the upright axis last. In a camera's optical frame that is y, and z looks ahead."""
    return [axes[2], *axes[:2]] if is_turned else axes


def _coordinate_fields(fields: tuple[PointField, ...], users: np.ndarray) -> list[PointField]:
    """x, y and z, if they are single numbers of one type that no other field overlaps."""
    first = {field.name: field for field in reversed(fields)}
    axes = [first[name] for name in "xyz" if name in first]
    usable = [
        field
        for field in axes
        if field.count == 1
        and field.datatype == axes[0].datatype
        and field.dtype().kind != "b"
        and (users[field.offset : field.end] == 1).all()
    ]
    return usable if len(usable) == 3 else []


def _field_columns(field: PointField, is_bigendian: bool) -> list[Column]:
    dtype = field.dtype(is_bigendian)
    if dtype.kind == "b" or field.name in PACKED_COLOURS:
        dtype = np.dtype(np.uint8)
    offsets = range(field.offset, field.end, dtype.itemsize)
    return [Column(field.name, offset, dtype) for offset in offsets]

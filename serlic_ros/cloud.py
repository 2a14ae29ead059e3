"""A point cloud with the attributes of sensor_msgs/PointCloud2, free of ROS."""

from __future__ import annotations

import numbers
import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from serlic_ros.errors import CloudError

# PointField's datatype numbers. ROS 2 has the last three from Kilted on.
DATATYPES = {
    1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8",
    9: "i8", 10: "u8", 11: "b1",
}  # fmt: skip

_DTYPES = {
    (number, is_bigendian): np.dtype("<>"[is_bigendian] + code)
    for number, code in DATATYPES.items()
    for is_bigendian in (False, True)
}

MAX_POINTS = 1 << 24
MAX_BYTES = 1 << 30
MAX_FIELDS = 1024
MAX_POINT_STEP = 1 << 16

# The names that drivers and tools give the strength of a return, the likeliest first.
REFLECTANCE_FIELDS = (
    "intensity", "reflectivity", "reflectance", "signal", "remission", "scalar_intensity", "i",
)  # fmt: skip

# A ROS string ends at a NUL, and UTF-8 has no bytes for a surrogate.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Time:
    sec: int = 0
    nanosec: int = 0


@dataclass(frozen=True)
class Header:
    stamp: Time = Time()
    frame_id: str = ""


@dataclass(frozen=True)
class PointField:
    name: str
    offset: int
    datatype: int
    count: int = 1

    def dtype(self, is_bigendian: bool = False) -> np.dtype[Any]:
        """The type of one element."""
        return _DTYPES[self.datatype, is_bigendian]

    @property
    def end(self) -> int:
        """The offset of the first byte after the field."""
        return self.offset + self.count * self.dtype().itemsize


@dataclass(frozen=True)
class Cloud:
    """PointCloud2's attributes under the same names, and `points`."""

    header: Header
    height: int
    width: int
    fields: list[PointField]
    is_bigendian: bool
    point_step: int
    row_step: int
    data: bytes = field(repr=False)
    is_dense: bool

    @property
    def sized_fields(self) -> list[PointField]:
        """`fields`, with a `count` of 0 read as the 1 that drivers mean by it, if there is room."""
        return [
            one
            if not entry.count and (one := replace(entry, count=1)).end <= self.point_step
            else entry
            for entry in self.fields
        ]

    @property
    def row_stride(self) -> int:
        """The bytes from one row to the next: `row_step`, unless the driver got that wrong."""
        return _row_stride(self, len(self.data))

    @property
    def dtype(self) -> np.dtype[Any]:
        """One point's type. A field with no name, or a repeated one, gets `_<position>` added."""
        names: dict[str, None] = {}
        for position, entry in enumerate(self.fields):
            name = entry.name
            while not name or name in names:
                name += f"_{position}"
            names[name] = None
        formats = [
            (entry.dtype(self.is_bigendian), () if entry.count == 1 else (entry.count,))
            for entry in self.sized_fields
        ]
        offsets = [entry.offset for entry in self.fields]
        # Some drivers leave `point_step` at 0 in a cloud without points.
        size = max([self.point_step, *(entry.end for entry in self.fields)])
        return np.dtype(
            {"names": list(names), "formats": formats, "offsets": offsets, "itemsize": size}
        )

    @property
    def points(self) -> np.ndarray:
        """A flat, read-only, structured view of `data`; a copy if the rows are padded."""
        if not self.height * self.width * self.point_step:
            return np.zeros(self.height * self.width, self.dtype)
        return self.point_bytes().view(self.dtype)[:, 0]

    def point_bytes(self) -> np.ndarray:
        """The points as uint8 [points, point_step], without the rows' padding."""
        count = self.height * self.width
        if not count:
            return np.zeros((0, self.point_step), np.uint8)
        rows = np.frombuffer(self.data, np.uint8, self.height * self.row_stride)
        rows = rows.reshape(self.height, self.row_stride)[:, : self.width * self.point_step]
        return np.ascontiguousarray(rows).reshape(count, self.point_step)

    @classmethod
    def from_points(cls, points: np.ndarray, header: Header | None = None) -> Cloud:
        """Wrap a structured array: flat, or [height, width] for an organised cloud."""
        if points.dtype.fields is None or points.ndim not in (1, 2):
            raise CloudError(
                "expected a structured array of 1 or 2 dimensions, with fields such as x, y, z; "
                f"got {points.dtype} of shape {points.shape}"
            )
        datatypes = {code: number for number, code in DATATYPES.items()}
        fields, byte_orders = [], set()
        for name in points.dtype.names or ():
            kind, offset = points.dtype.fields[name][:2]
            byte_order, code = kind.base.str[0], kind.base.str[1:]
            if code not in datatypes:
                raise CloudError(f"field {name!r} has type {kind}, which PointCloud2 lacks")
            byte_orders.add(byte_order)
            fields.append(PointField(name, offset, datatypes[code], int(np.prod(kind.shape))))
        if byte_orders >= {"<", ">"}:
            raise CloudError("the array mixes little-endian and big-endian fields")
        height, width = points.shape if points.ndim == 2 else (1, len(points))
        step = points.dtype.itemsize
        floats = [f.name for f in fields if f.name in ("x", "y", "z")]
        return cls(
            header=header or Header(),
            height=height,
            width=width,
            fields=fields,
            is_bigendian=">" in byte_orders,
            point_step=step,
            row_step=width * step,
            data=points.view(f"V{step}").tobytes(),  # as opaque records, to keep the padding
            is_dense=all(np.isfinite(points[name]).all() for name in floats),
        )


def as_cloud(source: Any) -> Cloud:
    """A checked `Cloud` from one, from a structured array, or from any PointCloud2 look-alike."""
    cloud = Cloud.from_points(source) if isinstance(source, np.ndarray) else _copy_message(source)
    check_layout(cloud, len(cloud.data))
    return cloud


def _copy_message(message: Any) -> Cloud:
    try:
        stamp = message.header.stamp
        return Cloud(
            header=Header(Time(int(stamp.sec), int(stamp.nanosec)), message.header.frame_id),
            height=int(message.height),
            width=int(message.width),
            fields=[
                PointField(f.name, int(f.offset), int(f.datatype), int(f.count))
                for f in message.fields
            ],
            is_bigendian=bool(message.is_bigendian),
            point_step=int(message.point_step),
            row_step=int(message.row_step),
            data=_copy_data(message.data),
            is_dense=bool(message.is_dense),
        )
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        raise CloudError(
            f"expected a PointCloud2, a Cloud or a structured array, but {error}"
        ) from None


def _copy_data(data: Any) -> bytes:
    if isinstance(data, numbers.Integral):  # `bytes` would take a number for a size
        raise TypeError(f"its data is of type {type(data).__name__}")
    return bytes(data)


def check_layout(cloud: Cloud, data_size: int) -> None:
    """Raise `CloudError` unless a ROS message can hold the cloud, with `data_size` bytes."""
    _check_limits(cloud, data_size)
    _check_header(cloud.header)
    points = cloud.height * cloud.width
    for entry in cloud.fields:
        _check_field(entry, cloud.point_step if points else None)
    stride = _row_stride(cloud, data_size)
    if points and stride < cloud.width * cloud.point_step:
        raise CloudError(
            f"row_step is {cloud.row_step}, but {cloud.width} points of {cloud.point_step} bytes "
            f"need {cloud.width * cloud.point_step}"
        )
    if points and data_size < cloud.height * stride:
        raise CloudError(
            f"data has {data_size} bytes, but {cloud.height} rows of {stride} bytes "
            f"need {cloud.height * stride}"
        )


def _row_stride(cloud: Cloud, data_size: int) -> int:
    """`row_step` counts only where the data leaves a doubt about where rows start."""
    packed = cloud.width * cloud.point_step
    return packed if cloud.height == 1 or data_size == cloud.height * packed else cloud.row_step


def _check_limits(cloud: Cloud, data_size: int) -> None:
    for what, value, limit in (
        ("points", cloud.height * cloud.width, MAX_POINTS),
        ("rows", cloud.height, MAX_POINTS),
        ("columns", cloud.width, MAX_POINTS),
        ("bytes", data_size, MAX_BYTES),
        ("bytes a row", cloud.row_step, (1 << 32) - 1),
        ("bytes a point", cloud.point_step, MAX_POINT_STEP),
        ("fields", len(cloud.fields), MAX_FIELDS),
    ):
        if not 0 <= value <= limit:
            raise CloudError(f"the cloud has {value} {what}; the limit is {limit}")


def _check_header(header: Header) -> None:
    _check_text("frame_id", header.frame_id)
    for name, least, most in (("sec", -(1 << 31), (1 << 31) - 1), ("nanosec", 0, (1 << 32) - 1)):
        if not least <= (value := getattr(header.stamp, name)) <= most:
            raise CloudError(f"the stamp's {name} is {value}; expected {least} to {most}")


def _check_field(entry: PointField, point_step: int | None) -> None:
    """A cloud without points has no `point_step` to keep to."""
    _check_text("a field's name", entry.name)
    if entry.datatype not in DATATYPES:
        raise CloudError(f"field {entry.name!r} has the unknown datatype {entry.datatype}")
    room = MAX_POINT_STEP if point_step is None else point_step
    if min(entry.offset, entry.count) < 0 or entry.end > room:
        raise CloudError(
            f"field {entry.name!r} spans bytes {entry.offset} to {entry.end}, "
            f"but {'the limit' if point_step is None else 'point_step'} is {room}"
        )


def _check_text(what: str, text: str) -> None:
    if not isinstance(text, str) or _NOT_TEXT.search(text):
        raise CloudError(f"{what} is {text!r:.80}; expected UTF-8 text without NUL")

"""Livox's CustomMsg as a cloud, and back. rosbags would make an object of every point."""

import re
import struct
from functools import lru_cache

import numpy as np

from serlic_ros.cloud import Cloud, Header, PointField, Time, check_layout

TYPES = tuple(
    f"{package}/msg/CustomMsg"
    for package in ("livox_ros_driver", "livox_ros_driver2", "livox_interfaces")
)
MESSAGE_FIELDS = (
    "std_msgs/Header header\nuint64 timebase\nuint32 point_num\nuint8 lidar_id\nuint8[3] rsvd\n"
    "CustomPoint[] points\n"
)
POINT_FIELDS = (
    "uint32 offset_time\nfloat32 x\nfloat32 y\nfloat32 z\n"
    "uint8 reflectivity\nuint8 tag\nuint8 line\n"
)
_FIELDS = [
    PointField("offset_time", 0, 6),
    *(PointField(name, 4 + 4 * n, 7) for n, name in enumerate("xyz")),
    *(PointField(name, 16 + n, 2) for n, name in enumerate(("reflectivity", "tag", "line"))),
]
_POINT_BYTES = _FIELDS[-1].end
_STEPS = {"ros1": _POINT_BYTES, "cdr": _POINT_BYTES + 1}  # CDR aligns each point, so pads between
_VALUES = "QI4s"  # timebase, point_num, and lidar_id with rsvd
_KEPT_VALUES = struct.Struct("<" + _VALUES)
_ORDERS = {b"\0\0": ">", b"\0\1": "<"}  # by CDR's encapsulation
_NO_FIELD = re.compile(rb"#.*|MSG:.*|\w+/")


@lru_cache(maxsize=64)
def is_livox_layout(definition: bytes) -> bool:
    """Forks of the driver change the fields, and keep the name."""
    message, point, *parts = (
        _NO_FIELD.sub(b"", text).split()
        for text in (
            MESSAGE_FIELDS.encode(),
            POINT_FIELDS.encode(),
            *re.split(b"={3,}", definition),
        )
    )
    return parts[0] == message and point in parts


def parse(data: bytes, encoding: str) -> tuple[Cloud, int, bytes]:
    """The cloud, ROS 1's `seq`, and the other values. Raises `ValueError` or `struct.error`."""
    is_cdr, step = encoding == "cdr", _STEPS[encoding]
    if is_cdr and data[:2] not in _ORDERS:
        raise ValueError(f"its encapsulation is {data[:2].hex()}; expected plain CDR")
    order = _ORDERS[data[:2]] if is_cdr else "<"
    seq, sec, nanosec, length = struct.unpack_from(order + "IiII", data)
    form = _start(order, length, is_cdr)
    *_, name, timebase, point_num, device, count = form.unpack_from(data)
    end = form.size + _size(count, step)
    padding = data[end:]
    # Where a bag has no definitions, only the size shows that the points have another layout.
    if end > len(data) or len(padding) >= (4 if any(padding[:_POINT_BYTES]) else _POINT_BYTES):
        raise ValueError(f"with {count} points it should have {end} bytes")
    header = Header(Time(sec, nanosec), name.decode().removesuffix("\0" * is_cdr))
    points = data[form.size : end].ljust(count * step, b"\0")
    xyz = np.frombuffer(points, f"V{step}").getfield(np.dtype((order + "f4", 3)), _FIELDS[1].offset)
    is_dense = bool(np.isfinite(xyz).all())
    cloud = Cloud(header, 1, count, [*_FIELDS], order == ">", step, count * step, points, is_dense)
    check_layout(cloud, len(points))
    return cloud, 0 if is_cdr else seq, _KEPT_VALUES.pack(timebase, point_num, device) + padding


def serialize(cloud: Cloud, encoding: str, seq: int, values: bytes) -> bytes:
    """A field that was left out becomes 0. Raises `ValueError` or `struct.error`."""
    is_cdr, step, count = encoding == "cdr", _STEPS[encoding], cloud.height * cloud.width
    order = ">" if cloud.is_bigendian and is_cdr else "<"
    if (cloud.fields, cloud.point_step, cloud.is_bigendian) == (_FIELDS, step, order == ">"):
        points = cloud.point_bytes().tobytes()
    else:
        points = _spread(cloud, order, step)
    name, stamp = cloud.header.frame_id.encode() + b"\0" * is_cdr, cloud.header.stamp
    first = struct.pack(">HH", order == "<", 0) if is_cdr else struct.pack("<I", seq)
    start = _start(order, len(name), is_cdr).pack(
        first, stamp.sec, stamp.nanosec, len(name), name, *_KEPT_VALUES.unpack_from(values), count
    )
    return b"".join([start, points[: _size(count, step)], values[_KEPT_VALUES.size :]])


def _start(order: str, name_length: int, is_cdr: bool) -> struct.Struct:
    """All that precedes the points. It opens with CDR's encapsulation, or with ROS 1's `seq`."""
    gap = -(12 + name_length) % 8 if is_cdr else 0
    return struct.Struct(f"{order}4siII{name_length}s{gap}x{_VALUES}I")


def _size(count: int, step: int) -> int:
    return count and (count - 1) * step + _POINT_BYTES


def _spread(cloud: Cloud, order: str, step: int) -> bytes:
    points, places = np.zeros(cloud.height * cloud.width, f"V{step}"), {f.name: f for f in _FIELDS}
    for field in cloud.fields:
        place = places.get(field.name)
        if not place or (field.datatype, field.count) != (place.datatype, 1):
            raise ValueError(f"it has the field {field.name!r}, unlike Livox's points")
        points.getfield(place.dtype(order == ">"), place.offset)[:] = cloud.points[field.name]
    return points.tobytes()

"""Clouds and CompressedCloud on the wire, for ROS 2 ("cdr") and ROS 1 ("ros1")."""

import struct
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from serlic_ros.cloud import Cloud, Header, Time, as_cloud
from serlic_ros.errors import CloudError, FrameError, SerlicError
from serlic_ros.io.bags import livox
from serlic_ros.io.bags.chunks import cause_of
from serlic_ros.io.bags.message_types import CLOUD, COMPRESSED, ros2_name, typestore


@dataclass(frozen=True)
class CompressedCloud:
    header: Header
    data: bytes
    model: bytes = b""
    sequence: int = 0
    seq: int = 0  # part of a ROS 1 header
    trailer: bytes = b""


class RawCloud(NamedTuple):
    cloud: Cloud
    seq: int
    # What follows the last field. Some middlewares pad a message; zeros alone are not kept.
    trailer: bytes
    source: tuple[str, bytes] | None = (
        None  # unless it was a PointCloud2: its type, and other values
    )


def parse_cloud(data: bytes, encoding: str, kind: str = CLOUD) -> RawCloud:
    """`kind` is the topic's type. Raises `CloudError` if the message is malformed."""
    if (kind := ros2_name(kind)) in livox.TYPES:
        try:
            cloud, seq, values = livox.parse(data, encoding)
        except (ValueError, struct.error) as error:
            raise CloudError(f"its {len(data)} bytes are no {kind}: {error}") from None
        return RawCloud(cloud, seq, b"", (kind, values))
    message, trailer = _deserialize(data, encoding, CLOUD, CloudError)
    return RawCloud(as_cloud(message), getattr(message.header, "seq", 0), trailer)


def stamp_of(data: bytes, encoding: str) -> int | None:
    """In nanoseconds, of any message that starts with a header. None if it is too short."""
    order = ">" if encoding == "cdr" and data[:2] == b"\0\0" else "<"
    with suppress(struct.error):
        sec, nanosec = struct.unpack_from(order + "4xiI", data)
        return int(sec * 10**9 + nanosec)
    return None


def parse_compressed(data: bytes, encoding: str) -> CompressedCloud:
    message, trailer = _deserialize(data, encoding, COMPRESSED, FrameError)
    stamp, seq = message.header.stamp, getattr(message.header, "seq", 0)
    header = Header(Time(stamp.sec, stamp.nanosec), message.header.frame_id)
    frame, model = message.data.tobytes(), message.model.tobytes()
    return CompressedCloud(header, frame, model, message.sequence, seq, trailer)


def serialize_cloud(
    cloud: Cloud,
    encoding: str,
    seq: int = 0,
    trailer: bytes = b"",
    source: tuple[str, bytes] | None = None,
) -> bytes:
    """The inverse of `parse_cloud`. Raises `FrameError` for a `source` that does not fit."""
    if source:
        kind, values = source
        try:
            if kind not in livox.TYPES:
                raise ValueError("this release does not know that type")
            return livox.serialize(cloud, encoding, seq, values)
        except (ValueError, struct.error) as error:
            raise FrameError(f"the frame gives no {kind!r:.80}: {error}") from None
    make_field = typestore(encoding).types["sensor_msgs/msg/PointField"]
    fields = [make_field(**vars(field)) for field in cloud.fields]
    return _serialize(
        vars(cloud) | {"fields": fields, "seq": seq, "trailer": trailer}, encoding, CLOUD
    )


def serialize_compressed(message: CompressedCloud, encoding: str) -> bytes:
    return _serialize(dict(vars(message)), encoding, COMPRESSED)


def _serialize(parts: dict[str, Any], encoding: str, kind: str) -> bytes:
    store, header, seq = typestore(encoding), parts["header"], parts.pop("seq")
    trailer = parts.pop("trailer")
    parts["header"] = store.types["std_msgs/msg/Header"](
        stamp=store.types["builtin_interfaces/msg/Time"](**vars(header.stamp)),
        frame_id=header.frame_id,
        **({"seq": seq} if encoding == "ros1" else {}),
    )
    arrays = {k: np.frombuffer(v, np.uint8) for k, v in parts.items() if isinstance(v, bytes)}
    write = store.serialize_ros1 if encoding == "ros1" else store.serialize_cdr
    return b"".join([write(store.types[kind](**parts | arrays), kind), trailer])


def _deserialize(
    data: bytes, encoding: str, kind: str, failure: type[SerlicError]
) -> tuple[Any, bytes]:
    """The message and its trailer. rosbags' public functions refuse one that has a trailer."""
    store = typestore(encoding)
    parser, body = store.get_msgdef(kind), memoryview(data)
    try:
        if encoding == "ros1":
            read = parser.deserialize_ros1
        elif data[:2] in (b"\0\0", b"\0\1"):
            read = parser.deserialize_cdr_le if data[1] else parser.deserialize_cdr_be
            body = body[4:]
        else:
            raise ValueError(f"its encapsulation is {data[:2].hex()}; expected plain CDR")
        message, end = read(body, 0, parser.cls, store)
        if end > len(body):
            raise ValueError("it is cut short")
    except MemoryError:
        raise
    except Exception as error:  # rosbags' generated code lets the errors of struct and NumPy out
        raise failure(f"its {len(data)} bytes are no {kind}: {cause_of(error)}") from error
    trailer = bytes(body[end:])
    return message, trailer if trailer.strip(b"\0") else b""

"""PointCloud2 and CompressedCloud on the wire, for ROS 2 ("cdr") and ROS 1 ("ros1")."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from serlic_ros.cloud import Cloud, Header, Time, as_cloud
from serlic_ros.errors import CloudError, FrameError, SerlicError
from serlic_ros.io.bags.chunks import cause_of
from serlic_ros.io.bags.records import Topic

CLOUD = "sensor_msgs/msg/PointCloud2"
COMPRESSED = "serlic_ros/msg/CompressedCloud"
# The fields of msg/CompressedCloud.msg, which only colcon installs. A test keeps them the same.
COMPRESSED_FIELDS = "std_msgs/Header header\nuint64 sequence\nuint8[] data\nuint8[] model\n"
_STORES = {"cdr": Stores.ROS2_JAZZY, "ros1": Stores.ROS1_NOETIC}
_HASHES = ("topic_type_hash", "type_description_hash")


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


def holds(topic: Topic, kind: str) -> bool:
    """Whether the topic's messages are of `kind`, CLOUD or COMPRESSED."""
    return topic.encoding in _STORES and topic.type in (kind, _ros1_name(kind))


def retyped(topic: Topic, name: str, kind: str) -> Topic:
    """A topic like this one, QoS included, under `name` and for messages of `kind`."""
    version = 1 if topic.encoding == "ros1" else 2
    definition, md5 = _store(topic.encoding).generate_msgdef(kind, ros_version=version)
    new = {
        "md5sum": md5,
    } | dict.fromkeys(_HASHES, type_hash(kind))
    if ("topic", topic.name) in topic.properties:  # ROS 1 has the name before any remapping here
        new["topic"] = name
    return topic._replace(
        name=name,
        type=kind if "/msg/" in topic.type else _ros1_name(kind),
        definition_encoding=f"ros{version}msg",
        definition=definition.encode(),
        properties=tuple((key, old and new.get(key, old)) for key, old in topic.properties),
    )


def type_hash(kind: str) -> str:
    return _store("cdr").hash_rihs01(CLOUD if kind in (CLOUD, _ros1_name(CLOUD)) else COMPRESSED)


def parse_cloud(data: bytes, encoding: str) -> RawCloud:
    """Raises `CloudError` if it is malformed."""
    message, trailer = _deserialize(data, encoding, CLOUD, CloudError)
    return RawCloud(as_cloud(message), getattr(message.header, "seq", 0), trailer)


def parse_compressed(data: bytes, encoding: str) -> CompressedCloud:
    message, trailer = _deserialize(data, encoding, COMPRESSED, FrameError)
    stamp, seq = message.header.stamp, getattr(message.header, "seq", 0)
    header = Header(Time(stamp.sec, stamp.nanosec), message.header.frame_id)
    frame, model = message.data.tobytes(), message.model.tobytes()
    return CompressedCloud(header, frame, model, message.sequence, seq, trailer)


def serialize_cloud(cloud: Cloud, encoding: str, seq: int = 0, trailer: bytes = b"") -> bytes:
    make_field = _store(encoding).types["sensor_msgs/msg/PointField"]
    fields = [make_field(**vars(field)) for field in cloud.fields]
    return _serialize(
        vars(cloud) | {"fields": fields, "seq": seq, "trailer": trailer}, encoding, CLOUD
    )


def serialize_compressed(message: CompressedCloud, encoding: str) -> bytes:
    return _serialize(dict(vars(message)), encoding, COMPRESSED)


def _serialize(parts: dict[str, Any], encoding: str, kind: str) -> bytes:
    store, header, seq = _store(encoding), parts["header"], parts.pop("seq")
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
    store = _store(encoding)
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


def _ros1_name(kind: str) -> str:
    return kind.replace("/msg/", "/")


@cache
def _store(encoding: str) -> Typestore:
    store = get_typestore(_STORES[encoding])
    store.register(get_types_from_msg(COMPRESSED_FIELDS, COMPRESSED))
    for kind in (CLOUD, COMPRESSED):
        store.get_msgdef(kind)  # generates its code now, before threads share the store
    return store

"""The message types that hold clouds, and their definitions."""

from functools import cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from serlic_ros.io.bags import livox
from serlic_ros.io.bags.records import Topic

CLOUD = "sensor_msgs/msg/PointCloud2"
COMPRESSED = "serlic_ros/msg/CompressedCloud"
# The fields of msg/CompressedCloud.msg, which only colcon installs. A test keeps them the same.
COMPRESSED_FIELDS = "std_msgs/Header header\nuint64 sequence\nuint8[] data\nuint8[] model\n"
HASHES = ("md5sum", "topic_type_hash", "type_description_hash")  # among a topic's properties
_STORES = {"cdr": Stores.ROS2_JAZZY, "ros1": Stores.ROS1_NOETIC}


def holds(topic: Topic, kind: str) -> bool:
    """Whether the topic's messages are COMPRESSED, or a CLOUD: a PointCloud2 or Livox's own."""
    if topic.encoding not in _STORES:
        return False
    if kind == CLOUD and is_livox(topic):
        is_defined = topic.definition and topic.definition_encoding in ("ros1msg", "ros2msg")
        return not is_defined or livox.is_livox_layout(topic.definition)
    return ros2_name(topic.type) == kind


def is_livox(topic: Topic) -> bool:
    return ros2_name(topic.type) in livox.TYPES


def ros2_name(kind: str) -> str:
    return kind if "/msg/" in kind else kind.replace("/", "/msg/")


def retyped(topic: Topic, name: str, kind: str) -> Topic:
    """A topic like this one, QoS included, under `name` and for messages of `kind`."""
    version = 1 if topic.encoding == "ros1" else 2
    definition, md5 = _store_for(topic.encoding, kind).generate_msgdef(kind, ros_version=version)
    new = dict.fromkeys(HASHES, type_hash(kind)) | {"md5sum": md5}
    if ("topic", topic.name) in topic.properties:  # ROS 1 has the name before any remapping here
        new["topic"] = name
    return topic._replace(
        name=name,
        type=kind if "/msg/" in topic.type else kind.replace("/msg/", "/"),
        definition_encoding=f"ros{version}msg",
        definition=definition.encode(),
        properties=tuple((key, old and new.get(key, old)) for key, old in topic.properties),
    )


def type_hash(kind: str) -> str:
    return _store_for("cdr", ros2_name(kind)).hash_rihs01(ros2_name(kind))


@cache
def typestore(encoding: str) -> Typestore:
    store = get_typestore(_STORES[encoding])
    store.register(get_types_from_msg(COMPRESSED_FIELDS, COMPRESSED))
    for kind in (CLOUD, COMPRESSED):
        store.get_msgdef(kind)  # generates its code now, before threads share the store
    return store


@cache
def _store_for(encoding: str, kind: str) -> Typestore:
    if kind not in livox.TYPES:
        return typestore(encoding)
    store, point = get_typestore(_STORES[encoding]), kind.replace("CustomMsg", "CustomPoint")
    store.register(get_types_from_msg(livox.POINT_FIELDS, point))
    store.register(get_types_from_msg(livox.MESSAGE_FIELDS, kind))
    return store

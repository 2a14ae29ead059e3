"""Which topic a bag's clouds go to when they are compressed or restored."""

from collections.abc import Collection
from contextlib import suppress

from serlic_ros.errors import CloudError, ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.message_types import CLOUD, COMPRESSED, holds, retyped, ros2_name
from serlic_ros.io.bags.messages import parse_cloud
from serlic_ros.io.bags.records import Message, Topic
from serlic_ros.io.bags.source_types import as_source, with_source_type

SUFFIX, DECODED = "/serlic", "/decoded"  # as the nodes name their topics


class NoCloudsError(ReadError):
    """The input is sound, but holds none of the clouds asked for."""


def is_chosen(topic: Topic, chosen: Collection[str]) -> bool:
    """A compressed topic also goes by its source's name. The leading slash is optional."""
    names = {
        topic.name,
        topic.name.removesuffix(SUFFIX) if holds(topic, COMPRESSED) else topic.name,
    }
    return not chosen or any(a.lstrip("/") == b.lstrip("/") for a in chosen for b in names)


def choose(
    bag: Bag, topics: Collection[Topic], kinds: Collection[str], chosen: Collection[str]
) -> list[Topic]:
    """Those of `topics` that hold one of `kinds` and are chosen; an error if there is none."""
    candidates = [topic for topic in topics if any(holds(topic, kind) for kind in kinds)]
    if not candidates:
        wanted = " or ".join(kind.rpartition("/")[2] for kind in kinds)
        types = ", ".join(sorted({topic.type for topic in topics})) or "none"
        raise NoCloudsError(
            f"{bag.path}: the bag holds no clouds to work on: no {wanted} topic; its types: {types}"
        )
    found = [topic for topic in candidates if is_chosen(topic, chosen)]
    if not found:
        names = ", ".join(sorted({topic.name for topic in candidates}))
        raise NoCloudsError(
            f"{bag.path}: no clouds on {', '.join(chosen)}; the bag has them on {names}"
        )
    return found


def compressed_topic(topic: Topic) -> Topic:
    return with_source_type(retyped(topic, topic.name + SUFFIX, COMPRESSED), topic)


def restored_topic(topic: Topic, kind: str, bag: Bag, taken: Collection[str]) -> Topic:
    """`/points/serlic` becomes `/points`, or `/points/decoded` if the bag has clouds there too."""
    name = topic.name.removesuffix(SUFFIX) or topic.name
    twin = _leftovers(bag, name) if name in taken and name != topic.name else None
    if twin and ros2_name(twin.type) == kind:
        # ROS 1 has a connection for each publisher, and each keeps its own properties.
        properties = as_source(topic, name, kind).properties
        return twin._replace(properties=properties) if topic.encoding == "ros1" else twin
    while name in taken:
        name += DECODED
    return as_source(topic, name, kind)


def source_name(topic: Topic, bag: Bag, topics: Collection[Topic]) -> str:
    """A compressed topic goes by its source's name, unless the bag has other messages there."""
    name = topic.name.removesuffix(SUFFIX)
    if not holds(topic, COMPRESSED) or name in ("", topic.name):
        return topic.name
    is_taken = any(other.name == name for other in topics) and not _leftovers(bag, name)
    return topic.name if is_taken else name


def _leftovers(bag: Bag, name: str) -> Topic | None:
    """The topic `name`, if it holds nothing but the malformed clouds that compressing left."""
    twin = None
    for record in bag.records():
        if isinstance(record, Topic) and record.name == name:
            if not holds(record, CLOUD):
                return None
            twin = twin or record
        elif isinstance(record, Message) and record.topic.name == name:
            with suppress(CloudError):
                parse_cloud(record.data, record.topic.encoding, record.topic.type)
                return None
    return twin

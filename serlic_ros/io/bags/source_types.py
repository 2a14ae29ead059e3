"""A compressed topic remembers its source's type, so that it is restored as it was defined."""

import json
from contextlib import suppress

from serlic_ros.io.bags.message_types import CLOUD, HASHES, retyped, ros2_name
from serlic_ros.io.bags.records import SOURCE_TYPE, Topic


def with_source_type(compressed: Topic, source: Topic) -> Topic:
    """The property is left out where it would only say what is standard."""
    text = _type_text(source)
    is_standard = text == _type_text(retyped(source, source.name, CLOUD))
    note = () if is_standard else ((SOURCE_TYPE, text),)
    return compressed._replace(properties=without_source_type(compressed).properties + note)


def without_source_type(topic: Topic) -> Topic:
    return topic._replace(properties=tuple(p for p in topic.properties if p[0] != SOURCE_TYPE))


def as_source(compressed: Topic, name: str, kind: str) -> Topic:
    """A topic for its restored messages, which are of `kind`."""
    topic = retyped(without_source_type(compressed), name, kind)
    noted = noted_source(compressed)
    if not noted or (ros2_name(noted.type), noted.encoding) != (kind, topic.encoding):
        return topic
    hashes = {key: value for key, value in noted.properties if key in HASHES}
    properties = tuple((key, hashes.get(key, value)) for key, value in topic.properties)
    return noted._replace(name=name, properties=properties)


def _type_text(topic: Topic) -> str:
    definition = topic.definition.decode(errors="surrogateescape")
    hashes = {key: value for key, value in topic.properties if key in HASHES}
    parts = topic.type, topic.encoding, topic.definition_encoding, definition, hashes
    return json.dumps(parts, sort_keys=True)


def noted_source(compressed: Topic) -> Topic | None:
    """The source's type, definition and hashes, if the property is there and sound."""
    with suppress(AttributeError, LookupError, RecursionError, TypeError, ValueError):
        *names, text, hashes = json.loads(dict(compressed.properties)[SOURCE_TYPE])
        kind, encoding, definition_encoding = names
        "".join([*names, *hashes.values()]).encode()  # raises unless all are sound text
        definition = text.encode(errors="surrogateescape")
        return Topic("", kind, encoding, definition_encoding, definition, tuple(hashes.items()))
    return None

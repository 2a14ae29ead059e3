"""PointCloud2 messages from MCAP files, in the ROS 2 or the ROS 1 encoding."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from rosbags.typesys import Stores, get_typestore

from serlic_ros.cloud import Cloud, as_cloud
from serlic_ros.errors import ReadError

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
CLOUD_SCHEMAS = (CLOUD_TYPE, "sensor_msgs/PointCloud2")

_typestore = cache(get_typestore)


class NoCloudsError(ReadError):
    """A bag is sound, but holds none of the clouds asked for."""


def read_mcap(path: Path, topic: str | None) -> Iterator[Cloud]:
    """Yield the clouds on `topic`, or on every topic, in the order they were written."""
    topics, count = set(), 0
    with path.open("rb") as stream:
        try:
            for channel, message in _cloud_messages(StreamReader(stream, validate_crcs=True)):
                topics.add(channel.topic)
                if topic is None or topic.lstrip("/") == channel.topic.lstrip("/"):
                    yield _deserialize(message.data, channel.message_encoding)
                    count += 1
        # Damage surfaces as the errors of mcap, rosbags, struct, zstandard or lz4.
        except Exception as error:
            cause = str(error) or type(error).__name__
            raise ReadError(
                f"{path}: damaged, cut short or not MCAP, after {count} clouds: {cause}"
            ) from error
    if not topics:
        raise NoCloudsError(f"{path}: the bag holds no PointCloud2 messages")
    if not count:
        raise NoCloudsError(
            f"{path}: no clouds on {topic}; the bag has them on {', '.join(sorted(topics))}"
        )


def _cloud_messages(reader: StreamReader) -> Iterator[tuple[Channel, Message]]:
    """Walk the records and not the index, which is optional and written last."""
    schemas: set[int] = set()
    channels: dict[int, Channel] = {}
    for record in reader.records:
        if isinstance(record, Schema) and record.name in CLOUD_SCHEMAS:
            schemas.add(record.id)
        elif isinstance(record, Channel) and record.schema_id in schemas:
            channels[record.id] = record
        elif isinstance(record, Message) and record.channel_id in channels:
            yield channels[record.channel_id], record


def _deserialize(data: bytes, encoding: str) -> Cloud:
    if encoding == "cdr":
        return as_cloud(_typestore(Stores.ROS2_JAZZY).deserialize_cdr(data, CLOUD_TYPE))
    if encoding == "ros1":
        return as_cloud(_typestore(Stores.ROS1_NOETIC).deserialize_ros1(data, CLOUD_TYPE))
    raise ReadError(f"the message encoding is {encoding!r}; expected 'cdr' or 'ros1'")

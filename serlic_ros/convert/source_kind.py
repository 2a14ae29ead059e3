"""Which type of message a compressed topic was made from."""

from contextlib import suppress

from serlic_ros.codec.frame.container import unseal
from serlic_ros.errors import FrameError
from serlic_ros.io.bags import livox
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.message_types import CLOUD, ros2_name
from serlic_ros.io.bags.messages import parse_compressed
from serlic_ros.io.bags.records import Topic
from serlic_ros.io.bags.source_types import noted_source


def source_kind(compressed: Topic, bag: Bag) -> str:
    """Not every format has room for the property, and then the topic's first sound frame tells."""
    kind = CLOUD
    if noted := noted_source(compressed):
        kind = ros2_name(noted.type)
    else:
        for message in (m for m in bag.messages() if m.topic == compressed):
            with suppress(FrameError):
                frame = parse_compressed(message.data, compressed.encoding).data
                kind = (unseal(frame)[0].source_message or (CLOUD,))[0]
                break
    return kind if kind in livox.TYPES else CLOUD

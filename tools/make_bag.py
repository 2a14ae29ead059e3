"""Write an MCAP bag of simulated scans: make_bag.py OUT FRAMES [POINT_STEP]."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from mcap.writer import CompressionType, Writer

from serlic_ros.cloud import Cloud, Header, Time
from serlic_ros.io.bags.message_types import CLOUD, retyped
from serlic_ros.io.bags.messages import serialize_cloud
from serlic_ros.io.bags.records import Topic
from serlic_ros.simulate import scan

DISTINCT_SCANS = 8  # simulating one takes longer than coding it
PERIOD = 100_000_000  # nanoseconds


def simulated(frames: int, point_step: int | None = None) -> Iterator[Cloud]:
    """Scans of 64 x 2048 points, in a loop. A larger `point_step` pads the points."""
    scans = []
    for frame in range(min(frames, DISTINCT_SCANS)):
        points = scan(frame=frame, columns=2048, organised=True).points.reshape(64, -1)
        names, step = list(points.dtype.names), point_step or points.itemsize
        layout = {"names": names, "formats": [points.dtype[name] for name in names]}
        padded = np.zeros(points.shape, np.dtype(layout | {"itemsize": step}))
        padded[names] = points
        scans.append(Cloud.from_points(padded))
    for frame in range(frames):
        header = Header(Time(*divmod(frame * PERIOD, 10**9)), "lidar")
        yield replace(scans[frame % len(scans)], header=header)


def write_bag(path: Path, clouds: Iterable[Cloud]) -> None:
    topic = retyped(Topic("", CLOUD, "cdr"), "/points", CLOUD)
    with path.open("wb") as stream:
        writer = Writer(stream, compression=CompressionType.NONE)
        writer.start("ros2")
        schema = writer.register_schema(topic.type, topic.definition_encoding, topic.definition)
        channel = writer.register_channel(topic.name, topic.encoding, schema)
        for frame, cloud in enumerate(clouds):
            time = frame * PERIOD
            writer.add_message(channel, time, serialize_cloud(cloud, topic.encoding), time)
        writer.finish()


if __name__ == "__main__":
    write_bag(Path(sys.argv[1]), simulated(*map(int, sys.argv[2:])))

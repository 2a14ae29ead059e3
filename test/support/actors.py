"""The programs around the nodes in a network of the tests' own. None has a profile of ours.

Each prints a line of JSON for every message, in which `stamp` is the time of its sending.
"""

import argparse
import json
import os
import time
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2
from xxhash import xxh3_64_hexdigest

from serlic_ros import decode, encode, read
from serlic_ros.cloud import Cloud, Header
from serlic_ros.msg import CompressedCloud, Latent
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.preview import describe_preview, is_preview
from serlic_ros.simulate import scan

MOST_CLOUDS, PERIOD, TURN = 12, 0.1, 2.4
QOS = {"reliable": 10, "best_effort": qos_profile_sensor_data}


def say(message, **more):
    stamp = message.header.stamp
    print(json.dumps({"stamp": stamp.sec + 1e-9 * stamp.nanosec, **more}), flush=True)


def turned(cloud, angle):
    data = bytearray(cloud.data)
    points = np.frombuffer(data, cloud.dtype)
    xy = (points["x"] + 1j * points["y"]) * np.exp(1j * angle)
    points["x"], points["y"] = xy.real, xy.imag
    return replace(cloud, header=Header(), data=bytes(data))


def driver(node, options):
    """Each pass through the clouds is turned, or a loop would look like a sensor at rest."""
    source = read(options.input) if options.input else (scan(frame=n) for n in range(4))
    first = list(islice(source, MOST_CLOUDS))
    passes = range(max(MOST_CLOUDS // len(first), 2))
    clouds = [turned(cloud, TURN * number) for number in passes for cloud in first]
    if options.bytes:
        clouds = [Cloud.from_points(c.points[: options.bytes // c.point_step]) for c in clouds]
    messages = [(to_message(cloud), decode(encode(cloud, model="none")).data) for cloud in clouds]
    publisher = node.create_publisher(PointCloud2, "points", QOS[options.reliability])
    if options.urgent:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    due = time.monotonic()
    for message, expected in cycle(messages):
        message.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(message)
        say(message, digest=xxh3_64_hexdigest(expected))
        due = max(due + PERIOD, time.monotonic())
        time.sleep(max(due - time.monotonic(), 0))


def listener(node, options):
    """Unless told otherwise, it subscribes as rosbag2 and RViz do: reliably."""

    def hear(message):
        data = message.values if kind is Latent else message.data
        at, is_thin = time.time(), kind is CompressedCloud and is_preview(data)
        voxel = describe_preview(data).voxel if is_thin else None
        sequence = getattr(message, "sequence", None)
        say(message, at=at, digest=xxh3_64_hexdigest(data), voxel=voxel, sequence=sequence)

    last = options.topic.rpartition("/")[2]
    kind = CompressedCloud if "serlic" in last else Latent if last == "latent" else PointCloud2
    node.create_subscription(kind, options.topic, hear, QOS[options.reliability])
    rclpy.spin(node)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    roles = parser.add_subparsers()
    add = (role := roles.add_parser("driver")).add_argument
    role.set_defaults(act=driver)
    add("reliability", choices=QOS)
    add("--input")
    add("--urgent", action="store_true", help="publish at real-time priority")
    add("--bytes", type=int, help="cut each cloud to this size")
    add = (role := roles.add_parser("listener")).add_argument
    role.set_defaults(act=listener)
    add("topic")
    add("reliability", choices=QOS, nargs="?", default="reliable")
    options = parser.parse_args()
    rclpy.init(args=[])
    options.act(rclpy.create_node(options.act.__name__), options)

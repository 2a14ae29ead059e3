"""The programs around the nodes in a network of the tests' own. None has a profile of ours.

Each prints a line of JSON for every message, in which `stamp` is the time of its sending.
"""

import json
import sys
import time
from dataclasses import replace
from itertools import cycle, islice

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2
from xxhash import xxh3_64_hexdigest

from serlic_ros import decode, encode, read
from serlic_ros.cloud import Header
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.messages import to_message
from serlic_ros.simulate import scan

CLOUDS, PERIOD = 5, 0.1


def say(message, **more):
    stamp = message.header.stamp
    print(json.dumps({"stamp": stamp.sec + 1e-9 * stamp.nanosec, **more}), flush=True)


def driver(node, reliability, source=None):
    clouds = islice(read(source), CLOUDS) if source else (scan(frame=n) for n in range(CLOUDS))
    messages = [
        (to_message(replace(cloud, header=Header())), decode(encode(cloud, model="none")).data)
        for cloud in clouds
    ]
    qos = qos_profile_sensor_data if reliability == "best_effort" else 10
    publisher = node.create_publisher(PointCloud2, "points", qos)
    due = time.monotonic()
    for message, expected in cycle(messages):
        message.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(message)
        say(message, digest=xxh3_64_hexdigest(expected))
        due = max(due + PERIOD, time.monotonic())
        time.sleep(max(due - time.monotonic(), 0))


def listener(node, topic):
    """Subscribes as rosbag2 and RViz do by default: reliably."""

    def hear(message):
        say(message, at=time.time(), digest=xxh3_64_hexdigest(message.data), size=len(message.data))

    kind = CompressedCloud if "serlic" in topic else PointCloud2
    node.create_subscription(kind, topic, hear, 10)
    rclpy.spin(node)


if __name__ == "__main__":
    rclpy.init()
    role, *arguments = sys.argv[1:]
    {"driver": driver, "listener": listener}[role](rclpy.create_node(role), *arguments)

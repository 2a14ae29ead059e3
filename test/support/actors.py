"""The programs around the nodes in a network of the tests' own. None has a profile of ours.

Each prints a line of JSON for every message, in which `stamp` is the time of its sending.
"""

import argparse
import json
import time
from dataclasses import replace
from itertools import cycle, islice

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2
from xxhash import xxh3_64_hexdigest

from serlic_ros import decode, encode, read
from serlic_ros.cloud import Cloud, Header
from serlic_ros.msg import CompressedCloud, Latent
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.simulate import scan

CLOUDS, PERIOD = 5, 0.1
QOS = {"reliable": 10, "best_effort": qos_profile_sensor_data}


def say(message, **more):
    stamp = message.header.stamp
    print(json.dumps({"stamp": stamp.sec + 1e-9 * stamp.nanosec, **more}), flush=True)


def driver(node, options):
    source = read(options.input) if options.input else (scan(frame=n) for n in range(CLOUDS))
    clouds = [replace(cloud, header=Header()) for cloud in islice(source, CLOUDS)]
    if options.bytes:
        clouds = [Cloud.from_points(c.points[: options.bytes // c.point_step]) for c in clouds]
    messages = [(to_message(cloud), decode(encode(cloud, model="none")).data) for cloud in clouds]
    publisher = node.create_publisher(PointCloud2, "points", QOS[options.reliability])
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
        say(message, at=time.time(), digest=xxh3_64_hexdigest(data), size=len(data))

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
    add("--bytes", type=int, help="cut each cloud to this size")
    add = (role := roles.add_parser("listener")).add_argument
    role.set_defaults(act=listener)
    add("topic")
    add("reliability", choices=QOS, nargs="?", default="reliable")
    options = parser.parse_args()
    rclpy.init(args=[])
    options.act(rclpy.create_node(options.act.__name__), options)

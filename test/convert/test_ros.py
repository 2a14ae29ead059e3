"""Converted bags against real rclpy and the nodes."""

import json
import os
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from rosbags.rosbag2 import Writer

# `make test` builds the package, so there a missing ROS is a failure and no reason to skip.
if not os.environ.get("SERLIC_REQUIRE_ROS"):
    pytest.importorskip("serlic_ros.msg", reason="needs ROS and a colcon build: see make test")

import rclpy
from ament_index_python.packages import get_package_share_directory
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2

from samples import CLOUD, CLOUDS, COMPRESSED, drive, serialize, stored, typestore, write_rosbag2
from serlic_ros.cloud import as_cloud
from serlic_ros.compare import broken_promises
from serlic_ros.convert import compress, decompress
from serlic_ros.io.bags.message_types import type_hash
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.demo.player import spin_until
from serlic_ros.nodes.demo.processes import NodeProcess, local_ros, node_command

WAIT_SECONDS = 90


@pytest.fixture
def relay():
    """Publishes bytes as a bag player does, and gives a node's answers as a recorder gets them."""

    def through(name, source, sink, messages):
        namespace, answers = f"/test_{uuid.uuid4().hex}", []
        node = rclpy.create_node("bag", namespace=namespace)
        stack.callback(node.destroy_node)
        stack.enter_context(NodeProcess(node_command(name, namespace)))
        node.create_subscription(*sink, answers.append, 10, raw=True)
        publisher = node.create_publisher(*source, 10)

        def answer_to(message):
            """Repeats it, since neither end can see when all links are matched."""
            header = deserialize_message(message, source[0]).header
            for _ in range(3 * WAIT_SECONDS):
                publisher.publish(message)
                if spin_until(node, lambda: answers, 0.3):
                    answer = answers.pop(0)
                    if deserialize_message(answer, sink[0]).header == header:
                        return answer
            pytest.fail(f"the {name} gave no answer")

        return [answer_to(message) for message in messages]

    with ExitStack() as stack:
        if not rclpy.ok():
            stack.enter_context(local_ros())
        yield through


def test_a_compressed_bag_plays_into_the_decoder(tmp_path, relay):
    compress(write_rosbag2(tmp_path / "bag", drive()), tmp_path / "small", precision=0)
    messages = [row[-1] for row in stored(tmp_path / "small") if row[1] == COMPRESSED]
    ends = (CompressedCloud, "points/serlic"), (PointCloud2, "points/decoded")
    answers = relay("decoder", *ends, messages)
    assert [as_cloud(deserialize_message(data, PointCloud2)) for data in answers] == CLOUDS


def test_a_recording_of_the_encoder_decompresses(tmp_path, relay):
    ends = (PointCloud2, "points"), (CompressedCloud, "points/serlic")
    answers = relay("encoder", *ends, [serialize(cloud)[1] for cloud in CLOUDS])
    with Writer(tmp_path / "live", version=9) as writer:
        connection = writer.add_connection("/points/serlic", COMPRESSED, typestore=typestore())
        for time, data in enumerate(answers):
            writer.write(connection, time, data)
    decompress(tmp_path / "live", tmp_path / "restored")
    for cloud, row in zip(CLOUDS, stored(tmp_path / "restored"), strict=True):
        assert row[:2] == ("/points", CLOUD)
        assert not broken_promises(cloud, deserialize_message(row[-1], PointCloud2), 0.001)


@pytest.mark.parametrize("kind", [CLOUD, COMPRESSED])
def test_the_type_hashes_are_those_of_rosidl(kind):
    package, _, name = kind.partition("/")
    path = Path(get_package_share_directory(package), f"{name}.json")
    if not path.exists():
        pytest.skip("this ROS distribution has no type hashes")
    assert type_hash(kind) == json.loads(path.read_text())["type_hashes"][0]["hash_string"]

"""Frames that come faster than they are decoded: a bag's all wait, and a live view's newest win."""

import signal
import time
from dataclasses import replace

import pytest
import rclpy
from sensor_msgs.msg import PointCloud2

from serlic_ros import encode
from serlic_ros.cloud import Header, Time
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.codec.backlog import Backlog
from serlic_ros.simulate import scan
from traffic import PROBE, compressed, diagnostics, without_probes

CLOUD = scan(lines=32, columns=256)
FRAMES = 40


@pytest.mark.parametrize(
    ("publisher_name", "is_stamped_now", "parameters", "keeps_all"),
    [
        ("rosbag2_player", False, {}, True),
        ("rosbag2_player", False, {"queue_mib": 0}, False),
        ("serlic_encoder_front", False, {}, False),
        ("bridge", True, {}, False),
    ],
    ids=["bag", "bag_as_live", "encoder", "fresh_stamps"],
)
def test_a_burst(rig, publisher_name, is_stamped_now, parameters, keeps_all):
    decoder = rig.start("decoder", queue_size=1, **parameters)
    source = rclpy.create_node(publisher_name, namespace=rig.namespace)
    publisher = source.create_publisher(CompressedCloud, "points/serlic", 100)
    decoded = rig.listen(PointCloud2, "points/decoded")
    rig.repeat(publisher, compressed(encode(PROBE)), until=lambda: decoded)
    statuses = diagnostics(rig, "points/decoded")
    frames = [encode(replace(CLOUD, header=Header(Time(n, 0), "lidar"))) for n in range(FRAMES)]

    decoder.signal(signal.SIGSTOP)  # so that they come at once, however fast the machine
    for frame in frames:
        message = compressed(frame)
        message.header.stamp.sec = (int(time.time()) + 1) * is_stamped_now
        publisher.publish(message)
    decoder.signal(signal.SIGCONT)
    rig.wait(lambda: decoded[-1].header.stamp.sec == FRAMES - 1)
    numbers = [cloud.header.stamp.sec for cloud in without_probes(decoded)]
    rig.wait(lambda: statuses[-1]["dropped"] + len(numbers) == FRAMES)
    source.destroy_node()
    assert numbers == sorted(numbers)
    assert (len(numbers) == FRAMES) == keeps_all


def test_the_allowance_bounds_the_queue_by_bytes():
    backlog = Backlog(2, len)
    assert [backlog.put([bytes([n]) * 10], allowance=50) for n in range(7)] == [0] * 5 + [1] * 2
    assert backlog.put([b"\x07" * 30], allowance=50) == 3
    assert backlog.put([b"\x08" * 99], allowance=50) == 2  # `size` messages may always wait
    backlog.close()
    assert [message[0] for message in backlog] == [7, 8]

"""`subscribe`: the decoder inside a node of the user's own."""

import re
import signal
import sys
import threading
import time

import pytest
import rclpy

from samples import ROOT
from serlic_ros import SerlicError, decode_stream, encode, preview_stream
from serlic_ros.cloud import as_cloud
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes import subscribe
from serlic_ros.simulate import scan
from traffic import PROBE, compressed, without_probes

CLOUDS = [scan(frame=frame, lines=16, columns=128) for frame in range(20)]


@pytest.fixture
def connect(rig):
    """Gives a publisher, the subscription, and the list that its callback fills."""
    subscriptions = []

    def connected(**parameters):
        received, thread = [], threading.current_thread()

        def callback(message):
            assert threading.current_thread() is thread
            received.append(message)

        subscriptions.append(subscribe(rig.node, "lidar/serlic", callback, **parameters))
        publisher = rig.node.create_publisher(CompressedCloud, "lidar/serlic", 100)
        rig.repeat(publisher, compressed(encode(PROBE)), until=lambda: received)
        return publisher, subscriptions[-1], received

    yield connected
    for subscription in subscriptions:
        subscription.close()


def test_frames_and_previews_come_in_order_past_a_damaged_one(rig, connect):
    previews = list(preview_stream(CLOUDS[2:5], voxel=0.2))
    publisher, subscription, received = connect()
    for frame in (encode(CLOUDS[0], 0), b"damaged", encode(CLOUDS[1], 0), *previews):
        publisher.publish(compressed(frame))
    rig.wait(lambda: len(without_probes(received)) == 5)
    assert list(map(as_cloud, without_probes(received))) == [*CLOUDS[:2], *decode_stream(previews)]
    assert subscription.counts["failed"] == 1


@pytest.mark.parametrize("is_live", [False, True])
def test_a_callback_that_is_late(rig, connect, is_live):
    publisher, subscription, received = connect(queue_size=2)
    before = subscription.counts["received"]
    for cloud in CLOUDS:
        message = compressed(encode(cloud, 0))
        message.header.stamp.sec = int(time.time()) * is_live
        publisher.publish(message)
    deadline = time.monotonic() + 30
    while subscription.counts["received"] < before + len(CLOUDS) and time.monotonic() < deadline:
        time.sleep(0.01)  # the node does not spin
    rig.wait(lambda: as_cloud(received[-1]) == CLOUDS[-1])
    clouds = list(map(as_cloud, without_probes(received)))
    assert (clouds == CLOUDS) != is_live
    assert bool(subscription.counts["dropped"]) == is_live


def test_it_ends_with_its_node(rig):
    node = rclpy.create_node("short_lived", namespace=rig.namespace)
    subscribe(node, "lidar/serlic", print)
    topic = f"{rig.namespace}/lidar/serlic"
    rig.wait(lambda: rig.node.count_subscribers(topic))
    node.destroy_node()
    rig.wait(lambda: not rig.node.count_subscribers(topic))


@pytest.mark.parametrize("parameters", [{"queue": 1}, {"queue_size": 0}, {"model": "missing"}])
def test_a_bad_parameter(rig, parameters):
    with pytest.raises(SerlicError, match=r"queue|missing"):
        subscribe(rig.node, "lidar/serlic", print, **parameters)


def test_the_documented_example_takes_a_travelling_model_and_stops_cleanly(rig, model, tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/robot.md").read_text(), re.DOTALL)
    remap = ["--ros-args", "-r", f"/points/serlic:={rig.namespace}/lidar/serlic"]
    store = f"SERLIC_MODEL_DIR={tmp_path}/empty"
    program = rig.run(["env", store, sys.executable, "-u", "-c", example, *remap])
    publisher = rig.node.create_publisher(CompressedCloud, "lidar/serlic", 100)
    message = compressed(encode(CLOUDS[0], model=model), model.read_bytes())
    rig.repeat(publisher, message, until=lambda: f"{CLOUDS[0].width} points" in rig.log())
    for _ in range(50):
        publisher.publish(message)
    assert program.stop(signal.SIGINT) == 0
    assert "Traceback" not in rig.log()

"""Each cloud is recorded or counted, whatever the driver, the clock or the codec does."""

import signal

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

from serlic_ros import decode, encode
from serlic_ros.cloud import as_cloud
from serlic_ros.msg import CompressedCloud, Latent
from serlic_ros.nodes.common.losses import LossCounter
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.simulate import scan
from traffic import (
    PROBE,
    SMALL,
    altered_encoder,
    compressed,
    connected,
    diagnostics,
    without_probes,
)

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def stall(rig, encoder, publisher, recorded, cloud, count):
    """The frames of `count` clouds, stamped from 1, sent while the encoder stood still."""
    message = to_message(cloud)
    encoder.signal(signal.SIGSTOP)
    for message.header.stamp.sec in range(1, count + 1):
        publisher.publish(message)
    encoder.signal(signal.SIGCONT)
    rig.wait(lambda: recorded[-1].header.stamp.sec == count)
    return without_probes(recorded)


def test_a_burst_is_kept_as_far_as_queue_size_allows(rig):
    encoder = rig.start("encoder", queue_size=1000)
    publisher, recorded = connected(rig, CompressedCloud, "points/serlic", qos=100)
    frames = stall(rig, encoder, publisher, recorded, SMALL, 50)
    assert [frame.header.stamp.sec for frame in frames] == [*range(1, 51)]


def test_what_the_driver_could_not_keep_is_counted_and_shows_as_a_gap(rig):
    encoder = rig.start("encoder", queue_size=1000, model="none")
    statuses = diagnostics(rig, "points/serlic")
    publisher, recorded = connected(rig, CompressedCloud, "points/serlic", qos=2)
    frames = stall(rig, encoder, publisher, recorded, scan(), 80)  # more than any buffer holds
    assert len(frames) < 80
    assert len({frame.sequence - frame.header.stamp.sec for frame in frames}) == 1
    rig.wait(lambda: statuses[-1]["lost"] == 80 - len(frames))
    assert DiagnosticStatus.WARN in [status["level"] for status in statuses if status["lost"]]
    assert "did not arrive" in rig.log()


@pytest.mark.parametrize("says_whose", [True, False])
def test_a_restarted_publisher_is_no_loss(says_whose):
    counter = LossCounter()
    for gid, numbers in ((b"a", (7, 8, 11)), (b"b", (30, 32))):
        counter.follow([gid])
        for number in numbers:
            sender = {"data": gid} if says_whose else None
            assert counter.is_new({"publication_sequence_number": number, "publisher_gid": sender})
    assert counter.lost == 3


@pytest.mark.parametrize(
    ("names", "kind", "topic"),
    [
        (("encoder", "decoder"), PointCloud2, "points/decoded"),
        (("latent_encoder", "latent_decoder"), OccupancyGrid, "points/occupancy"),
    ],
)
def test_sim_time_without_a_clock_stops_nothing(rig, names, kind, topic):
    for name in names:
        rig.start(name, use_sim_time=True)
    rig.wait(lambda: rig.log().count("ready:") == 2)
    publisher, received = connected(rig, kind, topic, qos_profile_sensor_data)
    for count in range(1, 6):
        publisher.publish(to_message(SMALL))
        rig.wait(lambda count=count: len(without_probes(received)) == count)
    if kind is PointCloud2:
        assert diagnostics(rig, topic)


def test_a_latched_map_from_before_the_start_reaches_late_subscribers_at_both_ends(rig):
    rig.node.create_publisher(PointCloud2, "points", LATCHED).publish(to_message(SMALL))
    for name in ("encoder", "decoder", "latent_encoder"):
        rig.start(name)
    statuses = diagnostics(rig, "points/serlic")
    rig.wait(lambda: statuses[-1]["published"] and rig.log().count("ready:") == 3)
    heard = {"serlic": CompressedCloud, "decoded": PointCloud2, "latent": Latent}
    heard = {name: rig.listen(kind, f"points/{name}", LATCHED) for name, kind in heard.items()}
    rig.wait(lambda: all(heard.values()))
    assert [as_cloud(cloud) for cloud in heard["decoded"]] == [decode(encode(SMALL))]
    assert [frame.sequence for frame in heard["serlic"]] == [1]


def test_a_latched_map_reaches_a_recorder_and_a_viewer_that_were_there_first(rig):
    rig.start("encoder")
    rig.start("decoder")
    recorded = rig.listen(CompressedCloud, "points/serlic")
    viewed = rig.listen(PointCloud2, "points/decoded")
    rig.wait(lambda: rig.node.count_subscribers(f"{rig.namespace}/points/serlic") == 2)
    rig.node.create_publisher(PointCloud2, "points", LATCHED).publish(to_message(SMALL))
    rig.wait(lambda: recorded and viewed)
    assert as_cloud(viewed[0]) == decode(bytes(recorded[0].data))


def test_a_latched_subscriber_of_the_decoder_hears_a_live_stream(rig):
    rig.start("decoder")
    viewed = rig.listen(PointCloud2, "points/decoded", LATCHED)
    publisher = rig.node.create_publisher(CompressedCloud, "points/serlic", 10)
    rig.repeat(publisher, compressed(encode(PROBE, 0)), until=lambda: viewed)
    assert as_cloud(viewed[0]) == PROBE


# From the first cloud for which `when` holds, each frame is that of the cloud turned round.
MISCODE = """
import dataclasses
from serlic_ros.cloud import as_cloud
build = node.Encoder.build_contexts
def miscode(encoder, source, *hints):
    cloud = as_cloud(source)
    wrong = dataclasses.replace(cloud, data=cloud.point_bytes()[::-1].tobytes())
    return build(encoder, wrong if {when} else cloud, *hints)
node.Encoder.build_contexts = miscode
"""


def test_an_encoder_that_fails_its_self_test_refuses_to_run(rig):
    encoder = rig.run(altered_encoder(MISCODE.format(when=True), rig.namespace))
    rig.wait(lambda: encoder.status is not None)
    assert encoder.status == 1
    assert "fails its self-test" in rig.log()
    assert "ready:" not in rig.log()


def test_after_a_wrong_frame_the_encoder_reports_an_error_and_stores_plain_frames(rig):
    rig.run(altered_encoder(MISCODE.format(when="cloud.header.stamp.sec == 7"), rig.namespace))
    statuses = diagnostics(rig, "points/serlic")
    publisher, recorded = connected(rig, CompressedCloud, "points/serlic")
    message = to_message(SMALL)
    message.header.stamp.sec = 7
    rig.repeat(publisher, message, until=lambda: "did not decode to its cloud" in rig.log())
    message.header.stamp.nanosec = 1
    publisher.publish(message)
    rig.wait(lambda: recorded[-1].header == message.header)
    exact = [frame for frame in recorded if decode(bytes(frame.data)).data == SMALL.data]
    first = recorded.index(exact[0])
    assert recorded[first:] == exact
    assert recorded[first - 1].sequence == exact[0].sequence  # the wrong frame's cloud, again
    statuses.clear()
    rig.wait(lambda: len(statuses) > 1)
    assert statuses[-1]["level"] == DiagnosticStatus.ERROR

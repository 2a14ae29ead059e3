"""The limited topic on one host. test_links.py takes it over a link."""

from dataclasses import replace
from itertools import pairwise

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2

from serlic_ros import decode_stream, encode
from serlic_ros.cloud import as_cloud
from serlic_ros.msg import CompressedCloud, FrameAck
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.nodes.demo.player import spin_until
from serlic_ros.nodes.link.acks import ACK_QOS
from serlic_ros.preview import PreviewEncoder, describe_preview, is_preview
from serlic_ros.simulate import scan
from traffic import SMALL, altered_encoder, compressed, connected, diagnostics, parameter_setter

LIMITED = "points/serlic_limited"
CLOUD = scan(lines=32, columns=256)  # about 1 Mbit/s at 10 Hz


def play(rig, publisher, until):
    """At 10 Hz, each with a stamp of its own."""
    message = to_message(CLOUD)

    def step():
        message.header.stamp = rig.node.get_clock().now().to_msg()
        publisher.publish(message)
        spin_until(rig.node, lambda: False, 0.1)
        return until()

    rig.wait(step)


def stamp(message):
    return message.header.stamp.sec, message.header.stamp.nanosec


def test_full_frames_while_they_fit_a_ceiling_that_changes_and_previews_otherwise(rig):
    encoder = rig.start("encoder")
    publisher, recorded = connected(rig, CompressedCloud, "points/serlic")
    change = parameter_setter(rig)
    assert not rig.node.count_publishers(f"{rig.namespace}/{LIMITED}")
    assert "max_mbps is -1" in change("max_mbps", -1).reason
    assert change("max_mbps", 50).successful
    limited = rig.listen(CompressedCloud, LIMITED)

    def last_are(previews):
        return [is_preview(frame.data) for frame in limited[-5:]] == [previews] * 5

    play(rig, publisher, until=lambda: last_are(previews=False))
    change("max_mbps", 0.2)
    play(rig, publisher, until=lambda: last_are(previews=True))
    assert sum(len(frame.data) for frame in limited[-5:]) < 0.2e6 / 8
    change("max_mbps", 50.0)
    play(rig, publisher, until=lambda: last_are(previews=False))
    assert encoder.stop() == 0

    rig.wait(lambda: stamp(recorded[-1]) >= stamp(limited[-1]))
    full = {stamp(frame): frame.data for frame in recorded}
    assert not any(map(is_preview, full.values()))
    assert all(is_preview(frame.data) or frame.data == full[stamp(frame)] for frame in limited)
    assert all(b.sequence == a.sequence + 1 and stamp(b) > stamp(a) for a, b in pairwise(limited))
    assert len([*decode_stream(bytes(frame.data) for frame in limited)]) == len(limited)


def test_a_decoder_whose_acknowledgements_are_not_discovered_yet_is_not_flooded(rig):
    rig.start("encoder", max_mbps=50)
    publisher, _ = connected(rig, CompressedCloud, "points/serlic")
    decoder, limited = rclpy.create_node("serlic_decoder", namespace=rig.namespace), []
    decoder.create_subscription(CompressedCloud, LIMITED, limited.append, 100)

    def has_full_frame():
        spin_until(decoder, lambda: False, 0.01)
        return not all(is_preview(frame.data) for frame in limited)

    play(rig, publisher, until=has_full_frame)
    decoder.destroy_node()
    assert len(limited) > 1
    assert max(len(frame.data) for frame in limited[:-1][:5]) < 1500


def test_a_viewer_that_joins_or_loses_its_place_gets_a_key_frame(rig):
    rig.start("encoder", max_mbps=0.5)
    statuses = diagnostics(rig, LIMITED)
    acks = rig.node.create_publisher(FrameAck, f"{LIMITED}/_ack", ACK_QOS)
    limited = rig.listen(CompressedCloud, LIMITED)
    publisher = rig.node.create_publisher(PointCloud2, "points", 10)

    def step(skipped=0):
        """Whether the next frame is a key frame. With a stamp that stands still, few are."""
        count, last = len(limited), limited[-1].sequence if limited else 0
        acks.publish(FrameAck(viewer=1, sequence=last, skipped=skipped))
        spin_until(rig.node, lambda: False, 0.1)
        rig.repeat(publisher, to_message(CLOUD), until=lambda: len(limited) > count)
        return any(describe_preview(frame.data).is_key for frame in limited[count:])

    rig.wait(lambda: acks.get_subscription_count() and statuses)
    assert step()
    rig.wait(lambda: not step())
    lost = limited[-1].sequence
    assert step(skipped=lost) or step(skipped=lost)
    assert not step(skipped=lost)  # the same complaint, still on its way
    rig.listen(CompressedCloud, LIMITED)
    assert step() or step()


def test_the_decoder_skips_a_preview_without_its_reference_and_says_so(rig):
    rig.start("decoder")
    statuses = diagnostics(rig, "points/decoded")
    viewed = rig.listen(PointCloud2, "points/decoded")
    acks = rig.listen(FrameAck, "points/serlic/_ack", ACK_QOS)
    publisher = rig.node.create_publisher(CompressedCloud, "points/serlic", 10)
    rig.repeat(publisher, compressed(encode(SMALL)), until=lambda: viewed)
    encoder = PreviewEncoder(voxel=0.2)
    frames = [encoder(scan(frame=n, lines=16, columns=128), key=n == 4) for n in range(1, 6)]
    for sequence, frame in enumerate(frames, 1):
        if sequence != 2:
            publisher.publish(compressed(frame, sequence=sequence))
    expected = [*decode_stream([frames[0], *frames[3:]])]
    rig.wait(lambda: [as_cloud(cloud) for cloud in viewed[-3:]] == expected)
    rig.wait(lambda: acks and (acks[-1].sequence, acks[-1].skipped) == (5, 3))
    rig.wait(lambda: statuses[-1]["skipped"] == 1)


def test_the_preview_gives_way_to_a_recording_that_is_behind(rig):
    slow = (
        "import time; write = node.Encoder.write_frame\n"
        "node.Encoder.write_frame = lambda *draft: time.sleep(0.3) or write(*draft)"
    )
    rig.run([*altered_encoder(slow, rig.namespace), "-p", "max_mbps:=0.3", "-p", "queue_size:=99"])
    statuses = diagnostics(rig, LIMITED)
    limited = rig.listen(CompressedCloud, LIMITED)
    publisher, recorded = connected(rig, CompressedCloud, "points/serlic")
    play(rig, publisher, until=lambda: statuses[-1]["left_out"] > 5)
    rig.wait(lambda: recorded[-1].sequence >= statuses[-1]["received"])
    assert len(recorded) == recorded[-1].sequence - recorded[0].sequence + 1
    assert len(limited) < len(recorded)
    assert "too little CPU" in rig.log()


def test_the_last_latched_map_reaches_a_late_viewer_even_if_it_was_left_out(rig):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = rig.node.create_publisher(PointCloud2, "points", latched)
    publisher.publish(to_message(scan()))
    rig.start("encoder", max_mbps=0.05)
    statuses = diagnostics(rig, LIMITED)
    rig.wait(lambda: statuses[-1]["previews"])
    publisher.publish(last := to_message(scan(frame=1)))
    rig.start("decoder", remap={"points/serlic": LIMITED})
    viewed = rig.listen(PointCloud2, "points/decoded", latched)
    rig.wait(lambda: viewed and viewed[-1].header == last.header)
    assert statuses[-1]["left_out"]
    assert viewed[-1].width > 1000


def test_a_cloud_without_coordinates_is_sent_in_full(rig):
    rig.start("encoder", max_mbps=1)
    rig.start("decoder", remap={"points/serlic": LIMITED})
    viewed = rig.listen(PointCloud2, "points/decoded")
    cloud = replace(CLOUD, fields=CLOUD.fields[3:])
    publisher = rig.node.create_publisher(PointCloud2, "points", 10)
    rig.repeat(publisher, to_message(cloud), until=lambda: len(viewed) > 2)
    assert as_cloud(viewed[-1]) == cloud

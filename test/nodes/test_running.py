"""A node over a day's drive: overload, reports, changed settings, stops and restarts."""

import signal

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import PointCloud2

from serlic_ros import decode, encode
from serlic_ros.codec import describe
from serlic_ros.compare import broken_promises
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.simulate import scan
from traffic import (
    PROBE,
    SMALL,
    altered_encoder,
    compressed,
    connected,
    diagnostics,
    parameter_setter,
    without_probes,
)

LARGE = scan()


def test_an_overloaded_encoder_spares_the_model_and_only_then_drops_old_clouds(rig):
    encoder = rig.start("encoder", queue_size=1)
    statuses = diagnostics(rig, "points/serlic")
    publisher, received = connected(rig, CompressedCloud, "points/serlic")
    message = to_message(LARGE)

    def flood():
        for _ in range(8):
            message.header.stamp.sec += 1
            publisher.publish(message)
        return "faster than they are coded" in rig.log() and "without the model" in rig.log()

    rig.wait(flood)
    rig.wait(lambda: received[-1].header.stamp.sec == message.header.stamp.sec)
    frames = without_probes(received)
    numbers = [frame.sequence for frame in frames]
    assert numbers == sorted(set(numbers))
    assert numbers[-1] - numbers[0] >= len(numbers)
    spared = next(frame for frame in frames if not describe(frame.data).model_hash)
    assert decode(spared.data).data == decode(encode(LARGE)).data
    rig.wait(lambda: statuses[-1]["received"] == numbers[-1] and statuses[-1]["dropped"])
    assert statuses[-1]["without_network"]
    assert DiagnosticStatus.WARN in [status["level"] for status in statuses if status["dropped"]]
    assert encoder.stop() == 0


def test_nodes_code_only_for_a_subscriber_and_report_what_they_do(rig):
    rig.start("encoder")
    encoding = diagnostics(rig, "points/serlic")
    assert encoding[-1]["message"] == "the input has no publisher"
    publisher = rig.node.create_publisher(PointCloud2, "points", 10)
    rig.repeat(publisher, to_message(SMALL), until=lambda: encoding[-1]["received"])
    assert encoding[-1]["message"] == "idle: no subscriber"
    assert not any(status["published"] or "context_ms" in status for status in encoding)

    rig.start("decoder")
    decoding = diagnostics(rig, "points/decoded")
    rig.wait(lambda: len(decoding) > 1)
    assert not rig.node.count_subscribers(f"{rig.namespace}/points/serlic")
    viewer = rig.node.create_subscription(PointCloud2, "points/decoded", lambda _: None, 10)
    for statuses, stages in (
        (encoding, ["context_ms", "network_ms", "coder_ms"]),
        (decoding, ["geometry_ms", "network_ms", "fields_ms"]),
    ):
        names = ["input_hz", "output_hz", "compressed_mbps", "latency_ms", *stages]
        rig.repeat(
            publisher,
            to_message(SMALL),
            until=lambda statuses=statuses, names=names: all(map(statuses[-1].get, names)),
        )
        assert statuses[-1]["ratio"] == pytest.approx(len(SMALL.data) / len(encode(SMALL)), 1e-3)
        assert statuses[-1]["level"] == DiagnosticStatus.OK
    assert encoding[-1]["checked"]
    rig.node.destroy_subscription(viewer)
    rig.wait(lambda: encoding[-1]["message"] == "idle: no subscriber")


def test_the_decoder_reports_gaps_but_not_a_restart(rig):
    decoder = rig.start("decoder")
    statuses = diagnostics(rig, "points/decoded")
    received = rig.listen(PointCloud2, "points/decoded")
    publisher = rig.node.create_publisher(CompressedCloud, "points/serlic", 10)
    rig.repeat(publisher, compressed(encode(PROBE)), until=lambda: received)
    for count, number in enumerate((40, 41, 45, 1, 3), 1):
        publisher.publish(compressed(encode(SMALL), sequence=number))
        rig.wait(lambda count=count: len(without_probes(received)) == count)
    rig.wait(lambda: statuses[-1]["lost"] == 4)
    assert decoder.stop() == 0
    assert "did not arrive" in rig.log()
    assert "lost 4" in rig.log()


def test_precision_changes_at_run_time_and_a_bad_value_is_refused(rig):
    rig.start("encoder")
    publisher, received = connected(rig, CompressedCloud, "points/serlic")
    change = parameter_setter(rig)
    for count, precision in enumerate((0, 0.05, None), 1):
        assert change("precision", "auto" if precision is None else precision).successful
        for bad in (-1.0, float("nan"), "fine", True):
            assert f"precision is {bad!r}" in change("precision", bad).reason
        publisher.publish(to_message(SMALL))
        rig.wait(lambda count=count: len(without_probes(received)) == count)
        assert bytes(received[-1].data) == encode(SMALL, precision)
    assert not change("model", "none").successful


@pytest.mark.parametrize("name", ["encoder", "decoder"])
def test_a_stop_publishes_the_frames_in_flight(rig, name):
    node = rig.start(name)
    ends = [(PointCloud2, "points"), (CompressedCloud, "points/serlic")]
    source, sink = ends if name == "encoder" else (ends[1], (PointCloud2, "points/decoded"))
    pack = to_message if name == "encoder" else lambda cloud: compressed(encode(cloud))
    received, publisher = rig.listen(*sink), rig.node.create_publisher(*source, 10)
    rig.repeat(publisher, pack(PROBE), until=lambda: received)
    message = pack(LARGE)
    for _ in range(4):
        publisher.publish(message)
    rig.wait(publisher.wait_for_all_acked)
    assert node.stop(signal.SIGTERM) == 0
    rig.wait(lambda: len(without_probes(received)) == 4)


def test_the_stream_resumes_after_either_node_is_killed(rig):
    nodes = {name: rig.start(name) for name in ("encoder", "decoder")}
    publisher, received = connected(rig, PointCloud2, "points/decoded")
    for frame, (name, node) in enumerate(nodes.items(), 1):
        node.stop(signal.SIGKILL)
        rig.start(name)
        cloud = scan(frame=frame, lines=8 * frame, columns=128)
        rig.repeat(
            publisher, to_message(cloud), until=lambda c=cloud: received[-1].width == c.width
        )
        assert broken_promises(cloud, received[-1], 0.001) == []


@pytest.mark.parametrize("method", ["_choose_encoder", "_publish"])
def test_a_node_whose_thread_has_died_says_so_and_exits(rig, method):
    node = rig.run(altered_encoder(f"node.EncoderNode.{method} = None", rig.namespace))
    rig.listen(CompressedCloud, "points/serlic")
    publisher = rig.node.create_publisher(PointCloud2, "points", 10)
    rig.repeat(publisher, to_message(SMALL), until=lambda: node.status is not None)
    assert node.status == 1
    assert "a worker thread has died" in rig.log()

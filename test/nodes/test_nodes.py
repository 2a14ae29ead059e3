import re
import signal
from dataclasses import replace

import numpy as np
import pytest
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

from serlic_ros import decode, encode
from serlic_ros.cloud import Cloud, as_cloud
from serlic_ros.compare import broken_promises
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.nodes.demo.processes import executable
from serlic_ros.simulate import scan
from traffic import PROBE, SMALL, compressed, connected, diagnostics, without_probes


@pytest.mark.parametrize("qos", [10, qos_profile_sensor_data], ids=["reliable", "best_effort"])
def test_clouds_of_any_size_come_back_from_a_driver_that_starts_late(rig, qos):
    rig.start("encoder")
    rig.start("decoder")
    rig.wait(lambda: rig.log().count("ready:") == 2)
    publisher, received = connected(rig, PointCloud2, "points/decoded", qos)

    large = scan(lines=128, columns=2048, organised=True)
    padding = ((0, 0), (0, 48 - large.point_step))
    data = np.pad(large.point_bytes(), padding).tobytes()
    large = replace(large, point_step=48, row_step=48 * 2048, data=data)  # 12 MB, as from an Ouster
    clouds = [SMALL, large, replace(SMALL, width=0, row_step=0, data=b""), scan(frame=1)]
    for count, cloud in enumerate(clouds, 1):
        publisher.publish(to_message(cloud))
        rig.wait(lambda count=count: len(without_probes(received)) == count)
    for cloud, message in zip(clouds, without_probes(received), strict=True):
        assert broken_promises(cloud, message, 0.001) == []


def test_the_encoder_follows_a_driver_that_restarts_with_another_qos(rig):
    rig.start("encoder", model="none")
    publisher, _ = connected(rig, CompressedCloud, "points/serlic", qos_profile_sensor_data)
    rig.node.destroy_publisher(publisher)
    connected(rig, CompressedCloud, "points/serlic")
    rig.wait(lambda: "as reliable" in rig.log())
    assert re.findall(r"subscribed to \S+ as (\w+)", rig.log()) == ["best_effort", "reliable"]


@pytest.mark.parametrize("precision", [0, 0.05])
def test_the_encoder_publishes_the_librarys_frames(rig, precision):
    rig.start("encoder", precision=precision, model="none")
    _, received = connected(rig, CompressedCloud, "points/serlic")
    assert received[0].header.frame_id == "probe"
    assert bytes(received[0].data) == encode(PROBE, precision=precision, model="none")


def test_the_encoder_keeps_only_some_fields_and_its_checks_hold(rig):
    rig.start("encoder", fields="x,y,z,ring", model="none")
    publisher, received = connected(rig, CompressedCloud, "points/serlic")
    publisher.publish(to_message(replace(SMALL, fields=SMALL.fields[:4])))
    rig.wait(lambda: "no field 'ring'; it has 'x', 'y', 'z', 'intensity'" in rig.log())
    publisher.publish(to_message(SMALL))
    rig.wait(lambda: without_probes(received))
    assert bytes(received[-1].data) == encode(SMALL, model="none", fields="x,y,z,ring")
    assert "did not decode" not in rig.log()


def test_the_encoder_survives_a_malformed_cloud(rig):
    encoder = rig.start("encoder", precision=0)
    publisher, received = connected(rig, CompressedCloud, "points/serlic")
    for cloud in (replace(SMALL, data=SMALL.data[:100]), SMALL):
        publisher.publish(to_message(cloud))
    rig.wait(lambda: without_probes(received))
    assert decode(bytes(without_probes(received)[0].data)) == SMALL
    assert encoder.stop() == 0
    assert "data has 100 bytes" in rig.log()
    assert "failed 1" in rig.log()


def test_the_default_precision_spares_a_cloud_in_degrees_and_the_log_says_so(rig):
    rig.start("encoder")
    publisher, received = connected(rig, CompressedCloud, "points/serlic")
    rig.wait(lambda: "precision auto chose 0.001" in rig.log())
    points = SMALL.points.copy()
    for axis in "xyz":
        points[axis] *= 1e-5
    degrees = Cloud.from_points(points)
    publisher.publish(to_message(degrees))
    rig.wait(lambda: without_probes(received) and "0, which keeps every byte" in rig.log())
    assert decode(bytes(received[-1].data)) == degrees


@pytest.mark.parametrize(("size", "is_decoded"), [({}, False), ({"max_cloud_mib": 130}, True)])
def test_the_decoder_refuses_a_frame_that_stands_for_a_huge_cloud(rig, size, is_decoded):
    huge = replace(SMALL, height=0, width=0, row_step=0, data=bytes(129 << 20))
    decoder = rig.start("decoder", **size)
    rig.node.create_subscription(PointCloud2, "points/decoded", lambda _: None, 1, raw=True)
    statuses = diagnostics(rig, "points/decoded")
    publisher = rig.node.create_publisher(CompressedCloud, "points/serlic", 10)
    rig.repeat(publisher, compressed(encode(PROBE)), until=lambda: statuses[-1]["published"])
    publisher.publish(compressed(encode(huge)))
    rig.wait(lambda: statuses[-1]["failed"] or decoder.megabytes("VmHWM") > 450)
    assert decoder.stop() == 0
    assert ("max_cloud_mib is 128; raise" in rig.log()) != is_decoded
    assert f"failed {int(not is_decoded)}" in rig.log()


def test_the_decoder_survives_bad_payloads(rig):
    decoder = rig.start("decoder")
    received = rig.listen(PointCloud2, "points/decoded")
    publisher = rig.node.create_publisher(CompressedCloud, "points/serlic", 10)
    rig.repeat(publisher, compressed(encode(PROBE)), until=lambda: received)
    frame = encode(SMALL)
    for data in (b"", b"not a frame", frame[:-9], frame):
        publisher.publish(compressed(data))
    rig.wait(lambda: without_probes(received))
    assert [as_cloud(message) for message in without_probes(received)] == [decode(frame)]
    assert decoder.stop() == 0
    assert "skipped a message" in rig.log()
    assert "failed 3" in rig.log()


@pytest.mark.parametrize(("name", "stop"), [("encoder", "SIGTERM"), ("decoder", "SIGINT")])
def test_parameters_are_described_and_a_signal_ends_the_node_cleanly(rig, name, stop):
    process = rig.start(name)
    client = rig.node.create_client(DescribeParameters, f"serlic_{name}/describe_parameters")
    rig.wait(lambda: "ready:" in rig.log() and client.service_is_ready())
    names = ["model", "queue_size", *["precision"] * (name == "encoder")]
    answer = rig.call(client, DescribeParameters.Request(names=names))
    assert [entry.name for entry in answer.descriptors if entry.description] == names
    assert process.stop(getattr(signal, stop)) == 0
    assert "published 0, dropped 0, failed 0" in rig.log()
    assert "Traceback" not in rig.log()


@pytest.mark.parametrize(
    ("name", "parameter", "cause"),
    [
        ("encoder", "precision:=-1.0", "precision"),
        ("encoder", "precision:=fine", "precision"),
        ("encoder", "model:=absent", "absent"),
        ("encoder", "max_mbps:=-1", "max_mbps"),
        ("encoder", "queue_size:=0", "queue_size"),
        ("decoder", "model:=absent.safetensors", "absent.safetensors"),
    ],
)
def test_a_bad_parameter_ends_the_node_with_its_cause(rig, name, parameter, cause):
    process = rig.run([executable(name), "--ros-args", "-p", parameter])
    rig.wait(lambda: process.status is not None)
    assert process.status == 1
    assert re.search(f"FATAL.*{cause}", rig.log())
    assert "Traceback" not in rig.log()


@pytest.mark.parametrize("name", ["encoder", "latent_decoder"])
@pytest.mark.parametrize(
    "text", ["/**: [", "precision: 0.1", "/**: {ros__parameters: {use_sim_time: 3}}"]
)
def test_a_malformed_parameter_file_ends_the_node_with_one_line(rig, tmp_path, name, text):
    (tmp_path / "bad.yaml").write_text(text)
    process = rig.run([executable(name), "--ros-args", "--params-file", tmp_path / "bad.yaml"])
    rig.wait(lambda: process.status is not None)
    assert process.status == 1
    assert re.search("FATAL.*(bad.yaml|use_sim_time)", rig.log().splitlines()[-1])
    assert "Traceback" not in rig.log()

"""A model of the user's own reaches decoders that were never handed its file."""

import pytest
from sensor_msgs.msg import PointCloud2

from serlic_ros import encode
from serlic_ros.cloud import as_cloud
from serlic_ros.model.files import hash_of
from serlic_ros.model.store import load_model
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.nodes.demo.player import spin_until
from serlic_ros.simulate import scan
from traffic import compressed, connected, without_probes

CLOUDS = [scan(frame=frame, lines=16, columns=128) for frame in range(12)]


def start_stranger(rig, monkeypatch, folder, **parameters):
    """A decoder with an empty store of models, as on another machine."""
    with monkeypatch.context() as patch:
        patch.setenv("SERLIC_MODEL_DIR", str(folder))
        return rig.start("decoder", **parameters)


def test_a_decoder_that_joins_late_gets_the_model(rig, model, monkeypatch, tmp_path):
    rig.start("encoder", model=str(model), precision=0)
    recorded = rig.listen(CompressedCloud, "points/serlic")
    publisher = rig.node.create_publisher(PointCloud2, "points", 10)
    rig.repeat(publisher, to_message(CLOUDS[0]), until=lambda: len(recorded) > 4)
    assert model.read_bytes() in [bytes(frame.model) for frame in recorded]

    start_stranger(rig, monkeypatch, tmp_path / "store")
    decoded = rig.listen(PointCloud2, "points/decoded")
    rig.repeat(publisher, to_message(CLOUDS[0]), until=lambda: decoded)
    assert as_cloud(decoded[0]) == CLOUDS[0]
    assert [path.read_bytes() for path in (tmp_path / "store").iterdir()] == [model.read_bytes()]


def test_frames_wait_for_their_model_within_a_bound(rig, model, monkeypatch, tmp_path):
    decoder = start_stranger(rig, monkeypatch, tmp_path / "store", model_wait=9, queue_size=3)
    decoded = rig.listen(PointCloud2, "points/decoded")
    publisher = rig.node.create_publisher(CompressedCloud, "points/serlic", 100)
    probe = scan(lines=2, columns=20)
    rig.repeat(publisher, compressed(encode(probe)), until=lambda: decoded)

    frames = [encode(cloud, 0, model) for cloud in CLOUDS]
    impostor = load_model("general").data
    for number, frame in enumerate(frames[:-1]):
        publisher.publish(compressed(frame, impostor if number == 5 else b""))
    rig.wait(lambda: "skipped a message" in rig.log())
    publisher.publish(compressed(frames[-1], model.read_bytes()))
    rig.wait(lambda: decoded[-1].header.stamp == to_message(CLOUDS[-1]).header.stamp)
    assert [as_cloud(cloud) for cloud in decoded if cloud.width != probe.width] == CLOUDS[2:]
    assert decoder.stop() == 0
    assert f"needs the model with hash {hash_of(model.read_bytes()).hex()}" in rig.log()
    assert "ignored a model" in rig.log()
    assert "dropped 0, failed 2" in rig.log()


@pytest.mark.parametrize("clock", ["steady", "stamp"])
def test_any_two_seconds_of_the_topic_carry_the_model(rig, model, clock):
    rig.start("encoder", model=str(model), queue_size=100)
    publisher, recorded = connected(rig, CompressedCloud, "points/serlic")
    message = to_message(CLOUDS[0])
    for number in range(20):  # five a second: live with a stamp that stands still, or a fast replay
        message.header.stamp.sec = number // 5 * (clock == "stamp")
        publisher.publish(message)
        spin_until(rig.node, lambda: False, 0.2 * (clock == "steady"))
    rig.wait(lambda: len(without_probes(recorded)) == 20)
    carried = [bytes(frame.model) for frame in without_probes(recorded)]
    assert all(model.read_bytes() in carried[start : start + 10] for start in range(11))
    assert carried.count(b"") >= 10

from dataclasses import replace

from sensor_msgs.msg import PointCloud2

from serlic_ros import decode_stream, encode
from serlic_ros.cloud import as_cloud
from serlic_ros.codec import describe
from serlic_ros.msg import CompressedCloud
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.nodes.demo.checks import problems
from serlic_ros.nodes.demo.player import Player
from serlic_ros.nodes.demo.processes import executable
from serlic_ros.preview import preview_stream
from serlic_ros.simulate import scan
from traffic import compressed


def demo(rig, *arguments):
    process = rig.run([executable("demo"), *arguments])
    rig.wait(lambda: process.status is not None)
    return process.status


def test_the_demo_plays_simulated_scans(rig):
    assert demo(rig, "--seconds", 1, "--rate", 4) == 0, rig.log()
    for text in ("simulated", "4 sent, 4 returned, 0 lost", "95th percentile", "OK: all 4"):
        assert text in rig.log()


def test_the_demo_shows_previews(rig):
    assert demo(rig, "--seconds", 1, "--rate", 4, "--mbps", 1) == 0, rig.log()
    assert "cm near the sensor" in rig.log()


def test_the_demo_notices_a_preview_of_another_cloud():
    cloud = scan(lines=16, columns=128)
    (frame,) = preview_stream([cloud], voxel=0.05)
    (view,) = decode_stream([frame])
    assert problems(cloud, view, describe(frame), None) == []
    assert problems(scan(lines=32, columns=100), view, describe(frame), None)


def test_the_demo_plays_a_real_bag_exactly(rig, real_data):
    bag = real_data / "robots/test/velodyne_vlp16.mcap"
    assert demo(rig, "--input", bag, "--seconds", 1, "--rate", 4, "--precision", 0) == 0, rig.log()
    assert "OK: all 4" in rig.log()


def test_the_demo_fails_plainly(rig):
    assert demo(rig, "--input", "absent.mcap") == 1
    assert demo(rig, "--seconds", 0.1, "--model", "absent") == 1
    assert "absent.mcap: No such file" in rig.log()
    assert "the encoder did not start" in rig.log()
    assert "Traceback" not in rig.log()


def test_the_player_notices_a_changed_cloud(rig):
    player = Player([scan(lines=4, columns=64)], rig.namespace)
    output = player.create_publisher(PointCloud2, "points/decoded", 10)

    frames = player.create_publisher(CompressedCloud, "points/serlic", 10)

    def change_last_byte(message):
        cloud, frame = as_cloud(message), compressed(encode(message))
        frame.header = message.header
        frames.publish(frame)
        output.publish(to_message(replace(cloud, data=cloud.data[:-1] + b"\xff")))

    player.create_subscription(PointCloud2, "points", change_last_byte, 10)
    player.connect()
    player.play(frames=2, rate=20)
    player.destroy_node()
    assert player.mismatches(0.001) == ["cloud 0: field 'time' changed in 1 values"]

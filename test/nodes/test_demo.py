from dataclasses import replace

from sensor_msgs.msg import PointCloud2

from serlic_ros.cloud import as_cloud
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.nodes.demo.player import Player
from serlic_ros.nodes.demo.processes import executable
from serlic_ros.simulate import scan


def demo(rig, *arguments):
    process = rig.run([executable("demo"), *arguments])
    rig.wait(lambda: process.status is not None)
    return process.status


def test_the_demo_plays_simulated_scans(rig):
    assert demo(rig, "--seconds", 1, "--rate", 4) == 0, rig.log()
    for text in ("simulated", "4 sent, 4 returned, 0 lost", "95th percentile", "OK: all 4"):
        assert text in rig.log()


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

    def change_last_byte(message):
        cloud = as_cloud(message)
        output.publish(to_message(replace(cloud, data=cloud.data[:-1] + b"\xff")))

    player.create_subscription(PointCloud2, "points", change_last_byte, 10)
    player.connect()
    player.play(frames=2, rate=20)
    player.destroy_node()
    assert player.mismatches(0.001) == ["cloud 0: field 'time' changed in 1 values"]

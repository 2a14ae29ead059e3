import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ament_index_python.packages import get_package_prefix
from geometry_msgs.msg import QuaternionStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu, PointCloud2

from serlic_ros.bev.model import SHIPPED, load_model
from serlic_ros.bev.occupancy import occupancy
from serlic_ros.bev.projector import Projector
from serlic_ros.cloud import Header, Time
from serlic_ros.msg import Latent
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.simulate import scan

MODEL = load_model()
DRIVE = [scan(frame=frame, lines=32, columns=256) for frame in range(2)]
PROBE = to_message(replace(DRIVE[0], header=Header(Time(100), "probe")))


def of_the_drive(messages):
    return [message for message in messages if message.header.frame_id == "lidar"]


def stamped(message, seconds):
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(round(seconds * 1e9), 10**9)
    return message


def test_clouds_become_the_librarys_latents_and_maps(rig):
    nodes = [rig.start("latent_encoder", z_offset=0.1), rig.start("latent_decoder")]
    latents = rig.listen(Latent, "points/latent")
    maps = rig.listen(OccupancyGrid, "points/occupancy")
    publisher = rig.node.create_publisher(PointCloud2, "points", 10)
    rig.repeat(publisher, PROBE, until=lambda: latents and maps)
    assert not rig.node.count_publishers(f"{rig.namespace}/points/fused")

    clouds = [*DRIVE, replace(DRIVE[1], width=0, row_step=0, data=b"")]
    for cloud in (replace(DRIVE[0], data=DRIVE[0].data[:100]), *clouds):
        publisher.publish(to_message(cloud))
    rig.wait(lambda: len(of_the_drive(maps)) == len(of_the_drive(latents)) == 3)
    grids = map(Projector(MODEL.design.layout, z_offset=0.1), clouds)
    for grid, latent, picture in zip(grids, of_the_drive(latents), of_the_drive(maps), strict=True):
        np.testing.assert_allclose(latent.values, MODEL.encode(grid[None])[0], atol=1e-4)
        restored = MODEL.decode(np.array([latent.values], np.float32))[0]
        assert [*picture.data] == occupancy(restored, MODEL.design.obstacle_level).ravel().tolist()
        assert picture.header == latent.header
    info = maps[0].info
    assert (info.width, info.resolution, info.origin.position.y) == (64, 100 / 64, -50)
    street = np.reshape(maps[0].data, (64, 64))
    assert (street[32, 36], street[1, 1], (street == 100).any()) == (0, -1, True)

    stranger = rig.node.create_publisher(Latent, "points/latent", 10)
    rig.repeat(stranger, Latent(model=7), until=lambda: "from model 00000007" in rig.log())
    short = Latent(model=MODEL.fingerprint, values=[1.0])
    rig.repeat(stranger, short, until=lambda: "expected 64 finite numbers" in rig.log())
    assert "skipped a cloud: data has 100 bytes" in rig.log()
    assert [node.stop() for node in nodes] == [0, 0]


def test_the_fused_vector_has_the_readings_of_the_scans_time(rig):
    rig.start("latent_encoder", imu="imu", odometry="odom", heading="heading")
    latents, fused = (rig.listen(Latent, f"points/{name}") for name in ("latent", "fused"))
    clouds = rig.node.create_publisher(PointCloud2, "points", 10)
    publishers = [
        rig.node.create_publisher(Imu, "imu", qos_profile_sensor_data),
        rig.node.create_publisher(Odometry, "odom", 10),
        rig.node.create_publisher(QuaternionStamped, "heading", 10),
    ]

    def report(seconds, value):
        imu, odometry, heading = Imu(), Odometry(), QuaternionStamped()
        imu.angular_velocity.z, imu.linear_acceleration.x = value, 9.0
        odometry.pose.pose.position.y, odometry.twist.twist.linear.x = 4.0, 2 * value
        heading.quaternion.z, heading.quaternion.w = math.sin(value / 2), math.cos(value / 2)
        for publisher, message in zip(publishers, (imu, odometry, heading), strict=True):
            publisher.publish(stamped(message, seconds))

    rig.repeat(clouds, PROBE, until=lambda: report(100, 0.0) or (latents and fused))
    clouds.publish(stamped(to_message(DRIVE[0]), 200))
    rig.wait(lambda: of_the_drive(latents))
    for seconds, value in ((199.96, 0.25), (199.99, 0.5), (200.03, 0.75)):
        report(seconds, value)
    rig.wait(lambda: of_the_drive(fused))
    imu, odometry = [0, 0, 0, 1, 0, 0, 0.5, 9, 0, 0], [0, 4, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0]
    expected = [*of_the_drive(latents)[0].values, *imu, *odometry, math.cos(0.5), math.sin(0.5)]
    assert [*of_the_drive(fused)[0].values] == pytest.approx(expected)

    clouds.publish(stamped(to_message(DRIVE[0]), 150))
    rig.wait(lambda: "imu, odom, heading had no reading" in rig.log())
    assert len(of_the_drive(fused)) == 1


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [({"model": "general"}, "expected streets"), ({"imu": "no good"}, "no good")],
)
def test_a_wrong_parameter_ends_the_node(rig, wrong, cause):
    rig.start("latent_encoder", **wrong)
    rig.wait(lambda: cause in rig.log())
    assert "FATAL" in rig.log()
    assert "Traceback" not in rig.log()


def test_colcon_installs_the_weights_and_their_card():
    (folder,) = Path(get_package_prefix("serlic_ros")).glob("**/serlic_ros/bev/weights")
    for path in SHIPPED.values():
        assert (folder / path.name).read_bytes() == path.read_bytes()
        assert (folder / path.name).with_suffix(".md").is_file()


def test_the_launch_files(rig):
    pytest.importorskip("ros2launch", reason="needs a full ROS installation")
    launch = ["ros2", "launch", "--noninteractive", "serlic_ros"]
    shared = ["input:=lidar", f"namespace:={rig.namespace}"]
    rig.run([*launch, "latent.launch.py", *shared, "imu:=imu", "z_offset:=0"])
    rig.run([*launch, "occupancy.launch.py", *shared, "latent:=lidar/fused"])
    maps = rig.listen(OccupancyGrid, "lidar/occupancy")
    imu = rig.node.create_publisher(Imu, "imu", 10)
    clouds = rig.node.create_publisher(PointCloud2, "lidar", 10)
    rig.repeat(clouds, PROBE, until=lambda: imu.publish(stamped(Imu(), 100)) or maps)
    assert maps[0].header == PROBE.header

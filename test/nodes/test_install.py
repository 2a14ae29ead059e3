"""What colcon installs, and the parts of it that need more of ROS than the wheels have."""

import subprocess
import sys
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix
from sensor_msgs.msg import PointCloud2

from serlic_ros.compare import broken_promises
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.nodes.demo.processes import executable
from serlic_ros.simulate import scan

SOURCE = Path(__file__).resolve().parents[2] / "serlic_ros"
CLOUD = scan(lines=16, columns=128, organised=True)
FULL_ROS = "needs a full ROS installation"


def test_colcon_installs_every_module_and_model_beside_the_message():
    (package,) = Path(get_package_prefix("serlic_ros")).glob("**/*-packages/serlic_ros")
    for pattern in ("**/*.py", "model/weights/*"):
        for path in SOURCE.glob(pattern):
            assert (package / path.relative_to(SOURCE)).is_file()
    code = "from serlic_ros import encode, msg, __file__; print(__file__, msg.CompressedCloud)"
    command = [sys.executable, "-c", code]
    output = subprocess.check_output(command, cwd=package.parent, text=True)
    assert str(package / "__init__.py") in output


def test_the_launch_files(rig, tmp_path):
    pytest.importorskip("ros2launch", reason=FULL_ROS)
    params = tmp_path / "params.yaml"
    params.write_text(
        "/**: {ros__parameters: {precision: 0.5}}\n"
        "serlic_encoder: {ros__parameters: {precision: 0.05, model: none, max_mbps: 1e2}}"
    )
    launch = ["ros2", "launch", "--noninteractive", "serlic_ros"]
    shared = ["input:=lidar", f"namespace:={rig.namespace}"]
    rig.run([*launch, "encode.launch.py", *shared, f"params_file:={params}", "precision:=0"])
    rig.run([*launch, "decode.launch.py", *shared])
    received = rig.listen(PointCloud2, "lidar/decoded")
    publisher = rig.node.create_publisher(PointCloud2, "lidar", 10)
    rig.repeat(publisher, to_message(CLOUD), until=lambda: received)
    assert broken_promises(CLOUD, received[0], precision=0) == []
    assert "precision 0, model none" in rig.log()


def test_one_launch_file_serves_several_sensors(rig):
    pytest.importorskip("ros2launch", reason=FULL_ROS)
    launch = ["ros2", "launch", "--noninteractive", "serlic_ros"]
    shared = ["input:=front/points,rear/points", f"namespace:={rig.namespace}"]
    rig.run([*launch, "encode.launch.py", *shared, "max_mbps:=50"])
    limited = "compressed:=front/points/serlic,rear/points/serlic_limited"
    rig.run([*launch, "decode.launch.py", *shared, limited])
    for side, cloud in {"front": CLOUD, "rear": scan(lines=8, columns=64)}.items():
        received = rig.listen(PointCloud2, f"{side}/points/decoded")
        publisher = rig.node.create_publisher(PointCloud2, f"{side}/points", 10)
        rig.repeat(publisher, to_message(cloud), until=lambda received=received: received)
        assert broken_promises(cloud, received[0], precision=0.001) == []
    names = {"serlic_encoder_front_points", "serlic_decoder_rear_points"}
    rig.wait(lambda: names <= {*rig.node.get_node_names()})


def test_one_launch_file_includes_both(rig, tmp_path):
    pytest.importorskip("ros2launch", reason=FULL_ROS)
    folder = "$(find-pkg-share serlic_ros)/launch"
    includes = [f'<include file="{folder}/{name}.launch.py"/>' for name in ("encode", "decode")]
    parent = tmp_path / "both.launch.xml"
    parent.write_text(f"<launch>{''.join(includes)}</launch>")
    rig.run(["ros2", "launch", "--noninteractive", parent, f"namespace:={rig.namespace}"])
    received = rig.listen(PointCloud2, "points/decoded")
    publisher = rig.node.create_publisher(PointCloud2, "points", 10)
    rig.repeat(publisher, to_message(CLOUD), until=lambda: received)
    assert broken_promises(CLOUD, received[0], precision=0.001) == []


def test_the_example_reads_a_decoded_cloud(rig):
    pytest.importorskip("sensor_msgs_py", reason=FULL_ROS)
    rig.start("encoder")
    rig.start("decoder")
    reader = rig.run([executable("example_reader"), "--ros-args", "-r", f"__ns:={rig.namespace}"])
    publisher = rig.node.create_publisher(PointCloud2, "points", 10)
    rig.repeat(publisher, to_message(CLOUD), until=lambda: "the nearest" in rig.log())
    assert f"{scan(lines=16, columns=128).width} returns" in rig.log()
    assert reader.stop() == 0

"""The launch files, under the real `ros2 launch`."""

import os
import re
import signal
from importlib.util import find_spec

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.qos import QoSProfile
from sensor_msgs.msg import PointCloud2

from serlic_ros.compare import broken_promises
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.nodes.common.publisher import LATCHED
from serlic_ros.nodes.demo.processes import executable
from serlic_ros.simulate import scan

pytestmark = pytest.mark.skipif(not find_spec("ros2launch"), reason="needs a full ROS installation")

CLOUD = scan(lines=16, columns=128, organised=True)
LAUNCH = ["ros2", "launch", "--noninteractive", "serlic_ros"]


def test_the_launch_files(rig, tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text(
        "/**: {ros__parameters: {precision: 0.5}}\n"
        "serlic_encoder: {ros__parameters: {precision: 0.05, model: none, max_mbps: 1e2}}"
    )
    shared = ["input:=lidar", f"namespace:={rig.namespace}"]
    rig.run([*LAUNCH, "encode.launch.py", *shared, f"params_file:={params}", "precision:=0"])
    rig.run([*LAUNCH, "decode.launch.py", *shared])
    received = rig.listen(PointCloud2, "lidar/decoded")
    publisher = rig.node.create_publisher(PointCloud2, "lidar", 10)
    rig.repeat(publisher, to_message(CLOUD), until=lambda: received)
    assert broken_promises(CLOUD, received[0], precision=0) == []
    assert "precision 0, model none" in rig.log()


def test_one_launch_file_serves_several_sensors(rig):
    shared = ["input:=front/points,rear/points", f"namespace:={rig.namespace}"]
    rig.run([*LAUNCH, "encode.launch.py", *shared, "max_mbps:=50"])
    limited = "compressed:=front/points/serlic,rear/points/serlic_limited"
    rig.run([*LAUNCH, "decode.launch.py", *shared, limited])
    for side, cloud in {"front": CLOUD, "rear": scan(frame=1, lines=8, columns=64)}.items():
        received = rig.listen(PointCloud2, f"{side}/points/decoded")
        publisher = rig.node.create_publisher(PointCloud2, f"{side}/points", 10)
        rig.repeat(publisher, to_message(cloud), until=lambda received=received: received)
        assert received[0].header == to_message(cloud).header
    names = {"serlic_encoder_front_points", "serlic_decoder_rear_points"}
    rig.wait(lambda: names <= {*rig.node.get_node_names()})


def test_one_launch_file_includes_both(rig, tmp_path):
    folder = "$(find-pkg-share serlic_ros)/launch"
    includes = [f'<include file="{folder}/{name}.launch.py"/>' for name in ("encode", "decode")]
    parent = tmp_path / "both.launch.xml"
    own = '<arg name="robot" default="a"/><let name="precison" value="0"/>'
    parent.write_text(f"<launch>{own}{''.join(includes)}</launch>")
    rig.run([*LAUNCH[:-1], parent, f"namespace:={rig.namespace}", "robot:=b"])
    received = rig.listen(PointCloud2, "points/decoded")
    publisher = rig.node.create_publisher(PointCloud2, "points", 10)
    rig.repeat(publisher, to_message(CLOUD), until=lambda: received)
    assert broken_promises(CLOUD, received[0], precision=0.001) == []
    warnings = re.findall("has no argument (.*)", rig.log())
    assert warnings == ["'precison'; did you mean precision?"]


def test_arguments_reach_a_node_that_respawns(rig):
    settings = ["queue_size:=100", "use_sim_time:=true", "best_effort:=True", "max_mbps:=4"]
    process = ["respawn:=true", "log_level:=warn", f"namespace:={rig.namespace}"]
    rig.run([*LAUNCH, "encode.launch.py", *settings, *process])
    output = f"{rig.namespace}/points/serlic"
    client = rig.node.create_client(GetParameters, "serlic_encoder/get_parameters")
    rig.wait(lambda: client.service_is_ready() and rig.node.count_publishers(output))
    names = [setting.partition(":=")[0] for setting in settings]
    answer = rig.call(client, GetParameters.Request(names=names))
    size, is_simulated, is_best_effort, mbps = answer.values
    assert (size.integer_value, mbps.double_value) == (100, 4.0)
    assert (is_simulated.bool_value, is_best_effort.bool_value) == (True, True)
    assert "loading the kernels" not in rig.log()
    os.kill(int(re.findall(r"started with pid \[(\d+)", rig.log())[0]), signal.SIGTERM)
    rig.wait(lambda: rig.log().count("started with pid") == 2)


@pytest.mark.parametrize(
    ("file", "argument", "cause"),
    [
        ("encode", "precison:=0", "has no argument 'precison'; did you mean precision?"),
        ("occupancy", "colour:=red", "has no argument 'colour'; it takes input, "),
        ("latent", "motion:=perhaps", "motion: expected true or false, got 'perhaps'"),
    ],
)
def test_a_wrong_argument_starts_nothing(rig, file, argument, cause):
    launch = rig.run([*LAUNCH, f"{file}.launch.py", argument])
    rig.wait(lambda: launch.status is not None)
    assert launch.status == 1
    assert cause in rig.log()
    assert "started with pid" not in rig.log()


def test_rvizs_frame_follows_the_clouds(rig):
    kind = pytest.importorskip("tf2_msgs.msg").TFMessage
    rig.run([executable("view_frame"), "--ros-args", "-r", f"__ns:={rig.namespace}"])
    heard, qos = [], QoSProfile(depth=1, durability=LATCHED)
    rig.node.create_subscription(kind, "/tf_static", lambda tf: heard.extend(tf.transforms), qos)
    publisher = rig.node.create_publisher(PointCloud2, "view/points/decoded", 10)
    for count, frame in enumerate(("front", "rear"), 1):
        message = PointCloud2()
        message.header.frame_id = frame
        rig.repeat(publisher, message, until=lambda count=count: len(heard) == count)
    links = [(t.header.frame_id, t.child_frame_id, t.transform.rotation.w) for t in heard]
    assert links == [("front", "serlic_view", 1), ("rear", "serlic_view", 1)]

"""What colcon installs, and the parts of it that need more of ROS than the wheels have."""

import subprocess
import sys
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix
from rcl_interfaces.srv import ListParameters
from sensor_msgs.msg import PointCloud2

from serlic_ros.nodes.common.config import config_file
from serlic_ros.nodes.common.messages import to_message
from serlic_ros.nodes.common.parameter_file import ParameterFile
from serlic_ros.nodes.demo.processes import executable
from serlic_ros.simulate import scan

SOURCE = Path(__file__).resolve().parents[2] / "serlic_ros"
CLOUD = scan(lines=16, columns=128, organised=True)
ROS_PARAMETERS = {"start_type_description_service", "use_sim_time"}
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


@pytest.mark.parametrize("name", ["encoder", "decoder", "latent_encoder", "latent_decoder"])
def test_a_nodes_file_has_every_parameter(rig, name):
    """The launch files make an argument of each that the file names."""
    node = rig.start(name)
    client = rig.node.create_client(ListParameters, f"serlic_{name}/list_parameters")
    rig.wait(lambda: node.ready_after and client.service_is_ready())
    answer = rig.call(client, ListParameters.Request())
    declared = set(answer.result.names) - ROS_PARAMETERS
    listed = ParameterFile(config_file(f"{name}.yaml")).for_node("", name, name)
    assert declared == set(listed)


def test_the_example_reads_a_decoded_cloud(rig):
    pytest.importorskip("sensor_msgs_py", reason=FULL_ROS)
    rig.start("encoder")
    rig.start("decoder")
    reader = rig.run([executable("example_reader"), "--ros-args", "-r", f"__ns:={rig.namespace}"])
    publisher = rig.node.create_publisher(PointCloud2, "points", 10)
    rig.repeat(publisher, to_message(CLOUD), until=lambda: "the nearest" in rig.log())
    assert f"{scan(lines=16, columns=128).width} returns" in rig.log()
    assert reader.stop() == 0

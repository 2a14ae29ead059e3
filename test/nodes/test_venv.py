"""What colcon installs finds its venv from an empty environment, as under systemd."""

import subprocess
import sys
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix

from serlic_ros.nodes.demo.processes import executable

PREFIX = Path(get_package_prefix("serlic_ros"))
RECORD = next(PREFIX.glob("**/*-packages/serlic_ros/colcon_venv.txt"), None)
pytestmark = pytest.mark.skipif(not RECORD, reason="built with no venv")


def as_a_service(*command):
    setup = next(path for folder in (PREFIX.parent, PREFIX) for path in folder.glob("setup.bash"))
    script = 'source "$0" && cd / && exec "$@"'
    variables = ["PATH=/usr/bin:/bin", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"]
    variables += ["ROS_LOCALHOST_ONLY=1", "ROS_DOMAIN_ID=49"]
    command = ["env", "-i", *variables, "bash", "-c", script, setup, *command]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_command():
    result = as_a_service("serlic", "--help")
    assert result.returncode == 0, result.stderr
    assert "doctor" in result.stdout


@pytest.mark.parametrize("node", ["encoder", "decoder", "latent_encoder", "latent_decoder"])
def test_a_node_gets_as_far_as_its_parameters(node):
    result = as_a_service(executable(node), "--ros-args", "-p", "model:=no_such_model")
    assert result.returncode == 1
    assert "[FATAL]" in result.stderr
    assert "no_such_model" in result.stderr


def test_a_users_program_outside_the_venv():
    python = Path(sys.executable).resolve()
    code = "import serlic_ros; serlic_ros.encode; import numba; print(numba.__file__)"
    result = as_a_service(python, "-c", code)
    assert result.stdout.startswith(RECORD.read_text()), result.stderr

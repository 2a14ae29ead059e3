import json
import os
import subprocess
import sys
from importlib import import_module
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from samples import ROOT, drive, write_mcap
from serlic_ros.cli import app
from serlic_ros.doctor import machine, speed
from serlic_ros.nodes.common import buffers


def doctor(*arguments):
    return CliRunner().invoke(app, ["doctor", *map(str, arguments)], catch_exceptions=False)


def test_it_checks_everything_and_times_the_users_sensor(tmp_path, monkeypatch):
    monkeypatch.setattr(speed, "_SECONDS", 0.05)
    write_mcap(bag := tmp_path / "drive.mcap", drive())
    result = doctor(bag, "--json")
    findings = {finding["subject"]: finding for finding in json.loads(result.stdout)["findings"]}
    assert result.exit_code == 0
    assert " ".join(findings) == "Install ROS CPU Kernels Self-test Sockets /dev/shm Speed"
    assert "a cloud of /points" in findings["Speed"]["state"]
    assert speed.recorded_sensor(bag, None).hertz == pytest.approx(10)


def test_a_broken_dependency_is_a_fault_and_no_traceback(tmp_path):
    (tmp_path / "numba.py").write_text("raise AttributeError('coverage has no types')")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-m", "serlic_ros.cli", "doctor"]
    result = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr) == (1, "")
    assert result.stdout.startswith("fault   Install")
    assert "coverage has no types" in " ".join(result.stdout.split())


def test_a_failed_self_test_is_a_fault(tmp_path, monkeypatch):
    (tmp_path / "wrong.frame").write_bytes(b"no frame")
    monkeypatch.setattr(import_module("serlic_ros.codec.self_test"), "GOLDEN_FOLDER", tmp_path)
    result = doctor()
    assert result.exit_code == 1
    assert "fault   Self-test" in result.stdout


@pytest.mark.parametrize(
    ("features", "verdict"),
    [("+avx2 +fma -avx512f", "ok"), ("+neon", "ok"), ("+avx2 -fma", "advice"), ("", "advice")],
)
def test_instructions(features, verdict):
    assert machine.check_cpu(set(features.split())).verdict == verdict


def test_buffers():
    small = machine.check_socket_buffer(2 * 212992, 2_000_000)
    assert small.advice.endswith("\nsudo sysctl -w net.core.rmem_max=33554432")
    assert machine.check_socket_buffer(2 * 212992, 100_000).verdict == "ok"
    assert machine.check_socket_buffer(2 * 33554432, 40_000_000).verdict == "ok"
    assert "--shm-size" in machine.check_shared_memory(64 << 20).advice
    assert machine.check_shared_memory(1 << 30).verdict == "ok"
    profile = ElementTree.parse(ROOT / "config/fastdds.xml")
    assert int(profile.findtext(".//{*}segment_size")) == buffers.SEGMENT_BYTES


@pytest.mark.parametrize(
    ("with_model", "without", "advice"),
    [(20, 40, ""), (10, 40, "model:=none, which carries 28 Hz"), (5, 10, "only 7.0 Hz")],
)
def test_advice_on_speed(with_model, without, advice):
    sensor = speed.SensorSample("a scan", [speed.simulate.scan(lines=4, columns=64)], 10)
    rates = [speed.Rates(rate, rate) for rate in (with_model, without)]
    finding = speed.check_speed(sensor, "general", *rates)
    assert advice in finding.advice
    assert bool(finding.advice) == bool(advice)

import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest
from typer.testing import CliRunner

from samples import CLOUDS, MALFORMED, drive, serlic, serlic_command, write_kitti, write_mcap
from serlic_ros import encode
from serlic_ros.cli import app


@pytest.fixture(autouse=True)
def bag(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_mcap(tmp_path / "a.mcap", [*drive([*CLOUDS, MALFORMED]), ("/[bold]:x:[/]", "")])


def run(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_the_workflow_as_text():
    result = run("compress a.mcap b.mcap --precision 0.01")
    assert "3 clouds among 9 messages" in result.stdout
    assert "malformed clouds passed through unchanged: 1 on /points" in result.stderr
    assert "Every promise holds" in (text := run("verify a.mcap b.mcap").stdout)
    assert all(word in text for word in ("intensity", "0.01", "/[bold]:x:[/]"))
    text = run("info b.mcap").stdout
    assert all(word in text for word in ("3 frames", "general", "0.01", "xyz", "/[bold]:x:[/]"))
    assert "Restored 3 clouds" in run("decompress b.mcap c.mcap").stdout


def test_the_workflow_as_json(tmp_path):
    (result,) = json.loads(run("compress a.mcap b.mcap --model none --json").stdout)["results"]
    assert (result["frames"], result["bytes_out"]) == (3, (tmp_path / "b.mcap").stat().st_size)
    assert json.loads(run("verify a.mcap b.mcap --json").stdout)["topics"]["/points"]["frames"] == 3
    topic = json.loads(run("info b.mcap --json").stdout)["topics"][-1]
    assert (topic["name"], topic["precisions"]) == ("/points/serlic", [0.001])
    sizes = [len(encode(cloud, model="none")) for cloud in CLOUDS]
    assert sum(topic["bits_by_field"].values()) * topic["points"] == pytest.approx(8 * sum(sizes))
    drawn = json.loads(run("view b.mcap --json").stdout)
    assert sum(drawn["bits_by_field"].values()) * CLOUDS[0].width == pytest.approx(8 * sizes[0])
    assert (tmp_path / drawn["output"]).read_bytes().startswith(b"\x89PNG")


def test_exit_codes(bag, tmp_path):
    run("compress a.mcap", 2)
    run("compress a.mcap b.mcap")
    write_mcap(tmp_path / "other.mcap", drive(CLOUDS[::-1]))
    assert "Keep the original" in run("verify other.mcap b.mcap", 4).stdout
    bag.write_bytes(bag.read_bytes()[:25_000])
    assert "has the 4 readable messages" in run("compress a.mcap c.mcap", 3).stderr
    run("verify a.mcap c.mcap", 3)
    run("info a.mcap", 3)
    write_kitti(tmp_path / "scans/0.bin").with_name("1.pcd").write_bytes(b"odd")
    assert "1 converted, 1 failed" in run("compress scans small", 1).stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compress absent.mcap b.mcap", "absent.mcap: No such file"),
        ("compress a.mcap b.mcap --device gpu", "'gpu'"),
        ("decompress a.mcap b.mcap", "no CompressedCloud topic"),
        ("view a.mcap --frame 9", "no frame 9"),
    ],
)
def test_a_mistake_gets_one_line(line, cause):
    result = serlic(*line.split(), "--json")
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1] == f"error: {json.loads(result.stdout)['error']}"
    assert cause in result.stdout
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("command", ["", "compress", "decompress", "verify", "info", "view"])
def test_help_has_examples(command):
    assert f"serlic {command}" in run(f"{command} --help").stdout.partition("Examples:")[2]


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    environment, shown = os.environ | {"TERM": "xterm", "COLUMNS": "120"}, b""
    command = serlic_command("compress", "a.mcap", "b.mcap")
    with subprocess.Popen(command, stderr=theirs, env=environment), suppress(OSError):
        os.close(theirs)
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert all(part in shown for part in (b"Compressing", b"100%", b"B/s", b"left"))

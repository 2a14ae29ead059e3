"""`serlic bench --preview`."""

import json

import pytest
from typer.testing import CliRunner

pytest.importorskip("DracoPy")
pytest.importorskip("laspy")

from previews import street
from samples import drive, write_mcap
from serlic_ros import preview_stream
from serlic_ros.cli import app


def test_it_reports_coded_bytes_against_error_beside_draco(tmp_path):
    clouds = [street(frame) for frame in range(3)]
    write_mcap(bag := tmp_path / "drive.mcap", drive(clouds))
    report, plot = tmp_path / "bench.json", tmp_path / "bench.png"
    options = ["--preview", "--voxel", "0.4", "--voxel", "0.2", "--repeat", "1", "--json"]
    result = CliRunner().invoke(
        app, ["bench", str(bag), *options, str(report), "--plot", str(plot)]
    )
    assert result.exit_code == 0, result.output
    assert plot.read_bytes().startswith(b"\x89PNG")
    rows = json.loads(report.read_text())["inputs"][0]["rows"]
    assert [row["is_exact"] for row in rows] == [True] * 6
    stream, alone, draco = rows[:3]
    assert stream["frame_bytes"] == pytest.approx(sum(map(len, preview_stream(clouds, 0.2))) / 3)
    assert stream["geometry_bytes"] < alone["geometry_bytes"] < draco["geometry_bytes"]
    assert stream["rms_error"] == pytest.approx(0.1, rel=0.2)

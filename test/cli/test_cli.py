import json

import pytest
from typer.testing import CliRunner

from samples import serlic, write_kitti
from serlic_ros import encode, read
from serlic_ros.cli import app
from serlic_ros.simulate import scan


@pytest.fixture
def scans(tmp_path):
    for frame in range(2):
        write_kitti(tmp_path / f"{frame}.bin", scan(frame=frame, lines=16, columns=256))
    return tmp_path


def test_help_loads_no_codec():
    result = serlic("--help", flags=["-X", "importtime"])
    assert "bench" in result.stdout
    assert "serlic_ros.errors" in result.stderr
    assert "numba.core" not in result.stderr
    assert "numpy" not in result.stderr


def test_warmup():
    result = CliRunner().invoke(app, ["warmup"])
    assert result.exit_code == 0
    assert "Ready" in result.stdout


def test_bench(scans):
    saved, plot = scans / "bench.json", scans / "bench.png"
    arguments = [scans, scans / "0.bin", "--model", "general", "--model", "none"]
    arguments += ["--precision", "0.01", "--json", saved, "--plot", plot]
    result = CliRunner().invoke(app, ["bench", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    assert plot.read_bytes().startswith(b"\x89PNG")

    folder, single = json.loads(saved.read_text())["inputs"]
    assert (folder["frames"], single["frames"]) == (2, 1)
    rows = {row["codec"]: row for row in single["codecs"]}
    assert list(rows) == ["serlic general", "serlic none", "zstd", "pcodec", "LAZ", "Draco"]
    assert all(name in result.stdout and not row["loses"] for name, row in rows.items())
    cloud, ours = next(read(scans / "0.bin")), rows["serlic none"]
    bits = 8 * len(encode(cloud, precision=0.01, model="none")) / cloud.width
    assert ours["bits_per_point"] == pytest.approx(bits)
    assert sum(ours["bits_by_field"].values()) == pytest.approx(bits)
    assert len(ours["decode"]["stage_ms"]) == 3
    assert ours["encode"]["ratio_to_laz"] == pytest.approx(
        ours["encode"]["pipelined_ms"] / rows["LAZ"]["encode"]["latency_ms"]
    )


def test_bench_says_which_peers_have_no_exact_mode(scans):
    result = CliRunner().invoke(app, ["bench", str(scans), "--precision", "0"])
    assert result.exit_code == 0
    assert "LAZ did not run: has no exact mode" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bench", "absent.mcap"], "absent.mcap"),
        (["bench", "0.bin", "--precision", "-1"], "precision"),
        (["bench", "0.bin", "--plot", "plot.doc"], ".png"),
        (["bench", "0.bin", "--json", "absent/a.json"], "no folder"),
        (["warmup", "--model", "absent"], "absent"),
    ],
)
def test_a_mistake_gets_a_plain_error(scans, arguments, cause):
    result = serlic(*arguments, cwd=scans)
    assert result.returncode != 0
    assert cause in result.stderr
    assert "Traceback" not in result.stderr

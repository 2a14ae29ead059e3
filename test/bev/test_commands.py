import json
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from samples import ROOT, write_kitti, write_mcap
from serlic_ros import SerlicError
from serlic_ros.bev.datafile import read_grids
from serlic_ros.bev.grid import GridSpec
from serlic_ros.bev.model import load_model
from serlic_ros.bev.projector import Projector
from serlic_ros.cli import app
from serlic_ros.simulate import scan

DRIVE = [scan(frame=turn, lines=16, columns=256) for turn in range(3)]
OTHER = [scan(1, frame=turn, lines=16, columns=256) for turn in range(3)]
MANUAL = (ROOT / "docs/autoencoder.md").read_text()


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_kitti(tmp_path / "scan.bin", DRIVE[0])
    pairs = zip(DRIVE, OTHER, strict=True)
    write_mcap(tmp_path / "drive.mcap", [m for a, b in pairs for m in (("/a", a), ("/b", b))])


def bev(line):
    result = CliRunner().invoke(app, ["bev", *shlex.split(line)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in line else result.stdout


def test_project_follows_each_topic_and_reads_its_own_files(tmp_path):
    result = bev("project drive.mcap a.json --size 32 --x-range -10 30 --z-range -2 2 --json")
    assert (result["grids"], result["with_motion"]) == (6, 4)
    spec, grids = read_grids(tmp_path / "a.json")
    assert spec == GridSpec(32, x_range=(-10, 30), z_range=(-2, 2))
    np.testing.assert_allclose(grids[::2], [*map(Projector(spec), DRIVE)], atol=1e-5)
    bev("project a.json b.json")
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    result = bev("project drive.mcap a.json --topic /b --no-motion --force --json")
    assert (result["grids"], result["with_motion"]) == (3, 0)


def test_train_then_eval(tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    bev("scenes a.json --count 10 --size 16")
    options = "--preset small --latent 8 --epochs 2 --obstacle-z -1 --learning-rate 0.01"
    result = bev(f"train a.json scan.bin --synthetic 5 -o m.safetensors {options} --json")
    assert (result["trained_on"], result["held_out"]) == (8 + 1 + 4, 2 + 0 + 1)
    design = load_model("m.safetensors").design
    assert [*vars(design).values()] == ["small", 8, GridSpec(16), -1]

    result = bev("eval drive.mcap --model m.safetensors --baselines a.json -o a.png --json")
    rows = [(row["model"], row["latent"]) for row in result["models"]]
    assert rows == [("m.safetensors", 8), ("PCA", 8), ("mean grid", 0)]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("project scan.bin small.json", "small.json exists"),
        ("project nothing.bin a.json", "nothing.bin: No such file"),
        ("project scan.bin a.json --y-range 3 -3", "y range"),
        ("project scan.bin a.json --z-offset nan", "z offset"),
        ("project small.json a.json --size 32", "already holds grids"),
        ("train small.json -o a.safetensors --preset huge", "expected one of tiny"),
        ("train small.json -o a.safetensors --channel-weights 0 0 0 0 0 0", "not all 0"),
        ("eval small.json", "has 16 x 16 cells .* expected 64 x 64"),
        ("eval scan.bin --sample 1 -o a.png", "no sample 1"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(tmp_path, line, cause):
    bev("project scan.bin small.json --size 16")
    before = {*tmp_path.iterdir()}
    with pytest.raises(SerlicError, match=cause):
        bev(line)
    assert {*tmp_path.iterdir()} == before


def test_the_codec_needs_no_bev_and_a_robot_no_torch():
    code = f"""
import sys, serlic_ros.codec, serlic_ros.io
assert "serlic_ros.bev" not in sys.modules
{re.findall("```python(.*?)```", MANUAL, re.DOTALL)[0]}
assert "torch" not in sys.modules and latent.shape == (64,)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manual_names_every_option():
    for command in get_command(app).commands["bev"].commands.values():
        options = [o for p in command.params for o in p.opts if o.startswith("-")]
        assert [option for option in options if f"`{option}`" not in MANUAL] == []

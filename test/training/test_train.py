import json
import signal
import subprocess
import sys
import weakref

import numpy as np
import pytest

from serlic_ros import decode, encode
from serlic_ros.model.store import load_model
from serlic_ros.simulate import scan

pytest.importorskip("torch", reason="needs the train extra")

from serlic_ros.training.sampling import draw_sample

TRAIN = [sys.executable, "-m", "serlic_ros.cli", "train"]


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """Scans from a sensor whose lasers have offsets of their own, which `general` cannot know."""
    folder = tmp_path_factory.mktemp("scans")
    for frame in range(5):
        points = scan(frame=frame, lines=16, columns=600).points
        intensity = points["intensity"] // 8 * 3 + points["ring"] % 3
        columns = [points["x"], points["y"], points["z"], intensity, points["ring"]]
        np.stack(columns, axis=1).astype("<f4").tofile(folder / f"{frame}.pcd.bin")
    return folder


def train(*arguments):
    return subprocess.run(
        [*TRAIN, *map(str, arguments)], capture_output=True, text=True, check=False
    )


def test_tuning_saves_coded_bits_and_is_repeatable(scans, tmp_path):
    runs = [train(scans, "-o", tmp_path / name, "--steps", 150, "--json") for name in "ab"]
    result = json.loads(runs[0].stdout)
    assert (result["frames_trained_on"], result["frames_aside"]) == (4, 1)
    assert result["after"]["reflectance"] < 0.9 * result["before"]["reflectance"]
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_changed_preset_trains_from_scratch(scans, tmp_path):
    changes = ["--set", "context=paper-range", "--set", "blocks=1"]
    run = train(scans, "-o", tmp_path / "m", "--preset", "paper-light", *changes, "--steps", 5)
    assert "reflectance" in run.stdout, run.stderr
    config = load_model(tmp_path / "m").config
    assert (config.context, config.blocks, config.width) == ("paper-range", 1, 64)


def test_ctrl_c_leaves_a_model_that_works(scans, tmp_path):
    command = [*TRAIN, scans, "-o", tmp_path / "m", "--steps", "4000", "--batch", "512", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job ignores SIGINT, and its children would too.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, **pipes) as process:
        signal.signal(signal.SIGINT, before)
        next(line for line in process.stderr if line.startswith("step"))
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate()
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert 0 < json.loads(output)["steps"] < 4000
    cloud = scan(lines=16, columns=100)
    assert decode(encode(cloud, 0, tmp_path / "m")) == cloud


def test_mistakes_are_named_and_overwrite_nothing(scans, tmp_path):
    (tmp_path / "old").write_bytes(b"mine")
    new = ["-o", tmp_path / "new"]
    for arguments, cause in [
        ([scans, "-o", tmp_path / "old"], "exists"),
        ([scans, *new, "--preset", "huge"], "expected one of general"),
        ([scans, *new, "--preset", "sensor", "--set", "width=7"], "width is 7"),
        ([scans / "0.pcd.bin", *new], "at least 2 clouds"),
    ]:
        run = train(*arguments)
        assert (run.returncode, cause in run.stderr, "Traceback" in run.stderr) == (1, True, False)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("old", b"mine")]


def test_a_long_input_is_sampled_from_end_to_end_and_never_held_whole():
    alive, most = weakref.WeakValueDictionary(), 0

    def drive():
        nonlocal most
        for frame in range(200):
            alive[frame] = cloud = scan(frame=frame, lines=8, columns=100)
            most = max(most, len(alive))
            yield cloud

    sample = draw_sample([drive()], np.random.default_rng(0), max_points=16_000)
    assert sample.frames_read == 200
    assert 15 <= len(sample.sources[0]) + len(sample.aside) <= most <= 30
    assert max(alive) > 150  # what is kept aside includes the latest frame that was drawn

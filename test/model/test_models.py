import json
import os
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
import safetensors.numpy

from fuzzing.models import Models
from fuzzing.target import sample
from serlic_ros import decode, encode
from serlic_ros.codec import Encoder, accept_model, describe
from serlic_ros.compare import broken_promises
from serlic_ros.errors import ModelError
from serlic_ros.model.files import MAX_FILE_BYTES, from_bytes, hash_of, to_bytes
from serlic_ros.model.store import load_model
from serlic_ros.simulate import scan

CLOUD = scan(lines=16, columns=100)
DECODE = (
    "import sys, serlic_ros; print(serlic_ros.decode(sys.stdin.buffer.read(), *sys.argv[1:]).width)"
)


def changed(base="general", settings=None, **tensors):
    """A shipped model's file with some tensors replaced, or removed by None."""
    config, calibration, original = from_bytes(load_model(base).data)
    arrays = {**original, **calibration._asdict(), **tensors}
    metadata = {"serlic": json.dumps({**asdict(config), **(settings or {})})}
    return safetensors.numpy.save({k: v for k, v in arrays.items() if v is not None}, metadata)


@pytest.mark.parametrize("name", ["general", "kitti", "nuscenes", "paper-light", "paper-standard"])
def test_each_shipped_model_codes_any_sensor_and_is_found_by_its_hash(name):
    frame = encode(CLOUD, model=name)
    assert describe(frame).model_hash == load_model(name).hash.hex()
    assert broken_promises(CLOUD, decode(frame), 0.001) == []
    assert Encoder(model=name).own_model == b""


@pytest.mark.parametrize(("name", "size"), [("paper-light", 111e3), ("paper-standard", 2.2e6)])
def test_the_papers_models_have_its_sizes(name, size):
    tensors = from_bytes(load_model(name).data)[2]
    assert sum(tensor.size for tensor in tensors.values()) == pytest.approx(size, rel=0.03)


@pytest.mark.parametrize("base", ["general", "kitti"])
def test_a_model_that_rules_out_the_true_values_still_round_trips(base, tmp_path):
    config, calibration, tensors = from_bytes(load_model(base).data)
    random = np.random.default_rng(0)
    wild = {name: random.normal(0, 1e5, tensor.shape) for name, tensor in tensors.items()}
    (tmp_path / "wild.safetensors").write_bytes(to_bytes(config, calibration, wild))
    frame = encode(CLOUD, 0, tmp_path / "wild.safetensors")
    assert describe(frame).model_hash
    assert decode(frame) == CLOUD


def test_a_seeded_sample_of_the_fuzzers_models():
    outcomes = sample(Models(), 400)
    assert min(outcomes["refused"], outcomes["accepted, and exact"]) > 40


def test_another_machine_needs_an_own_model_once(tmp_path):
    path = tmp_path / "my robot.safetensors"
    path.write_bytes(data := changed(line_prior=np.full((1, 256), 0.5, np.float32)))
    encoder = Encoder(model=path)
    assert encoder.own_model == data

    def elsewhere(*model):
        environment = {**os.environ, "SERLIC_MODEL_DIR": str(tmp_path / "elsewhere")}
        command = [sys.executable, "-c", DECODE, *model]
        return subprocess.run(
            command, input=encoder(CLOUD), env=environment, capture_output=True, check=False
        )

    assert (
        f"hash {hash_of(data).hex()}, which is not here: give its file"
        in elsewhere().stderr.decode()
    )
    assert int(elsewhere(path).stdout) == int(elsewhere().stdout) == CLOUD.width
    (kept,) = (tmp_path / "elsewhere").iterdir()
    assert kept.name == f"{hash_of(data).hex()}.safetensors"
    kept.write_bytes(load_model("general").data)
    assert b"MissingModelError" in elsewhere().stderr


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "not a serlic model"),
        (lambda: b"\x80\x04cos\nsystem\n", "not a serlic model"),
        (lambda: changed()[:-5], "not a serlic model"),
        (lambda: safetensors.numpy.save({"weight": np.zeros(3)}), "not a serlic model"),
        (lambda: bytes(MAX_FILE_BYTES + 1), f"limit is {MAX_FILE_BYTES}"),
        (lambda: changed(settings={"width": 1 << 30}), "width is 1073741824"),
        (lambda: changed(settings={"name": "../../x"}), "unexpected keyword argument 'name'"),
        (lambda: changed(settings={"blocks": 2}), "blocks.1.* has shape None"),
        (lambda: changed(line_prior=None), "'line_prior' has shape None"),
        (lambda: changed(extra=np.zeros(1, np.float32)), "'extra' has shape"),
        (lambda: changed(levels=np.zeros(257, np.float32)), r"'levels' has shape \(257,\)"),
        (lambda: changed(line_prior=np.full((1, 256), np.nan, np.float32)), "float32 numbers"),
        (lambda: changed(line_prior=np.zeros((1, 256))), "float32 numbers"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(make, cause):
    with pytest.raises(ModelError, match=cause):
        accept_model(make())

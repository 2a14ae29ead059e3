"""The GPU path. Only the last test needs a GPU."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from serlic_ros import decode, encode
from serlic_ros.codec import Encoder
from serlic_ros.codec.reflectance import probabilities
from serlic_ros.errors import DeviceError
from serlic_ros.simulate import scan

pytest.importorskip("numba_cuda", reason="needs the cuda extra")
cuda = pytest.importorskip("numba.cuda")

SIMULATE = """
import sys, serlic_ros
from serlic_ros.simulate import scan
cloud = scan(1, lines=4, columns=72)
frame = serlic_ros.encode(cloud, model=sys.argv[1])
assert serlic_ros.codec.describe(frame).model_hash
if sys.argv[2] == "encode":
    print(serlic_ros.encode(cloud, model=sys.argv[1], device="cuda") == frame)
else:
    print(serlic_ros.decode(frame, device="cuda") == serlic_ros.decode(frame))
"""


def test_the_ptx_holds_no_approximate_or_unrounded_float_instruction(monkeypatch):
    from numba.cuda import dispatcher
    from numba.cuda.typing.typeof import typeof

    from serlic_ros.codec.reflectance.cuda import kernel

    # The compiler asks the GPU only which architecture to compile for. This is a Jetson Orin's.
    target = SimpleNamespace(compute_capability=(8, 7))
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: target)
    encoder = Encoder()
    model, (points, (windows, *_), factors) = (
        encoder.model,
        encoder.build_contexts(scan()).reflectance.inputs(),
    )
    progress = probabilities.start_pass(model, windows, factors)
    scratch, rows = probabilities.new_scratch(model, 2), np.zeros((2, 2, 2, 2), np.float32)
    arguments = model.weights, points, windows, progress, scratch, rows, 0, True
    signature = tuple(map(typeof, arguments))
    ptx, _ = cuda.compile_ptx(kernel.predict, signature, cc=target.compute_capability)

    used = set(
        re.findall(r"^\s*([a-z]\w*(?:\.\w+)*\.f(?:16|32|64)(?:\.\w+)*)\s", ptx, re.MULTILINE)
    )
    exact = ("ld", "st", "mov", "selp", "setp", "min", "max", "abs", "neg", "copysign", "cvt")
    arithmetic = {name for name in used if name.split(".")[0] not in exact}
    assert {"fma.rn.f32", "mul.rn.f32", "add.rn.f32", "div.rn.f32"} <= arithmetic
    for name in arithmetic:
        assert re.fullmatch(r"(add|sub|mul|fma|div|sqrt)\.rn\.f(32|64)", name)
    assert not re.search(r"\.(approx|ftz|full)\b", ptx)


@pytest.mark.parametrize(("model", "way"), [("general", "decode"), ("kitti", "encode")])
def test_the_simulator_agrees_with_the_cpu(model, way):
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}
    command = [sys.executable, "-c", SIMULATE, model, way]
    assert subprocess.check_output(command, env=environment, text=True) == "True\n"


def test_the_simulators_fma_rounds_once():
    from serlic_ros.codec.reflectance.cuda.simulated import fma

    # The exact result is just under a tie. In a double it is the tie, which would round up.
    assert fma(1 + 2**-23, 2**-24 * (1 - 2**-23), 1 + 2**-23).value == 1 + 2**-23


@pytest.mark.skipif(cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_cuda_is_refused():
    with pytest.raises(DeviceError, match="no NVIDIA GPU"):
        encode(scan(), device="cuda")


@pytest.mark.skipif(not cuda.is_available(), reason="needs an NVIDIA GPU")
@pytest.mark.parametrize("model", ["general", "kitti", "paper-light", "paper-standard"])
def test_a_real_gpu_agrees_with_the_cpu(model):
    cloud = scan()
    frame = encode(cloud, model=model, device="cpu")
    assert encode(cloud, model=model, device="cuda") == frame
    assert decode(frame, device="cuda") == decode(frame, device="cpu")

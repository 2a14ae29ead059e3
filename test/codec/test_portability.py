"""Frames mean the same whatever code the kernels were compiled to, and wherever it is kept."""

import os
import subprocess
import sys

from serlic_ros import decode, encode
from serlic_ros.simulate import scan

DECODE = """
import sys, pathlib, serlic_ros
for path in map(pathlib.Path, sys.argv[1:]):
    path.with_suffix(".out").write_bytes(serlic_ros.decode(path.read_bytes()).data)
assert not {"torch", "rclpy"} & set(sys.modules)
"""
WARM_UP = """
from numba.core import event
from serlic_ros import codec, simulate
with event.install_recorder("numba:compile") as compiled:
    codec.warmup()
    loading = len(compiled.buffer)
    for precision in (0, 0.001):
        for organised in (False, True):
            codec.decode(codec.encode(simulate.scan(organised=organised), precision))
print(loading, len(compiled.buffer) - loading)
"""


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.check_output(command, env={**os.environ, **environment}, text=True)


def test_frames_from_this_cpu_decode_on_a_generic_one(tmp_path):
    cloud = scan(lines=16, columns=500)
    cases = [
        (0.001, "general"),
        (0, "general"),
        (0.01, "none"),
        (0.001, "kitti"),
        (0.001, "paper-light"),
    ]
    frames = {tmp_path / f"{i}.frame": encode(cloud, *case) for i, case in enumerate(cases)}
    for path, frame in frames.items():
        path.write_bytes(frame)
    python(DECODE, *frames, NUMBA_CPU_NAME="generic")
    for path, frame in frames.items():
        assert path.with_suffix(".out").read_bytes() == decode(frame).data


def test_after_a_warm_up_no_process_compiles_anything():
    assert python(WARM_UP).split()[1] == "0"
    assert python(WARM_UP).split() == ["0", "0"]


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    code = "from serlic_ros.codec.scan import arrange, np; print(arrange(np.int32([1, 0])).order)"
    assert python(code, SERLIC_CACHE_DIR=str(tmp_path / "file/cache")) == "[1 0]\n"

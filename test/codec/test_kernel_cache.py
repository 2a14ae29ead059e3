"""Kernels are compiled once, and kept wherever they can be."""

import os
import subprocess
import sys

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


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env={**os.environ, **environment}, text=True)


def test_after_a_warm_up_no_process_compiles_anything():
    assert python(WARM_UP).split()[1] == "0"
    assert python(WARM_UP).split() == ["0", "0"]


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    code = "from serlic_ros.codec.scan import arrange, np; print(arrange(np.int32([1, 0])).order)"
    assert python(code, SERLIC_CACHE_DIR=str(tmp_path / "file/cache")) == "[1 0]\n"


def test_threads_may_make_the_first_call_together():
    code = """
import sys
from concurrent.futures import ThreadPoolExecutor
from serlic_ros import decode, encode, simulate
frame = encode(simulate.scan(lines=8, columns=64))
sys.setswitchinterval(1e-6)
print(len({cloud.data for cloud in ThreadPoolExecutor(8).map(decode, [frame] * 8)}))
"""
    assert python(code) == "1\n"

"""Kernels are compiled once, and kept wherever they can be."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from serlic_ros import jit

PACKAGE = Path(jit.__file__).parent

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


def add(number):
    return number + 1000


def subtract(number):
    return number - 1000


def start(function, **options):
    """What a new process would compute, and whether it would have to compile."""
    compiled = jit.kernel(function, **options)
    return compiled(1), bool(compiled.stats.cache_misses)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SERLIC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def test_a_cache_that_cannot_be_written_is_no_error(cache):
    cache.touch()
    assert start(add) == (1001, True)


DAMAGE = {
    "empty": lambda data: b"",
    "one byte": lambda data: data[:1],
    "half": lambda data: data[: len(data) // 2],
    "a byte short": lambda data: data[:-1],
    "zeros": lambda data: bytes(len(data)),
    "a hole": lambda data: data[:100] + bytes(len(data[100:-100])) + data[100:][-100:],
    "the first bit": lambda data: bytes([data[0] ^ 1]) + data[1:],
    "a constant in the code": lambda data: data.replace(b"\xe8\x03\0\0", b"\xe9\x03\0\0") + b"\0",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_mended(cache, damage):
    assert start(add) == (1001, True)
    assert files_in(cache)
    for file in files_in(cache):
        file.write_bytes(DAMAGE[damage](file.read_bytes()))
        assert start(add) == (1001, True)
        assert start(add) == (1001, False)


def test_a_file_with_the_bytes_of_another_is_compiled_again(cache):
    start(add)
    (added,) = files_in(cache)
    start(subtract)
    (subtracted,) = set(files_in(cache)) - {added}
    shutil.copy(added, subtracted)
    assert start(subtract) == (-999, True)


def test_other_options_make_another_kernel(cache):
    assert [start(add, fastmath=fast)[1] for fast in (True, False, True)] == [True, True, False]


def test_a_kernel_follows_a_constant_in_any_folder(tmp_path, cache):
    folder = tmp_path / "serlic_ros/new/deep"
    folder.mkdir(parents=True)
    for name in ("__init__.py", "colcon_venv.py", "errors.py", "jit.py"):
        shutil.copy(PACKAGE / name, tmp_path / "serlic_ros")
    (folder.parent / "answer.py").write_text(
        "from serlic_ros import jit\n"
        "from serlic_ros.new.deep.constants import VALUE\n"
        "answer = jit.kernel(lambda: VALUE)\n"
    )
    (folder / ".#constants.py").symlink_to("an editor's lock")
    code = f"import os; os.chdir({str(tmp_path)!r}); from serlic_ros.new.answer import answer"
    for value in (1, 22):
        (folder / "constants.py").write_text(f"VALUE = {value}")
        assert python(f"{code}; print(answer())", PYTHONPATH="") == f"{value}\n"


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

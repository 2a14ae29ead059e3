"""Stored frames outlive releases, and mean the same on every CPU. See docs/format/golden.md."""

import os
import platform
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import llvmlite.binding
import pytest

import golden
from serlic_ros import decode
from serlic_ros.codec import Encoder, describe, self_test
from serlic_ros.codec.frame.container import MAGIC, seal, unseal
from serlic_ros.codec.frame.wire import VERSION
from serlic_ros.errors import FrameError, SerlicError

# Beside the host's own. On x86 these are AVX2 with FMA, and SSE2 without.
TARGETS = {"x86_64": ["haswell", "generic"], "aarch64": ["cortex-a53", "generic"]}
CHECK = """
import sys, golden, golden_previews
from numba.core.registry import cpu_target
count = golden.check()
assert golden_previews.check()
assert not {"torch", "rclpy"} & set(sys.modules)
print(count, cpu_target.target_context.codegen().magic_tuple()[1:])
"""


def test_each_frame_decodes_to_its_hash():
    assert golden.check() == len(list(golden.FOLDER.glob("frames/*.frame"))) > 0


@pytest.mark.parametrize("target", TARGETS.get(platform.machine(), ["generic"]))
def test_each_frame_decodes_to_its_hash_on_another_cpu(target):
    if target == "haswell" and not llvmlite.binding.get_host_cpu_features().get("avx2"):
        pytest.skip("this CPU cannot run AVX2")
    path = os.pathsep.join(sys.path)
    chosen = {"NUMBA_CPU_NAME": target, "NUMBA_CPU_FEATURES": "", "PYTHONPATH": path}
    command = [sys.executable, "-c", CHECK]
    output = subprocess.check_output(command, env=os.environ | chosen, text=True)
    count = len(golden.listed(golden.FOLDER / golden.FRAMES))
    assert output.splitlines()[-1] == f"{count} {(target, '')}"


def test_no_shipped_model_is_changed_removed_or_without_a_frame():
    pinned = golden.listed(golden.FOLDER / golden.MODELS)
    assert golden.shipped_hashes() == pinned, "a new model is a new file: run tools/golden.py add"
    for name, digest in pinned.items():
        assert describe(golden.load_frame(Path(name).stem)).model_hash == digest[:32]


@pytest.mark.parametrize("read", [decode, describe])
def test_a_frame_of_a_newer_version_says_to_upgrade(read):
    frame = bytearray(golden.load_frame("general-1"))
    frame[len(MAGIC)] = VERSION + 1
    with pytest.raises(FrameError, match=f"version {VERSION + 1}.*upgrade serlic_ros"):
        read(bytes(frame))


def test_the_self_test_notices_a_frame_that_decodes_wrong(tmp_path, monkeypatch):
    self_test(Encoder())
    envelope, sections = unseal(golden.load_frame("general-1"))
    (tmp_path / "wrong.frame").write_bytes(
        seal(replace(envelope, data_checksum=bytes(8)), sections)
    )
    monkeypatch.setitem(self_test.__globals__, "GOLDEN_FOLDER", tmp_path)
    with pytest.raises(SerlicError, match=r"self-test.*fails its checksum"):
        self_test(Encoder())


def test_the_tool_adds_what_is_missing_and_overwrites_nothing(tmp_path):
    folder = shutil.copytree(golden.FOLDER, tmp_path / "golden")
    hashes = folder / golden.FRAMES
    kept, lost = folder / "frames/few-points.frame", folder / "frames/empty-v2.frame"
    lines = hashes.read_text().splitlines(keepends=True)
    hashes.write_text(others := "".join(line for line in lines if line.split()[1] != lost.stem))
    kept.write_bytes(golden.load_frame("noise"))
    with pytest.raises(FileExistsError):
        golden.add(folder)
    lost.unlink()
    golden.add(folder)
    digest = golden.cloud_hash(decode(lost.read_bytes()))
    assert hashes.read_text() == f"{others}{digest}  {lost.stem}\n"
    with pytest.raises(SystemExit, match="few-points decodes to"):
        golden.check(folder)


WARM = """
import sys, golden, golden_cases
from numba.core.dispatcher import Dispatcher
from serlic_ros import codec

def compiled():
    modules = [m for name, m in sys.modules.items() if name.startswith("serlic_ros.codec")]
    kernels = {f for module in modules for f in vars(module).values() if isinstance(f, Dispatcher)}
    called = [f for f in kernels if not f.targetoptions.get("no_cpython_wrapper")]
    return {(f.__name__, signature) for f in called for signature in f.signatures}

codec.warmup()
warm = compiled()
golden.check()
for case in golden_cases.cases().values():
    codec.encode(*case()[:3])
print(len(warm) > 20, sorted(name for name, _ in compiled() - warm))
"""


def test_after_the_warm_up_no_cloud_needs_another_kernel():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", WARM], env=environment, text=True)
    assert output.splitlines()[-1] == "True []"

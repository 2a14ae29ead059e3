"""How far a piece of work raises this process's resident memory."""

import ctypes
import platform
import re
from collections.abc import Callable
from pathlib import Path

PROCESS = Path("/proc/self")


def peak_megabytes(work: Callable[[], object]) -> float | None:
    """None except on Linux with glibc: nothing else can reset the peak between codecs."""
    if platform.libc_ver()[0] != "glibc" or not (PROCESS / "clear_refs").exists():
        return None
    ctypes.CDLL(None).malloc_trim(0)  # or the work would reuse freed pages unseen
    (PROCESS / "clear_refs").write_text("5")
    before = _high_water_mark()
    work()
    return _high_water_mark() - before


def _high_water_mark() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", (PROCESS / "status").read_text())[0]) * 1024 / 1e6

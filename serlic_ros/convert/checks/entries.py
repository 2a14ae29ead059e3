"""Compare what the file system holds of two entries: kind, content, mode, time and attributes."""

import filecmp
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from serlic_ros.io.copies import kept_mode


def copy_faults(original: Path, copy: Path, follow: bool = False) -> Iterator[str]:
    """A folder's entries are not compared."""
    old, new = (os.stat(path, follow_symlinks=follow) for path in (original, copy))  # noqa: PTH116
    is_same = (stat.S_IFMT(old.st_mode), old.st_rdev) == (stat.S_IFMT(new.st_mode), new.st_rdev)
    if is_same and stat.S_ISLNK(old.st_mode):
        is_same = os.readlink(original) == os.readlink(copy)  # noqa: PTH115
    elif is_same and stat.S_ISREG(old.st_mode):
        filecmp.clear_cache()  # it trusts sizes and times
        is_same = filecmp.cmp(original, copy, shallow=False)
    if not is_same:
        yield f"{copy}: not a copy of {original}"


def attribute_faults(original: Path, output: Path, follow: bool = False) -> Iterator[str]:
    old, new = (os.stat(path, follow_symlinks=follow) for path in (original, output))  # noqa: PTH116
    mode = stat.S_IMODE(new.st_mode)
    if mode != kept_mode(old, new):
        yield f"{output}: its mode is {mode:04o}, and that of {original} {old.st_mode & 0o7777:04o}"
    if old.st_mtime_ns != new.st_mtime_ns:
        seconds = (new.st_mtime_ns - old.st_mtime_ns) / 1e9
        yield f"{output}: its time of change is {seconds:+.9g} s from that of {original}"
    if not stat.S_ISLNK(old.st_mode):
        for name, _ in _user_attributes(original) - _user_attributes(output):
            yield f"{output}: its extended attribute {name} is missing or changed"


def _user_attributes(path: Path) -> set[tuple[str, bytes]]:
    with suppress(AttributeError, OSError):  # not every system has them
        return {(n, os.getxattr(path, n)) for n in os.listxattr(path) if n.startswith("user.")}
    return set()

"""List the files of a folder."""

import re
from pathlib import Path

from serlic_ros.io.bags.storage import sidecars
from serlic_ros.io.output import is_bookkeeping


def entries_of(folder: Path) -> list[Path]:
    entries = {entry for entry in folder.iterdir() if not is_bookkeeping(entry)}
    entries -= {file for entry in entries for file in sidecars(entry)}
    return sorted(entries, key=_natural_order)


def files_of(path: Path) -> list[Path]:
    """Every file that belongs to the input at `path`."""
    if not path.is_dir():
        return [path, *sidecars(path)]
    return [file for entry in entries_of(path) for file in files_of(entry)]


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in files_of(path) if file.exists())


def _natural_order(path: Path) -> tuple[str, str]:
    """A sort key that puts rosbag2's `drive_2.mcap` before `drive_10.mcap`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(32), path.name), path.name

"""List the entries of a folder."""

import re
from pathlib import Path

from serlic_ros.io.bags.storage import sidecars

JOURNAL, PARTIAL = ".serlic-done", ".serlic-partial"


def is_bookkeeping(path: Path) -> bool:
    """Whether it is an output folder's journal, or a draft."""
    name = path.name
    return name == JOURNAL or (name.endswith(PARTIAL) and name[0] == "." and is_folder(path))


def is_folder(path: Path) -> bool:
    """One that is no link."""
    return not path.is_symlink() and path.is_dir()


def entries_of(folder: Path) -> list[Path]:
    return sorted((e for e in folder.iterdir() if not is_bookkeeping(e)), key=_natural_order)


def tree_of(folder: Path) -> list[Path]:
    """Every entry at any depth, each folder ahead of its own. Links are not followed."""
    entries = []
    for entry in entries_of(folder):
        entries += [entry, *(tree_of(entry) if is_folder(entry) else ())]
    return entries


def files_of(path: Path) -> list[Path]:
    """Every file that belongs to the bag or file at `path`."""
    if path.is_dir():
        return [entry for entry in tree_of(path) if entry.is_file()]
    return [path, *sidecars(path).values()]


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in files_of(path))


def _natural_order(path: Path) -> tuple[str, str]:
    """A sort key that puts rosbag2's `drive_2.mcap` before `drive_10.mcap`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(32), path.name), path.name

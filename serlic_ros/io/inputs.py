"""Tell what a path is, and what a folder holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from serlic_ros.errors import ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.storage import SUFFIXES, bag_suffix
from serlic_ros.io.folders import entries_of
from serlic_ros.io.scans import FORMATS, packed, scan_suffix

KNOWN = ", ".join([*SUFFIXES, *FORMATS, packed.SUFFIX])


@dataclass(frozen=True)
class ScanFile:
    path: Path


@dataclass(frozen=True)
class PackedFile:
    path: Path


@dataclass(frozen=True)
class OtherFile:
    path: Path


Input = Bag | ScanFile | PackedFile | OtherFile


def find_inputs(path: Path) -> list[Input]:
    """The bag or scan at `path`, or all that the folder holds at any depth, in natural order."""
    path.stat()
    inputs = list(_walk(path, ())) if path.is_dir() else [_identify(path)]
    if all(isinstance(item, OtherFile) for item in inputs):
        fault = "the folder holds no bag or scan" if path.is_dir() else "unknown file type"
        raise ReadError(f"{path}: {fault}; expected {KNOWN}")
    return inputs


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Input]:
    if folder.resolve() in above:
        raise ReadError(f"{folder}: the link leads back to a folder that holds it")
    if bag := Bag.in_folder(folder):
        yield bag
        return
    entries = entries_of(folder)
    bags = tuple(entry for entry in entries if bag_suffix(entry) and entry.is_file())
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry, (*above, folder.resolve()))
        else:
            yield _identify(entry, bags)


def _identify(path: Path, neighbours: tuple[Path, ...] = ()) -> Input:
    if path.name.startswith("._"):  # macOS leaves one beside each file that it copies
        return OtherFile(path)
    if bag_suffix(path):
        return Bag(path, neighbours=neighbours)
    if path.suffix.lower() == packed.SUFFIX:
        return PackedFile(path)
    return ScanFile(path) if scan_suffix(path) else OtherFile(path)

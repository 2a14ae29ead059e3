"""Tell what a path is, and what a folder holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from serlic_ros.errors import ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.storage import SUFFIXES, bag_suffix, sidecars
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


@dataclass(frozen=True)
class SpecialFile:
    """A link, a FIFO, a socket or a device. It is never opened."""

    path: Path


@dataclass(frozen=True)
class Folder:
    """One that is no bag."""

    path: Path
    error: OSError | None = None  # why it cannot be listed


Input = Bag | ScanFile | PackedFile | OtherFile | SpecialFile | Folder


def find_inputs(path: Path) -> list[Input]:
    """The bags and files at `path`, for reading: at any depth, through links, in natural order."""
    inputs = list_inputs(path, follow_links=True)
    for item in inputs:
        if isinstance(item, Folder) and item.error:
            raise item.error
    return [item for item in inputs if not isinstance(item, Folder | SpecialFile)]


def list_inputs(path: Path, follow_links: bool = False) -> list[Input]:
    """Everything at `path`, each folder ahead of its entries. `path` itself may be a link."""
    path.stat()
    if not (path.is_dir() or path.is_file()):
        raise ReadError(f"{path}: neither a file nor a folder")
    inputs = list(_walk(path, (), follow_links)) if path.is_dir() else [_identify(path)]
    if isinstance(inputs[0], Folder) and inputs[0].error:
        raise inputs[0].error
    if not any(isinstance(item, Bag | ScanFile | PackedFile) for item in inputs):
        fault = "the folder holds no bag or scan" if path.is_dir() else "unknown file type"
        if not follow_links and any(item.path.is_symlink() for item in inputs[1:]):
            fault += " (links in a folder are not followed: give what they lead to)"
        raise ReadError(f"{path}: {fault}; expected {KNOWN}")
    return inputs


def _walk(folder: Path, above: tuple[Path, ...], follow_links: bool) -> Iterator[Input]:
    if folder.resolve() in above:
        raise ReadError(f"{folder}: the link leads back to a folder that holds it")
    try:
        if bag := Bag.in_folder(folder):
            yield bag
            return
        entries = entries_of(folder)
        taken = [entry for entry in entries if follow_links or not entry.is_symlink()]
        files = {entry for entry in taken if entry.is_file()}
        folders = {entry for entry in taken if entry not in files and entry.is_dir()}
    except OSError as error:
        yield Folder(folder, error)
        return
    yield Folder(folder)
    bags = tuple(entry for entry in entries if bag_suffix(entry) and entry in files)
    parts_of_bags = {file for path in bags for file in sidecars(path).values()}
    for entry in entries:
        if entry in folders:
            yield from _walk(entry, (*above, folder.resolve()), follow_links)
        elif entry not in parts_of_bags:
            yield _identify(entry, bags) if entry in files else SpecialFile(entry)


def _identify(path: Path, neighbours: tuple[Path, ...] = ()) -> Input:
    if path.name.startswith("._"):  # macOS leaves one beside each file that it copies
        return OtherFile(path)
    if bag_suffix(path):
        return Bag(path, neighbours=neighbours)
    if path.suffix.lower() == packed.SUFFIX:
        return PackedFile(path)
    return ScanFile(path) if scan_suffix(path) else OtherFile(path)

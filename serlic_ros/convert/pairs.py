"""Pair each bag, file and folder of an input with its output."""

import stat
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.storage import bag_suffix, sidecars
from serlic_ros.io.folders import entries_of, size_of
from serlic_ros.io.inputs import Folder, Input, SpecialFile, list_inputs
from serlic_ros.io.output import OutputError
from serlic_ros.io.scans import scan_suffix

_SCAN_SUFFIXES = (".bin", ".pcd", ".ply", ".las", ".laz", ".e57", ".xyz", ".csv", ".npy")

# Takes an input and its output's folder. Gives the name of a file that is coded, or else None.
Namer = Callable[[Input, Path], str | None]


@dataclass
class Pair:
    item: Input
    target: Path
    is_coded: bool  # a scan or a `.serlic` file, unlike a bag or what is only copied
    size: int = 0
    twin: "Pair | None" = None  # an earlier one, of which the input is a hard link
    names: set[str] = field(default_factory=set)  # of the outputs in a folder

    def is_shared(self) -> bool:
        """Whether the output folder holds more than this input's outputs."""
        entries = entries_of(self.target)
        parts_of_bags = {file for entry in entries for file in sidecars(entry).values()}
        return any(e.name not in self.names and e not in parts_of_bags for e in entries)


def make_pairs(source: Path, target: Path, coded_name: Namer) -> list[Pair]:
    """Each folder comes ahead of its entries. One file goes into `target` if that is a folder."""
    first, *others = list_inputs(source)
    if not isinstance(first, Folder):
        if target.is_dir() and not source.is_dir():
            return [_pair(first, target, coded_name)]
        pair = _pair(first, target.parent, coded_name)
        pair.target = target
        return [pair]
    pairs = [Pair(first, target, is_coded=False)]
    folders, by_inode = {source: pairs[0]}, dict[object, Pair]()
    for item in others:
        folder = folders[item.path.parent]
        pairs.append(pair := _pair(item, folder.target, coded_name))
        folder.names.add(pair.target.name)
        if isinstance(item, Folder):
            folders[item.path] = pair
        elif (key := _link_key(pair)) and by_inode.setdefault(key, pair) is not pair:
            pair.twin = by_inode[key]
    path, count = Counter(pair.target for pair in pairs).most_common(1)[0]
    if count > 1:
        names = " and ".join(str(pair.item.path) for pair in pairs if pair.target == path)
        raise OutputError(f"{names} would both become {path}; move one of them away")
    return pairs


def check_output_name(pair: Pair) -> None:
    """Nothing is written under the name of another format."""
    source, target = pair.item.path, pair.target
    if not isinstance(pair.item, Bag | Folder) or (source.is_dir() and target.is_dir()):
        return
    suffix = None if source.is_dir() else bag_suffix(source)
    is_scan = target.suffix.lower() in _SCAN_SUFFIXES and source.suffix != target.suffix
    if is_scan or (bag_suffix(target) != suffix and (suffix or source.suffix != target.suffix)):
        form = f"end in {suffix}" if suffix else "name a folder"
        advice = f"; `serlic export {source} FOLDER` writes its clouds as scan files" * is_scan
        raise OutputError(f"{source} keeps its format, so the output {target} must {form}{advice}")


def _pair(item: Input, folder: Path, coded_name: Namer) -> Pair:
    name = coded_name(item, folder)
    pair = Pair(item, folder / (name or item.path.name), is_coded=bool(name))
    if not isinstance(item, Folder | SpecialFile):
        with suppress(OSError):  # reading it will tell
            pair.size = size_of(item.path)
    return pair


def _link_key(pair: Pair) -> object:
    """The same for the names of one file, if they have the same output."""
    path = pair.item.path
    status = path.lstat()
    if status.st_nlink < 2 or not stat.S_ISREG(status.st_mode) or sidecars(path):
        return None
    kind = type(pair.item), scan_suffix(path), bag_suffix(path), pair.is_coded
    return status.st_dev, status.st_ino, kind

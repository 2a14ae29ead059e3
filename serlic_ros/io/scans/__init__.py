"""Files of one cloud each. A file's name tells its format."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from serlic_ros.errors import CloudError, ReadError
from serlic_ros.io.scans import pcd, ply, raw
from serlic_ros.io.scans.parts import ScanParts
from serlic_ros.io.scans.raw import Columns


class Format(NamedTuple):
    name: str
    render: Callable[[ScanParts], bytes]


FORMATS = {
    ".pcd.bin": Format("nuScenes", raw.render),
    ".bin": Format("KITTI", raw.render),
    ".pcd": Format("PCD", pcd.render),
    ".ply": Format("PLY", ply.render),
}
_PARSERS = {".pcd": pcd.parse, ".ply": ply.parse}


def scan_suffix(path: Path) -> str | None:
    name = path.name.lower()
    return next((suffix for suffix in FORMATS if name.endswith(suffix)), None)


def is_bin(path: Path) -> bool:
    return path.name.lower().endswith(".bin")


def is_no_scan(path: Path, columns: Columns | None = None) -> bool:
    """Whether it is a `.bin` file that shows no scan of `columns`, nor of those of its name."""
    try:
        if is_bin(path):
            raw.find_columns(path, columns)
    except raw.NoScanError:
        return True
    except OSError:  # whoever reads it reports that
        pass
    return False


def read_scan(path: Path, columns: Columns | None = None) -> ScanParts:
    """`columns` are those of a `.bin` file, which raises `NoScanError` if it holds no scan."""
    found = raw.find_columns(path, columns, is_trusted=True) if is_bin(path) else None
    return parse_scan(path.read_bytes(), path, found, is_given=found == columns)


def parse_scan(
    data: bytes, path: Path, columns: Columns | None = None, is_given: bool = False
) -> ScanParts:
    """`data` is the content of the file at `path`. A `.bin` file needs its `columns`."""
    suffix = scan_suffix(path) or ""
    try:
        return raw.parse(data, columns, is_given) if columns else _PARSERS[suffix](data)
    except (ReadError, CloudError) as error:
        raise ReadError(f"{path}: not a readable {FORMATS[suffix].name} scan: {error}") from None

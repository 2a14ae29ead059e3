"""Files of one cloud each. A file's name tells its format."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from serlic_ros.errors import CloudError, ReadError
from serlic_ros.io.scans import pcd, ply, raw
from serlic_ros.io.scans.scan import Scan


class Format(NamedTuple):
    name: str
    parse: Callable[[bytes], Scan]
    render: Callable[[Scan], bytes]


FORMATS = {
    ".pcd.bin": Format("nuScenes", raw.parse_nuscenes, raw.render),
    ".bin": Format("KITTI", raw.parse_kitti, raw.render),
    ".pcd": Format("PCD", pcd.parse, pcd.render),
    ".ply": Format("PLY", ply.parse, ply.render),
}


def scan_suffix(path: Path) -> str | None:
    return next((suffix for suffix in FORMATS if path.name.lower().endswith(suffix)), None)


def parse_scan(data: bytes, path: Path) -> Scan:
    """`data` is the content of the file at `path`."""
    kind = FORMATS[scan_suffix(path) or ""]
    try:
        return kind.parse(data)
    except (ReadError, CloudError) as error:
        raise ReadError(f"{path}: not a readable {kind.name} scan: {error}") from None

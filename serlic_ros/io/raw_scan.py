"""KITTI and nuScenes scans: rows of float32 with no header.

The name gives the layout. The values are checked against it, since a file's size often fits both.
"""

from pathlib import Path

import numpy as np

from serlic_ros.cloud import Cloud, Header
from serlic_ros.errors import ReadError

KITTI = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])
NUSCENES = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity", "ring")])


def read_raw_scan(path: Path) -> Cloud:
    """Read a nuScenes scan if the name ends in `.pcd.bin`, and a KITTI scan otherwise."""
    data = path.read_bytes()
    if path.name.lower().endswith(".pcd.bin"):
        kind, layout, frame_id = "nuScenes", NUSCENES, "LIDAR_TOP"
        hint = "; a KITTI scan's name must end in plain .bin"
    else:
        kind, layout, frame_id = "KITTI", KITTI, "velodyne"
        hint = "; a nuScenes scan's name must end in .pcd.bin"
    fault = _fault(data, layout)
    if fault:
        raise ReadError(f"{path}: not a {kind} scan, as {fault}{hint}")
    return Cloud.from_points(np.frombuffer(data, layout), Header(frame_id=frame_id))


def _fault(data: bytes, layout: np.dtype) -> str | None:
    """Why `data` cannot be points of `layout`, if it cannot."""
    if len(data) % layout.itemsize:
        return f"its {len(data)} bytes are no multiple of {layout.itemsize}"
    points = np.frombuffer(data, layout)
    if layout == NUSCENES and not np.isin(points["ring"], np.arange(256)).all():
        return "its fifth column holds no ring numbers"
    if layout == KITTI and data.strip(b"\0") and not _fault(data, NUSCENES):
        return "every fifth value is a ring number"
    if (points["intensity"] < 0).any():
        return "its fourth column, the intensity, has negative values"
    return None

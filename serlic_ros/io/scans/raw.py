"""KITTI and nuScenes scans: rows of float32 with no header.

The name gives the layout. The values are checked against it, since a file's size often fits both.
"""

import numpy as np

from serlic_ros.cloud import Cloud, Header
from serlic_ros.errors import ReadError
from serlic_ros.io.scans.scan import Scan

KITTI = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])
NUSCENES = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity", "ring")])


def parse_kitti(data: bytes) -> Scan:
    if fault := _fault(data, KITTI):
        raise ReadError(f"{fault}; a nuScenes scan's name must end in .pcd.bin")
    return Scan(Cloud.from_points(np.frombuffer(data, KITTI), Header(frame_id="velodyne")))


def parse_nuscenes(data: bytes) -> Scan:
    if fault := _fault(data, NUSCENES):
        raise ReadError(f"{fault}; a KITTI scan's name must end in plain .bin")
    return Scan(Cloud.from_points(np.frombuffer(data, NUSCENES), Header(frame_id="LIDAR_TOP")))


def render(scan: Scan) -> bytes:
    return scan.cloud.data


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

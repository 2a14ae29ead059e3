"""`.bin` files: rows of float32 with no header, as KITTI's and nuScenes' scans are.

Labels, weights and firmware go by that name too, so the values must show that a file is a scan.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from serlic_ros.cloud import MAX_BYTES, MAX_FIELDS, MAX_POINTS, Header
from serlic_ros.errors import CloudError, ReadError
from serlic_ros.io.scans.parts import ScanParts, make_cloud, packed_fields

Columns = tuple[str, ...]

KITTI = ("x", "y", "z", "intensity")
NUSCENES = (*KITTI, "ring")
ADVICE = (
    "if it is one, name its float32 columns, as in `serlic compress --columns "
    'x,y,z,intensity,time` or `read(path, columns="x,y,z,intensity,time")`'
)
_FLOAT32, _AXES = 7, ("x", "y", "z")
_FRAME_IDS: dict[Columns, str] = {KITTI: "velodyne", NUSCENES: "LIDAR_TOP"}
_SAMPLE_RUNS, _RUN_ROWS = 8, 210  # the rows are a multiple of each of `_STRIDES`
_STRIDES = (2, 3, 5, 7)
_SMALLEST, _LARGEST = 1e-18, 1e9  # bytes that are no floats mostly read as numbers beyond these


class NoScanError(ReadError):
    """A `.bin` file holds something else, or columns that nobody has named."""


def checked_columns(names: str | Iterable[str] | None) -> Columns | None:
    if names is None:
        return None
    columns = tuple(n.strip() for n in (names.split(",") if isinstance(names, str) else names))
    is_named = all(name.isprintable() and name and "," not in name for name in columns)
    if not (is_named and {*_AXES} <= {*columns} and len({*columns}) == len(columns) <= MAX_FIELDS):
        raise CloudError(
            f"the columns are {names!r}; expected distinct names between commas, with x, y and z "
            "among them, such as x,y,z,intensity,time"
        )
    return columns


def find_columns(path: Path, given: Columns | None, is_trusted: bool = False) -> Columns:
    """The `given` ones or those that the name stands for, whichever a sample of the file fits.

    With `is_trusted`, the given ones need only make sense as numbers. Raises `NoScanError`.
    """
    usual = NUSCENES if path.name.lower().endswith(".pcd.bin") else KITTI
    faults = []
    for columns in filter(None, (given, usual)):
        fault = _fault(path, columns, is_given=columns is given, is_trusted=is_trusted)
        if not fault:
            return columns
        faults.append(f"no scan of {','.join(columns)}: {fault}")
    raise NoScanError(f"{path}: {faults[0]}; {ADVICE}")


def parse(data: bytes, columns: Columns, is_given: bool) -> ScanParts:
    fields = packed_fields([(name, _FLOAT32, 1) for name in columns])
    count, rest = divmod(len(data), fields[-1].end)
    if rest:
        raise ReadError("it changed while it was read")
    cloud = make_cloud(fields, data, 1, count, header=Header(frame_id=_FRAME_IDS.get(columns, "")))
    # The columns are a guess unless the user gave them.
    return ScanParts(cloud, rounding="default" if is_given else "on request")


def render(scan: ScanParts) -> bytes:
    return scan.cloud.data


def _fault(path: Path, columns: Columns, is_given: bool, is_trusted: bool) -> str | None:
    size, step = path.stat().st_size, 4 * len(columns)
    if size % step:
        return f"its {size} bytes are no multiple of {step}"
    if size > min(MAX_BYTES, MAX_POINTS * step):
        return f"its {size} bytes are past the limits of a cloud"
    if not size:
        return None
    with np.errstate(all="ignore"):  # signalling NaNs
        rows = _sample(path, size // step, step).astype(float)
    xyz = rows[:, [columns.index(axis) for axis in _AXES]]
    is_return = np.isfinite(xyz).all(axis=1) & xyz.any(axis=1)
    sizes = np.abs(xyz[is_return][xyz[is_return] != 0])
    if not sizes.size:
        return None if np.isnan(xyz).any() or (is_given and is_trusted) else "it has no positions"
    if np.mean((sizes < _SMALLEST) | (sizes > _LARGEST)) > 0.05:
        return "its values are no positions"
    if is_given and is_trusted:
        return None
    if not is_given:
        intensity = rows[is_return, 3]
        if np.mean((intensity < 0) & (intensity != -1)) > 0.05:
            return "its fourth column, the intensity, has many negative values"
        if columns == NUSCENES and not np.isin(rows[is_return, 4], np.arange(256)).all():
            return "its fifth column holds no ring numbers"
    return _period_fault(rows, is_return, columns)


def _sample(path: Path, count: int, step: int) -> np.ndarray:
    """Runs of rows from all over the file."""
    runs = range(0, count, _RUN_ROWS)
    pieces = []
    with path.open("rb") as stream:
        for first in runs[:: -(-len(runs) // _SAMPLE_RUNS)]:
            stream.seek(first * step)
            pieces.append(stream.read(_RUN_ROWS * step))
    data = b"".join(pieces)
    return np.frombuffer(data, "<f4", len(data) // step * step // 4).reshape(-1, step // 4)


def _period_fault(rows: np.ndarray, is_return: np.ndarray, columns: Columns) -> str | None:
    """In rows of the right length the columns differ from one another, and the rows do not."""
    width, returns = len(columns), np.sort(rows[is_return], axis=0).T
    least = min(0.05 + 3 / np.sqrt(is_return.sum()), 0.3)
    for shift in (shift for shift in range(1, width) if not width % shift):
        if all(_distance(returns[i], returns[i + shift]) < least for i in range(width - shift)):
            return "its columns hold the same kind of numbers"
    for stride in _STRIDES:
        is_first = np.arange(len(rows)) % stride == 0
        first, others = rows[is_return & is_first], rows[is_return & ~is_first]
        if count := min(len(first), len(others)):
            # Not z, which may well repeat with the lasers.
            pairs = [(first[:, i], others[:, i]) for i in map(columns.index, "xy")]
            if all(_distance(np.sort(a), np.sort(b)) > 0.2 + 1.5 / count**0.5 for a, b in pairs):
                return "its points have more columns than that"
    return None


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    """Kolmogorov and Smirnov's, between two sorted samples: 0 if alike, and 1 if apart."""
    both = np.concatenate([a, b])
    below = a.searchsorted(both, "right") / len(a) - b.searchsorted(both, "right") / len(b)
    return float(np.abs(below).max())

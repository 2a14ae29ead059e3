"""A cloud as the plain arrays that the peers take, and the check of what they give back."""

from dataclasses import replace
from typing import Any

import numpy as np

from serlic_ros.bench.workload import UnsuitedError
from serlic_ros.cloud import Cloud
from serlic_ros.compare import broken_promises

AXES = ("x", "y", "z")
Columns = dict[str, np.ndarray]


def split(cloud: Cloud) -> Columns:
    """Each field as a contiguous array in native byte order."""
    if not cloud.fields or any(field.count != 1 for field in cloud.fields):
        raise UnsuitedError("needs fields of one value each")
    points = cloud.points
    return {
        name: points[name].astype(points.dtype[name].newbyteorder("="))
        for name in points.dtype.names or ()
    }


def has_xyz(columns: Columns) -> bool:
    return all(axis in columns and columns[axis].dtype.kind == "f" for axis in AXES)


def on_grid(values: np.ndarray, precision: float) -> np.ndarray:
    """Finite coordinates in steps of `precision`."""
    steps = np.rint(values.astype(np.float64) / precision)
    if np.abs(steps).max(initial=0) >= 2**31 - 1:
        raise UnsuitedError("the coordinates do not fit a 32-bit grid")
    return steps.astype(np.int32)


def split_returns(cloud: Cloud, precision: float) -> tuple[np.ndarray, np.ndarray, Columns]:
    """For a peer with no missing returns: which points have one, their grid, their other fields."""
    columns = split(cloud)
    if not precision:
        raise UnsuitedError("has no exact mode")
    if not has_xyz(columns):
        raise UnsuitedError("needs floating-point x, y and z")
    xyz = np.stack([columns.pop(axis) for axis in AXES], axis=1)
    kept = np.isfinite(xyz).all(axis=1)
    if not kept.any():
        raise UnsuitedError("needs a finite point")
    return kept, on_grid(xyz[kept], precision), {name: v[kept] for name, v in columns.items()}


def as_uint16(values: np.ndarray) -> tuple[np.ndarray, int] | None:
    """Whole numbers and their scale, if `(numbers / scale)` gives the values back exactly."""
    for scale in (1, 100, 255):
        with np.errstate(all="ignore"):
            numbers = np.rint(values.astype(np.float64) * scale).astype(np.uint16)
            if (numbers / scale).astype(values.dtype).tobytes() == values.tobytes():
                return numbers, scale
    return None


def losses(cloud: Cloud, decoded: Columns, precision: float, kept: Any = slice(None)) -> list[str]:
    """What `decoded`, the fields of the `kept` points, lacks or gets wrong."""
    rows = cloud.point_bytes()[kept]
    count, step = rows.shape
    original = replace(cloud, height=1, width=count, row_step=count * step, data=rows.tobytes())
    points = np.zeros(count, cloud.dtype)
    for name, values in decoded.items():
        points[name] = values
    restored = replace(original, data=points.view(f"V{step}").tobytes())
    found = ["points without a return"] if count < cloud.height * cloud.width else []
    problems = broken_promises(original, restored, precision)
    return found + ["padding" if "padding" in problem else problem for problem in problems]

"""The points of a cloud that can be drawn."""

from typing import NamedTuple

import numpy as np

from serlic_ros.cloud import Cloud
from serlic_ros.errors import CloudError

COLOURS = "turbo"
_SHADES = ("intensity", "reflect", "remission", "signal")  # parts of field names


class Drawable(NamedTuple):
    places: np.ndarray  # of each in the cloud
    xyz: np.ndarray  # float64 [3, returns]
    shade_name: str  # a field of intensities, or else z
    shade: np.ndarray

    def directions(self) -> tuple[np.ndarray, np.ndarray]:
        """Azimuth and elevation, in degrees."""
        x, y, z = self.xyz
        return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def find_returns(cloud: Cloud) -> Drawable:
    """Leaves out the missing ones, which drivers store as NaN or as the origin."""
    points = cloud.points
    names = [name for name in cloud.dtype.names or () if points[name].ndim == 1]
    if not {"x", "y", "z"} <= {*names}:
        raise CloudError(f"a picture needs the fields x, y and z; the cloud has {', '.join(names)}")
    xyz = np.array([points[axis] for axis in "xyz"], np.float64)
    index = np.flatnonzero(np.isfinite(xyz).all(axis=0) & xyz.any(axis=0))
    shades = [name for part in _SHADES for name in names if part in name.lower()]
    name = next((name for name in shades if len(np.unique(points[name][index])) > 1), "z")
    return Drawable(index, xyz[:, index], name, np.nan_to_num(points[name][index].astype(float)))


def usual_range(values: np.ndarray) -> tuple[float, float]:
    """Limits for a colour scale or an axis, which a few outliers do not stretch."""
    low, high = np.percentile(values, [1, 99]) if len(values) else (0, 1)
    return float(low), float(high if high > low else low + 1)

"""A cloud of any layout as one plain array."""

import numpy as np

from serlic_ros.cloud import REFLECTANCE_FIELDS, Cloud
from serlic_ros.errors import CloudError
from serlic_ros.jit import kernel

# Where a sensor has both, `reflectivity` is the calibrated one.
_FIELDS = sorted(REFLECTANCE_FIELDS, key=lambda name: name != "reflectivity")
_FARTHEST = 1e6  # keeps squares and cell numbers from overflowing


def find_points(cloud: Cloud, max_intensity: float = 0.0) -> np.ndarray:
    """float32 [returns, 4]: x, y, z, and reflectivity from 0 to 1.

    Missing returns, which drivers store as NaN or as the origin, are left out. With no
    `max_intensity`, it is the first of 1, 255 and 65,535 that holds the cloud's values.
    """
    source = cloud.points
    fields = {name.lower(): source[name] for name in cloud.dtype.names or ()}
    fields = {name: values for name, values in fields.items() if values.ndim == 1}
    if not len(source):
        return np.zeros((0, 4), np.float32)
    if not {*"xyz"} <= {*fields}:
        raise CloudError(f"a grid needs the fields x, y and z; the cloud has {', '.join(fields)}")
    candidates = (fields[name] for name in _FIELDS if name in fields)
    shade = next((values for values in candidates if (values > 0).any()), np.zeros(len(source)))

    points = np.empty((len(source), 4), np.float32)
    with np.errstate(all="ignore"):
        for column, values in enumerate([fields["x"], fields["y"], fields["z"], shade]):
            points[:, column] = values
    count, brightest = _keep_returns(points)
    if not max_intensity:
        is_fraction = brightest <= 1 and shade.dtype.kind == "f"
        max_intensity = 1 if is_fraction else 255 if brightest <= 255 else 65535
    _rescale(points[:count], np.float32(1 / max_intensity))
    return points[:count]


@kernel
def _keep_returns(points: np.ndarray) -> tuple[int, float]:
    """Move the returns to the front; gives their number and their highest reflectivity."""
    count, brightest = 0, 0.0
    for i in range(len(points)):
        x, y, z, shade = points[i, 0], points[i, 1], points[i, 2], points[i, 3]
        if 0 < abs(x) + abs(y) + abs(z) < _FARTHEST:
            shade = shade if 0 < shade < np.inf else 0
            points[count, 0], points[count, 1], points[count, 2], points[count, 3] = x, y, z, shade
            brightest = max(brightest, shade)
            count += 1
    return count, brightest


@kernel
def _rescale(points: np.ndarray, factor: np.float32) -> None:
    for i in range(len(points)):
        points[i, 3] = min(points[i, 3] * factor, 1)

"""Where a sensor stood in a cloud that has been moved.

A *pose* is float64 [4, 3]: the sensor's x, y and z axes and then its origin, in the cloud's frame.
"""

import numpy as np

from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.intrinsics import Doubles, element, fma
from serlic_ros.jit import inline

NO_POSE = np.empty((0, 3))  # the cloud is in the sensor's frame
ORIGIN = 3

Triple = tuple[Doubles, Doubles, Doubles]


def write_pose(writer: Writer, pose: np.ndarray) -> None:
    writer.number(len(pose) > 0)
    if len(pose):
        writer.doubles(*pose.ravel().tolist())


def read_pose(reader: Reader) -> np.ndarray:
    pose = np.reshape(reader.doubles(12), (4, 3)) if reader.number(1) else NO_POSE
    require(np.isfinite(pose).all(), "a sensor's pose is not finite")
    return pose


@inline
def origin_on(pose: np.ndarray, axis: int, scale: float) -> float:
    return element(pose, 3 * ORIGIN + axis) * scale


@inline
def to_sensor(pose: np.ndarray, scale: float, x: Doubles, y: Doubles, z: Doubles) -> Triple:
    """A point of the cloud in the sensor's frame. Both are `scale` times the cloud's own units."""
    x, y = x - origin_on(pose, 0, scale), y - origin_on(pose, 1, scale)
    z = z - origin_on(pose, 2, scale)
    return _dot(pose, 0, 1, x, y, z), _dot(pose, 3, 1, x, y, z), _dot(pose, 6, 1, x, y, z)


@inline
def share_on(pose: np.ndarray, axis: int, x: Doubles, y: Doubles, z: Doubles) -> Doubles:
    """How far a direction of the sensor's leads along an axis of the cloud."""
    return _dot(pose, axis, 3, x, y, z)


@inline
def _dot(pose: np.ndarray, first: int, step: int, x: Doubles, y: Doubles, z: Doubles) -> Doubles:
    rest = fma(y, element(pose, first + step), z * element(pose, first + 2 * step))
    return fma(x, element(pose, first), rest)

"""The sensors that can join a latent, in the fused vector's order, and the numbers of each."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from geometry_msgs.msg import QuaternionStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu


class FusedSensor(NamedTuple):
    kind: type
    numbers: Callable[[Any], list[float]]


def _parts(*items: Any) -> list[float]:
    """Vectors and quaternions, one after another."""
    return [getattr(item, axis) for item in items for axis in "xyzw" if hasattr(item, axis)]


def _imu(message: Imu) -> list[float]:
    return _parts(message.orientation, message.angular_velocity, message.linear_acceleration)


def _odometry(message: Odometry) -> list[float]:
    pose, twist = message.pose.pose, message.twist.twist
    return _parts(pose.position, pose.orientation, twist.linear, twist.angular)


def _heading(message: QuaternionStamped) -> list[float]:
    """The yaw's cosine and sine, which do not jump as the angle does."""
    x, y, z, w = _parts(message.quaternion)
    yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return [math.cos(yaw), math.sin(yaw)]


SENSORS = {
    "imu": FusedSensor(Imu, _imu),
    "odometry": FusedSensor(Odometry, _odometry),
    "heading": FusedSensor(QuaternionStamped, _heading),
}

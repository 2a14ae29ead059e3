"""A `Cloud` as a ROS message. `serlic_ros.cloud.as_cloud` goes the other way."""

from array import array
from typing import Any

from sensor_msgs.msg import PointCloud2, PointField

from serlic_ros.cloud import Cloud


def byte_array(data: bytes) -> array:
    """The one type that rclpy takes for `uint8[]` without looking at each element."""
    return array("B", data)


def stamp_seconds(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def to_message(cloud: Cloud) -> PointCloud2:
    message = PointCloud2(
        height=cloud.height,
        width=cloud.width,
        fields=[
            PointField(name=f.name, offset=f.offset, datatype=f.datatype, count=f.count)
            for f in cloud.fields
        ],
        is_bigendian=cloud.is_bigendian,
        point_step=cloud.point_step,
        row_step=cloud.row_step,
        is_dense=cloud.is_dense,
    )
    message.header.stamp.sec = cloud.header.stamp.sec
    message.header.stamp.nanosec = cloud.header.stamp.nanosec
    message.header.frame_id = cloud.header.frame_id
    message.data = byte_array(cloud.data)
    return message

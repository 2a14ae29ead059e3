"""Small clouds for the preview, and what it must make of them."""

from dataclasses import replace
from functools import cache

import numpy as np

from serlic_ros import Cloud, decode_stream, preview_stream, simulate
from serlic_ros.cloud import Header, Time


@cache
def street(frame=0, lines=16, columns=512):
    return simulate.scan(3, frame=frame, lines=lines, columns=columns)


def at_rest(frame):
    """The first scan of the street again, with other noise."""
    points = street().points.copy()
    stretch = 1 + np.random.default_rng(frame).normal(0, 0.0005, len(points))
    for axis in "xyz":
        points[axis] *= stretch
    return stamped(Cloud.from_points(points), 0.1 * frame)


def stamped(cloud, seconds):
    return replace(cloud, header=Header(Time(*divmod(round(seconds * 1e9), 10**9)), "lidar"))


def cloud_of(xyz, dtype="<f4", **others):
    columns = dict(zip("xyz", np.reshape(xyz, (-1, 3)).astype(dtype).T, strict=True)) | others
    points = np.empty(len(columns["x"]), [(name, v.dtype) for name, v in columns.items()])
    for name, values in columns.items():
        points[name] = values
    return Cloud.from_points(points)


def xyz_of(cloud):
    return np.stack([cloud.points[axis] for axis in "xyz"], axis=1).astype(np.float64)


def views_of(clouds, **settings):
    return list(decode_stream(preview_stream(clouds, **settings)))


def assert_voxels(view, cloud, voxel):
    """The view's points are the distinct values of round(xyz / voxel) * voxel, each once."""
    xyz = xyz_of(cloud)
    xyz = xyz[np.isfinite(xyz).all(axis=1) & xyz.any(axis=1)]
    expected = np.unique(np.rint(xyz / voxel) * voxel + 0.0, axis=0)
    found = xyz_of(view)
    assert sorted(found.tolist()) == sorted(expected.astype(view.dtype["x"]).tolist())
    assert view.header == cloud.header

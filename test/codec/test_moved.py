"""Scans that have been moved or merged keep the promises, and about their size."""

from dataclasses import replace

import numpy as np
import pytest
from moving import merged, moved, rotation

from serlic_ros import Cloud, decode, encode, encode_stream
from serlic_ros.codec.entropy.pco import pack
from serlic_ros.codec.frame.container import seal, unseal
from serlic_ros.codec.frame.wire import Reader
from serlic_ros.codec.geometry.coder import read_grid
from serlic_ros.compare import broken_promises
from serlic_ros.errors import FrameError
from serlic_ros.simulate import scan

UPRIGHT = np.eye(3)
POSES = {
    "nudged": (rotation(0, 0.003, 0), (0.02, 0, 0)),
    "shifted": (UPRIGHT, (1.0, -0.4, 1.7)),
    "tilted": (rotation(0.4, np.pi / 4, 2.0), (0, 0, 0)),
    "on its side": (rotation(0, np.pi / 2, 0), (0.3, 0, 0.5)),
    "far out": (rotation(2.0, 0.1, 1.0), (420, -310, 35)),
}


def sweep(seed=0, lines=16, names=None, **options):
    cloud = scan(seed, lines=lines, columns=900, **options)
    if names:
        cloud = Cloud.from_points(cloud.points[names].reshape(cloud.height, cloud.width))
    return moved(cloud, UPRIGHT, (0, 0, 0))


def size_of(cloud, precision=0.001):
    frame = encode(cloud, precision, "none")
    assert broken_promises(cloud, decode(frame), precision) == []
    return len(frame)


@pytest.mark.parametrize("pose", POSES.values(), ids=POSES)
@pytest.mark.parametrize(
    "options",
    [{}, {"organised": True}, {"names": ["x", "y", "z", "intensity"]}],
    ids=["rings", "organised", "no rings"],
)
def test_a_moved_scan_keeps_its_size(pose, options):
    cloud = sweep(**options)
    assert size_of(moved(cloud, *pose)) < 1.08 * size_of(cloud)


@pytest.mark.parametrize("names", [None, ["x", "y", "z"]], ids=["rings", "no rings"])
def test_so_does_one_in_utm_coordinates(names):
    cloud = sweep(names=names)
    in_utm = moved(cloud, rotation(1, 0.05, 0), (691_000.3, 5_334_000.7, 520), "f8")
    assert size_of(in_utm) < 1.05 * size_of(cloud)


@pytest.mark.parametrize("misses", ["moved", "zero", "nan"])
def test_missing_returns_cost_no_more_when_moved(misses):
    cloud = sweep(organised=True)
    points = cloud.points.copy()
    is_miss = np.isnan(points["x"]) | (np.random.default_rng(0).random(points.shape) < 0.1)
    for axis in "xyz":
        points[axis][is_miss] = 0
    cloud = replace(cloud, data=points.tobytes())
    points = moved(cloud, *POSES["far out"]).points.copy()
    for axis in "xyz" * (misses != "moved"):
        points[axis][is_miss] = 0 if misses == "zero" else np.nan
    assert size_of(replace(cloud, data=points.tobytes())) < 1.08 * size_of(cloud)


@pytest.mark.parametrize("names", [None, ["x", "y", "z", "intensity"]], ids=["rings", "no rings"])
@pytest.mark.parametrize("lasers", [(16, 16), (32, 8), (16, 32, 16)], ids=str)
def test_merged_scans_take_the_sum_of_their_sizes(lasers, names):
    clouds = [sweep(seed, lines, names) for seed, lines in enumerate(lasers)]
    poses = [(UPRIGHT, (0, 0, 0)), POSES["shifted"], (rotation(1, 0.5, 0), (-2, 0.5, 0.2))]
    together = merged([moved(cloud, *pose) for cloud, pose in zip(clouds, poses, strict=False)])
    assert size_of(together) < 1.08 * sum(map(size_of, clouds))


def test_a_stream_follows_a_sensor_through_a_map():
    clouds = [sweep(frame=frame) for frame in range(4)]
    in_map = [moved(c, rotation(0.2 * i, 0.1, 0), (50 + i, 20, 1)) for i, c in enumerate(clouds)]
    frames = list(encode_stream(in_map, 0.001, "none"))
    for cloud, source, frame in zip(in_map, clouds, frames, strict=True):
        assert broken_promises(cloud, decode(frame), 0.001) == []
        assert len(frame) < 1.08 * size_of(source)


@pytest.mark.parametrize("precision", [0, 1e-5, 0.05])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_bound_holds_in_the_clouds_own_axes(precision, dtype):
    size_of(moved(sweep(), rotation(0.4, 0.7, 2.0), (30, 20, 5), dtype), precision)


def test_rows_that_a_sort_by_time_has_scrambled_are_found():
    points = sweep(organised=True, names=["x", "y", "z"]).points.ravel()
    points = points[np.isfinite(points["x"])]
    order = np.argsort(np.arange(len(points)) // 8 + np.random.default_rng(0).random(len(points)))
    scrambled = moved(Cloud.from_points(points[order]), *POSES["far out"])
    least = 8 * size_of(Cloud.from_points(points)) / len(points) + np.log2(40320) / 8
    assert 8 * size_of(scrambled) / len(points) < 1.15 * least


@pytest.mark.parametrize("kind", ["noise", "line", "plane", "one point", "huge", "two points"])
def test_clouds_that_have_no_sensor_keep_the_promises(kind):
    random, steps = np.random.default_rng(0), np.arange(6000.0)
    xyz = {
        "noise": random.normal(100, 5, (3, 6000)),
        "line": np.outer([0.01, 0.02, 0], steps) + 7,
        "plane": np.array([steps % 80, steps // 80, 0 * steps]) / 8 + 3,
        "one point": np.full((3, 6000), 1.5),
        "huge": random.normal(0, 1e10, (3, 6000)).cumsum(axis=1) / 100,
        "two points": np.outer([1, 2, 3], 1 + steps % 2),
    }[kind]
    size_of(Cloud.from_points(np.rec.fromarrays(np.float32(xyz), names="x,y,z")))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("pose", POSES.values(), ids=POSES)
def test_a_scan_with_no_noise_and_one_range_keeps_the_promises(pose, dtype):
    azimuth, elevation = np.meshgrid(np.arange(512) * np.pi / 256, np.arange(-4, 4) / 16)
    xyz = 8 * np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)])
    size_of(moved(Cloud.from_points(np.rec.fromarrays(xyz, names="x,y,z")), *pose, dtype))


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (b"\x10", "holds 16 where the limit is 15"),
        (b"\x01\x10", "holds 16 where the limit is 15"),
        (b"\x01\x00\x00\x00", "rays for 0 points"),
        (b"\x00\x01\x01" + np.float32("inf").tobytes(), "pose is not finite"),
    ],
    ids=["parts", "first line", "empty part", "pose"],
)
def test_forged_parts_are_refused(parts, cause):
    envelope, sections = unseal(encode(moved(sweep(), *POSES["shifted"]), model="none"))
    reader = Reader(sections[2])
    assert (read_grid(reader).scale, reader.number()) == (1000, 2)
    sections[2] = bytes(sections[2][: -reader.left]) + parts
    with pytest.raises(FrameError, match=cause):
        decode(seal(envelope, sections))


def test_a_map_of_many_scans_is_no_larger_than_with_pcodec():
    scans = [sweep(seed, 64, ["x", "y", "z"]) for seed in range(4)]
    poses = [(rotation(0.07 * n, 0, 0), (5.0 * n, 2.0 * n, 0)) for n in range(24)]
    cloud = merged([moved(scans[n % 4], *pose) for n, pose in enumerate(poses)])
    axes = (np.rint(cloud.points[axis] * 1000).astype(np.int32) for axis in "xyz")
    assert size_of(cloud) < sum(len(pack(axis)) for axis in axes)

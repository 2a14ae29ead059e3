"""Fields that follow from what the decoder has cost next to nothing."""

import numpy as np
import pytest
from pcodec import ChunkConfig, standalone

from serlic_ros import decode, encode
from serlic_ros.codec import describe
from serlic_ros.compare import broken_promises
from serlic_ros.simulate import scan

POINTS = scan(lines=16, columns=900).points
PLACES = np.arange(len(POINTS))
RANGES = np.linalg.norm([POINTS[axis].astype(float) for axis in "xyz"], axis=0)
RANDOM = np.random.default_rng(0)


def with_fields(**fields):
    columns = {name: POINTS[name] for name in ("x", "y", "z", "intensity", "ring")} | fields
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def bits_of(name, points, precision=0.001):
    frame = encode(points, precision)
    assert broken_promises(points, decode(frame), precision) == []
    return 8 * describe(frame).bytes_by_field[name] / len(points)


@pytest.mark.parametrize("step", [2.304e-6, 2.665e-6, np.pi * 1e-6])
@pytest.mark.parametrize("start", [-0.1, 0.0])
def test_float_times_that_start_anew_with_each_packet(step, start):
    packets = np.float32(start + 1.3e-3 * np.arange(99) + RANDOM.uniform(0, 1e-5, 99))
    time = packets[PLACES // 384] + np.float32(step * (PLACES % 384))
    assert bits_of("time", with_fields(time=time)) < 0.5


def test_a_distance_in_floats():
    distance = np.float32(np.rint(RANGES / 0.002)) * np.float32(0.002)
    assert bits_of("distance", with_fields(distance=distance)) < 0.2


@pytest.mark.parametrize("factor", [RANGES**2 / 50, 2.7], ids=["by range", "fixed"])
def test_a_second_reflectance(factor):
    first = RANDOM.integers(20, 200, len(POINTS))
    points = with_fields(intensity=np.uint8(first), reflectivity=np.uint16(first * factor))
    assert bits_of("reflectivity", points) < 2.5


def test_colours_from_a_palette():
    palette = RANDOM.integers(0, 1 << 24, 16, np.uint32)
    assert bits_of("rgb", with_fields(rgb=RANDOM.choice(palette, len(POINTS)).view("f4"))) < 4.5


@pytest.mark.parametrize(
    "fields", [{}, {"range": np.uint32(np.rint(1000 * RANGES))}], ids=["plain", "with range"]
)
def test_a_coarser_precision_never_gives_a_larger_frame(fields):
    points, sizes = with_fields(**fields), []
    for precision in (0.001, 0.002, 0.005, 0.01, 0.03, 0.1, 1):
        sizes.append(len(frame := encode(points, precision)))
        assert broken_promises(points, decode(frame), precision) == []
        assert describe(frame).precision == precision
    assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize("voxel", [0.1, 0.125, 0.3, 0.5])
def test_the_centres_of_a_voxel_filter_take_less_than_with_pcodec(voxel):
    xyz = np.stack([scan().points[axis] for axis in "xyz"], axis=1)
    centres = np.float32((np.unique(np.floor(xyz / voxel), axis=0) + 0.5) * voxel).T
    packed = [
        standalone.simple_compress(np.int32(np.rint(1000 * a)), ChunkConfig()) for a in centres
    ]
    points = np.rec.fromarrays(centres, names="x,y,z")
    assert bits_of("xyz", points) + bits_of("(order)", points) < 8 * sum(map(len, packed)) / len(
        points
    )

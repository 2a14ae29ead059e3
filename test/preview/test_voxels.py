"""What a preview holds, for any cloud."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import serlic_ros
from previews import assert_voxels, cloud_of, street, views_of, xyz_of
from serlic_ros import Cloud, simulate
from serlic_ros.errors import CloudError
from serlic_ros.preview import PreviewEncoder, describe_preview

pytestmark = pytest.mark.filterwarnings("error")
RANDOM = np.random.default_rng(0)
STREET = xyz_of(street())
UTM = STREET + np.array([691_000.25, 5_334_000.75, 520])
CLOUDS = {
    "organised, with NaN": simulate.scan(lines=16, columns=256, organised=True),
    "empty": cloud_of([]),
    "no return": cloud_of([[np.nan, 0, 1], [0, 0, 0], [np.inf, 1, 1]]),
    "one point": cloud_of([1, 2, 3]),
    "one point in the sensor's voxel": cloud_of([0.01, 0, 0]),
    "a solid block": cloud_of(np.indices((12, 12, 12)).reshape(3, -1).T * 0.1 + 1),
    "one crowded voxel": cloud_of(np.ones((80_000, 3)), intensity=np.arange(80_000, dtype="u4")),
    "UTM": cloud_of(UTM, "<f8"),
    "UTM in float32": cloud_of(UTM),
    "wild points": cloud_of([*STREET, [3e38, 0, 0], [-1e20, 5, 5], [9e3, 0, 0], [9e3, 0, 0]]),
    "a thousand kilometres": cloud_of(RANDOM.uniform(-5e5, 5e5, (3000, 3)), "<f8"),
    "past any octree": cloud_of(RANDOM.uniform(-1, 1, (50, 3)) * 1e300, "<f8"),
    "big-endian": cloud_of(STREET, ">f4"),
    "integers": cloud_of(STREET * 10, "<i2"),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_any_cloud_becomes_its_voxels(name):
    clouds = [CLOUDS[name], street(), CLOUDS[name], CLOUDS[name]]
    for view, cloud in zip(views_of(clouds, voxel=0.1), clouds, strict=True):
        assert_voxels(view, cloud, 0.1)


@pytest.mark.parametrize("name", CLOUDS)
def test_any_cloud_keeps_to_a_budget(name):
    frames = list(serlic_ros.preview_stream([CLOUDS[name]] * 2 + [street()], frame_bytes=2000))
    assert max(map(len, frames)) <= 3000
    views = list(serlic_ros.decode_stream(frames))
    assert [view.width > 0 for view in views] == [name not in ("empty", "no return")] * 2 + [True]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        arrays(
            "f4", st.tuples(st.integers(0, 40), st.just(3)), elements=st.floats(-64, 64, width=32)
        )
        | arrays(
            "f4", (6, 3), elements=st.floats(min_value=-(2.0**120), max_value=2.0**120, width=32)
        ),
        min_size=1,
        max_size=3,
    ),
    st.floats(1e-4, 100),
)
def test_random_clouds_at_any_size(scans, voxel):
    clouds = [cloud_of(xyz) for xyz in scans]
    for view, cloud in zip(views_of(clouds, voxel=voxel), clouds, strict=True):
        assert_voxels(view, cloud, voxel)


def test_coordinates_are_float32_wherever_that_is_enough():
    near, far = views_of([cloud_of(STREET, "<f8"), CLOUDS["UTM"]], voxel=0.05)
    assert (near.dtype["x"], far.dtype["x"]) == (np.float32, np.float64)


def test_wild_points_cost_the_others_little_detail():
    wild = cloud_of([*STREET, *RANDOM.normal(0, 1e20, (100, 3))])
    frames = [PreviewEncoder(frame_bytes=2000)(cloud) for cloud in (cloud_of(STREET), wild)]
    assert describe_preview(frames[1]).voxel < 1.6 * describe_preview(frames[0]).voxel


def test_intensity_is_the_voxels_mean_in_the_sensors_units():
    xyz = np.repeat(RANDOM.integers(1, 30, (2000, 3)), 2, axis=0)
    intensity = 1000 + 100 * xyz[:, 0] + np.tile([-50, 50], 2000)
    (view,) = views_of([cloud_of(xyz, intensity=intensity.astype("u2"))], voxel=1)
    errors = view.points["intensity"] - (1000 + 100 * view.points["x"])
    assert abs(errors).max() < 0.2 * 2900
    assert abs(errors).mean() < 0.07 * 2900


def test_a_blank_intensity_gives_way_to_reflectivity():
    shades = np.where(STREET[:, 1] > 0, 200, 10).astype("u1")
    cloud = cloud_of(STREET, intensity=np.zeros(len(STREET), "f4"), reflectivity=shades)
    points = views_of([cloud], voxel=0.1)[0].points
    assert {*points["intensity"][points["y"] > 1]} == {200}
    assert {*points["intensity"][points["y"] < -1]} == {10}


@pytest.mark.parametrize("values", [[np.nan], [7.0], [np.inf, -np.inf, 1e300, -3e38, 3e38, 0]])
def test_odd_intensities_come_out_finite(values):
    cloud = cloud_of(STREET, intensity=np.resize(values, len(STREET)))
    assert np.isfinite(views_of([cloud], voxel=0.5)[0].points["intensity"]).all()


@pytest.mark.parametrize("layout", ["rgb", "rgba", "bytes", "fractions"])
def test_colour_is_kept(layout):
    xyz = RANDOM.integers(1, 25, (3000, 3))
    red, green, blue = 10 * xyz.T
    packed = (255 << 24 | red << 16 | green << 8 | blue).astype("<u4")
    fields = {
        "rgb": {"rgb": packed.view("<f4"), "intensity": red.astype("f4")},
        "rgba": {"rgba": packed},
        "bytes": {"red": red.astype("u1"), "green": green.astype("u1"), "blue": blue.astype("u1")},
        "fractions": {"r": red / 255, "g": green / 255, "b": blue / 255},
    }
    (view,) = views_of([cloud_of(xyz, **fields[layout])], voxel=1)
    colours = view.points["rgb"].view("<u4")[:, None] >> np.array([16, 8, 0]) & 255
    assert abs(colours - 10 * xyz_of(view)).max() <= 17


def test_a_cloud_without_xyz_is_refused_and_the_stream_goes_on():
    encoder = PreviewEncoder(voxel=0.2)
    frames = [encoder(street())]
    with pytest.raises(CloudError, match=r"needs the fields x, y and z.*range"):
        encoder(Cloud.from_points(np.ones(5, [("range", "f4")])))
    frames.append(encoder(street(1)))
    assert_voxels(list(serlic_ros.decode_stream(frames))[1], street(1), 0.2)


@pytest.mark.parametrize(
    "wrong",
    [{}, {"voxel": 0.1, "frame_bytes": 9}, {"voxel": 0}, {"voxel": np.nan}, {"frame_bytes": "9"}],
)
def test_bad_settings_are_refused_at_once(wrong):
    with pytest.raises(CloudError, match=r"voxel|frame_bytes"):
        serlic_ros.preview_stream([], **wrong)


@pytest.mark.parametrize("shade", [{"intensity": 0}, {"rgb": 0}, {"rgb": 0xFFFFFF}])
def test_a_large_cloud_with_no_surprises_decodes(shade):
    xyz = np.indices((300, 300, 1)).reshape(3, -1).T + 1
    cloud = cloud_of(xyz, **{name: np.full(len(xyz), value, "u4") for name, value in shade.items()})
    assert [view.width for view in views_of([cloud] * 3, voxel=1)] == [len(xyz)] * 3

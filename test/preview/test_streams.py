"""Key frames, references and budgets."""

import numpy as np
import pytest

import serlic_ros
from previews import assert_voxels, at_rest, cloud_of, stamped, street, xyz_of
from serlic_ros.errors import FrameError
from serlic_ros.preview import PreviewDecoder, PreviewEncoder, describe_preview
from serlic_ros.preview.encoder import NEAR
from serlic_ros.preview.frame import read_frame

DRIVE = [street(frame) for frame in range(44)]


def keys_of(frames):
    return [number for number, frame in enumerate(frames) if describe_preview(frame).is_key]


def geometry_bytes(frames):
    return sum(describe_preview(frame).bytes_by_field["xyz"] for frame in frames)


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (np.arange(42) * 0.1, [0, 20, 40]),
        (np.zeros(42), [0, 20, 40]),
        (np.arange(8) * 0.6, [0, 3, 6]),
        (np.arange(3) * 5.0, [0, 1, 2]),
        ([5.0, 5.1, 0.0, 0.1], [0, 2]),
    ],
)
def test_key_frames_are_at_most_two_seconds_apart(seconds, expected):
    clouds = [stamped(cloud_of([1, 2, 3]), time) for time in seconds]
    assert keys_of(serlic_ros.preview_stream(clouds, voxel=0.1)) == expected


def test_a_frame_without_its_reference_is_skipped_and_counted():
    encoder = PreviewEncoder(voxel=0.3)
    frames = [encoder(cloud, key=number == 5) for number, cloud in enumerate(DRIVE[:8])]
    foreign = list(serlic_ros.preview_stream(DRIVE[:2], voxel=0.31))[1]
    order = [frames[1], frames[0], foreign, frames[1], frames[1], *frames[3:]]
    views = serlic_ros.decode_stream(order)
    with pytest.warns(UserWarning, match="reference is missing"):
        shown = list(views)
    assert views.skipped == 5
    for view, number in zip(shown, [0, 1, 5, 6, 7], strict=True):
        assert_voxels(view, DRIVE[number], 0.3)


def test_full_frames_and_previews_mix():
    first, second = serlic_ros.preview_stream(DRIVE[:2], voxel=0.3)
    views = list(serlic_ros.decode_stream([first, serlic_ros.encode(DRIVE[9], 0), second]))
    assert views[1] == DRIVE[9]
    assert_voxels(views[2], DRIVE[1], 0.3)


def test_only_a_key_frame_decodes_alone():
    first, second = serlic_ros.preview_stream(DRIVE[:2], voxel=0.3)
    assert_voxels(serlic_ros.decode(first), DRIVE[0], 0.3)
    with pytest.raises(FrameError, match="decode_stream"):
        serlic_ros.decode(second)


def test_the_sensors_movement_is_found_and_saves_bytes():
    clouds = [street(frame, lines=32) for frame in range(3)]
    frames = list(serlic_ros.preview_stream(clouds, voxel=0.2))
    alone = [PreviewEncoder(voxel=0.2)(cloud) for cloud in clouds]
    assert np.allclose(
        np.array(read_frame(frames[1])[1].motion.shift) / 1024, [-0.8, 0, 0], atol=0.1
    )
    assert geometry_bytes(frames[1:]) < 0.9 * geometry_bytes(alone[1:])


def test_another_place_starts_with_a_key_frame():
    here = street(0, lines=32)
    clouds = [here, street(1, lines=32), stamped(cloud_of(xyz_of(here)[:, [1, 0, 2]]), 0.2)]
    assert keys_of(serlic_ros.preview_stream(clouds, voxel=0.2)) == [0, 2]


def test_a_sensor_at_rest_costs_under_half():
    frames = list(serlic_ros.preview_stream(map(at_rest, range(3)), voxel=0.2))
    assert geometry_bytes(frames[2:]) < 0.5 * geometry_bytes(frames[:1])


@pytest.mark.parametrize("budget", [800, 3000])
def test_frames_keep_to_a_budget_and_voxels_change_smoothly(budget):
    frames = list(serlic_ros.preview_stream(DRIVE, frame_bytes=budget))
    sizes = np.array([len(frame) for frame in frames]) / budget
    voxels = np.array([describe_preview(frame).voxel for frame in frames])
    assert 0.95 < sizes.mean() < 1.02
    assert sizes.max() <= 1.5
    assert abs(np.diff(np.log(voxels))).max() < 0.15


def test_key_frames_of_a_sensor_at_rest_stay_near_the_budget():
    frames = list(serlic_ros.preview_stream(map(at_rest, range(44)), frame_bytes=2500))
    voxels = [describe_preview(frame).voxel for frame in frames]
    assert max(map(len, frames)) <= 1.5 * 2500
    assert max(voxels[10:]) < 1.2 * min(voxels[10:])


def test_a_lower_budget_holds_at_once_and_detail_comes_back():
    encoder, budgets = PreviewEncoder(frame_bytes=5000), [5000] * 5 + [500] * 5 + [5000] * 34
    frames = [encoder(*pair) for pair in zip(DRIVE, budgets, strict=True)]
    assert all(len(frame) <= 1.5 * budget for frame, budget in zip(frames, budgets, strict=True))
    assert describe_preview(frames[-1]).voxel < 1.25 * describe_preview(frames[4]).voxel
    assert all(map(PreviewDecoder(), frames))


@pytest.mark.parametrize("offset", [0, 5e6])
def test_a_budget_is_spent_near_the_sensor_first(offset):
    xyz = xyz_of(street())[::3]
    frame = PreviewEncoder(frame_bytes=2000)(cloud_of(xyz + offset, "<f8"))
    shown, voxel = xyz_of(serlic_ros.decode(frame)) - offset, describe_preview(frame).voxel
    errors = np.array([abs(shown - point).max(axis=1).min() for point in xyz]) / voxel
    ranges = np.linalg.norm(xyz, axis=1)
    assert errors[ranges < 0.8 * NEAR].max() < 0.501
    assert 0.6 < errors[(ranges > 1.2 * NEAR) & (ranges < 1.8 * NEAR)].max() < 1.001
    assert errors.max() < 4.001

from dataclasses import replace

import numpy as np
import pytest

from serlic_ros import SerlicError, read
from serlic_ros.bev.grid import DENSITY, REFLECTIVITY, VELOCITY, Z_MAX, GridSpec
from serlic_ros.bev.occupancy import occupancy
from serlic_ros.bev.points import find_points
from serlic_ros.bev.projector import Projector
from serlic_ros.cloud import Cloud, Header, Time
from serlic_ros.odometry import estimate_pose, find_surfaces
from serlic_ros.simulate import PERIOD, SPEED, scan

METRES = GridSpec(16, (0, 16), (-8, 8), (-2, 2))
DRIVE = [scan(frame=turn, lines=32, columns=512) for turn in range(2)]


def cloud(rows, shade="<f4", xyz="<f4", name="intensity"):
    return np.array(rows, [("x", xyz), ("y", xyz), ("z", xyz), (name, shade)])


def test_a_cell_worked_out_on_paper():
    grid = Projector(METRES)(cloud([(3.2, 1.5, -1, 0.2), (3.9, 1.1, 1, 0.6), (0, -8, -1.5, 1)]))
    # Heights of 1/4 and 3/4 deviate by 1/4, which is half of the most that they could.
    assert grid[:, 9, 3] == pytest.approx([np.log(3) / np.log(1001), 0.75, 0.25, 0.5, 0.4, 0])
    assert grid[:, 0, 0] == pytest.approx([np.log(2) / np.log(1001), 0.125, 0.125, 0, 1, 0])
    assert np.count_nonzero(grid.any(axis=0)) == 2
    cells = occupancy(grid, METRES.level(-1.2))
    assert (cells[9, 3], cells[0, 0], cells[5, 5]) == (100, 0, -1)


def test_missing_and_distant_points_are_left_out():
    rows = [(np.nan, 1, 1), (1, np.inf, 1), (0, 0, 0), (16, 0, 0), (-0.1, 0, 0), (1, 1, 2.1)]
    assert not Projector(METRES)(cloud([(*row, 1) for row in [*rows, (3e38, 3e38, 0)]])).any()


def test_the_z_offset_lifts_the_cloud():
    assert Projector(METRES, z_offset=1.5)(cloud([(1, 1, -2.5, 0)]))[Z_MAX, 9, 1] == 0.25


@pytest.mark.parametrize(
    ("kind", "value", "given", "expected"),
    [
        ("u1", 51, 0, 0.2), ("u1", 1, 0, 1 / 255), ("<u2", 51, 0, 0.2), (">u2", 13107, 0, 0.2),
        ("<f4", 0.2, 0, 0.2), ("<f8", 51, 0, 0.2), ("<f4", np.nan, 0, 0), ("<f4", np.inf, 0, 0),
        ("<f4", -3, 0, 0), ("<f4", 200, 1000, 0.2), ("<f4", 2000, 1000, 1),
    ],
)  # fmt: skip
def test_intensity_of_any_type(kind, value, given, expected):
    points = cloud([(1, 1, 1, value)], kind, xyz=">f8" if kind[0] == ">" else "<f4")
    grid = Projector(METRES, max_intensity=given)(points)
    assert grid[REFLECTIVITY, 9, 1] == pytest.approx(expected)


def test_clouds_with_no_intensity_no_points_or_no_coordinates():
    project = Projector(METRES)
    grid = project(cloud([(1, 1, 1, 7)], name="ring"))
    assert (grid[DENSITY].any(), grid[REFLECTIVITY].any()) == (True, False)
    assert not project(cloud([])).any()
    with pytest.raises(SerlicError, match="needs the fields x, y and z; the cloud has range"):
        project(np.ones(3, [("range", "f4")]))


def test_an_organised_cloud_gives_the_same_grid():
    organised = scan(lines=32, columns=512, organised=True)
    np.testing.assert_allclose(
        *(Projector(GridSpec())(c) for c in (organised, DRIVE[0])), atol=1e-6
    )


@pytest.mark.parametrize(
    "wrong", [{"size": 48}, {"x_range": (5, 5)}, {"z_range": (0, np.nan)}, {"y_range": (1,)}]
)
def test_an_impossible_spec(wrong):
    with pytest.raises(SerlicError, match="expected"):
        GridSpec(**wrong)


@pytest.mark.parametrize(("turns", "yaw", "pitch"), [(1, 0, 0), (4, -0.15, 0), (2, 0.04, 0.01)])
def test_the_sensors_own_movement(turns, yaw, pitch):
    about_z = [[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]]
    about_y = [[np.cos(pitch), 0, np.sin(pitch)], [0, 1, 0], [-np.sin(pitch), 0, np.cos(pitch)]]
    turn = np.array(about_z) @ about_y
    later = find_points(scan(frame=turns, lines=32, columns=512))
    later[:, :3] = later[:, :3] @ turn
    pose = estimate_pose(find_surfaces(find_points(DRIVE[0])), find_surfaces(later))
    assert pose[:3, 3] == pytest.approx([turns * PERIOD * SPEED, 0, 0], abs=0.06)
    assert pose[:3, :3] == pytest.approx(turn, abs=0.003)


def with_board(source, x):
    """The scan with a board across the road, `x` metres ahead of the sensor."""
    points = source.points.copy()
    share = x / points["x"]
    hit = (share > 0) & (share < 1) & (abs(points["y"] * share) < 1)
    hit &= abs(points["z"] * share + 1) < 0.7
    for axis in "xyz":
        points[axis][hit] *= share[hit]
    return Cloud.from_points(points, source.header)


def motion(*clouds):
    project = Projector(GridSpec())
    return [project(each)[VELOCITY] for each in clouds]


@pytest.mark.parametrize(
    ("before", "now", "moves"),
    [(11, 10.2, False), (11, 9, True), (11, 11, True), (2.6, 2.6, False)],
    ids=["parked", "oncoming", "driving along", "our own bonnet"],
)
def test_only_what_moves_has_motion(before, now, moves):
    first, second = motion(with_board(DRIVE[0], before), with_board(DRIVE[1], now))
    assert not first.any()
    assert (second[31:33, 37:39].max() > 0.3) == moves
    second[31:33, 37:39] = 0
    assert second.max() < 0.1


def test_scans_that_do_not_follow_each_other_have_no_motion():
    first, second = with_board(DRIVE[0], 11), with_board(DRIVE[1], 9)
    for other in (
        replace(second, header=Header(Time(5), "lidar")),
        replace(second, header=Header(second.header.stamp, "another")),
        scan(seed=1, frame=1, lines=32, columns=512),
    ):
        assert not motion(first, other)[1].any()


def test_a_real_drive_is_mostly_static(real_data):
    project = Projector(GridSpec())
    grids = np.stack([project(each) for each in read(real_data / "kitti/sequence")])
    assert project.compared == len(grids) - 1
    assert 0 < (grids[:, VELOCITY] > 0.1).sum() < 0.02 * (grids[:, DENSITY] > 0).sum()

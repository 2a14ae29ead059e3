import numpy as np

from serlic_ros.simulate import RANGE_STEP, scan

SMALL = {"lines": 16, "columns": 256}


def test_the_seed_and_the_frame_decide_the_scan():
    assert scan(1, **SMALL) == scan(1, **SMALL)
    assert len({scan(seed, frame=n, **SMALL).data for seed in (1, 2) for n in (0, 1)}) == 4


def test_both_layouts_hold_the_same_returns():
    organised, flat = scan(organised=True, **SMALL), scan(**SMALL)
    assert (organised.height, organised.width, organised.is_dense) == (16, 256, False)
    assert (flat.height, flat.is_dense) == (1, True)
    by_column = organised.points.reshape(16, 256).T
    assert by_column[np.isfinite(by_column["x"])].tobytes() == flat.data
    assert 0.7 < flat.width / (16 * 256) < 1


def test_points_lie_on_their_lasers_cone_at_whole_range_steps():
    points = scan(**SMALL).points
    ranges = np.sqrt(sum(points[axis].astype(float) ** 2 for axis in "xyz"))
    assert np.abs(ranges / RANGE_STEP - np.round(ranges / RANGE_STEP)).max() < 0.01
    for ring in range(16):
        assert np.ptp((points["z"] / ranges)[points["ring"] == ring]) < 1e-6

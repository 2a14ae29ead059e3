import math

import pytest

from serlic_ros.nodes.codec.budget import Budget

POINTS, RATE = 120_000, 10


def drive(budget, start, seconds, precision=0.001, points=POINTS):
    """The grid and size of each frame sent, if halving the grid costs 1.2 bits a point."""
    frames = []
    for tick in range(start * RATE, (start + seconds) * RATE):
        if budget.admits(tick / RATE):
            grid = budget.grid(precision)
            bits = max(13 - 1.2 * math.log2(grid / 0.001), 5) if grid else 30
            frames.append((grid, int(points * bits / 8)))
            budget.spend(frames[-1][1], grid)
    return frames


@pytest.mark.parametrize("precision", [0, 0.001, 0.005])
@pytest.mark.parametrize("mbps", [0.5, 3, 9, 14, 100])
def test_the_rate_stays_under_the_limit_with_the_finest_grid_that_fits(mbps, precision):
    budget = Budget(mbps)
    drive(budget, 0, 30, precision)
    grids, sizes = zip(*drive(budget, 30, 60, precision), strict=True)
    used = 8e-6 * sum(sizes) / 60
    assert len(set(grids)) == 1
    assert used < mbps
    assert grids[0] == precision or used > 0.65 * mbps
    assert len(grids) == 60 * RATE or grids[0] > 0.128


def test_the_grid_comes_back_when_the_clouds_get_smaller():
    budget = Budget(9)
    assert drive(budget, 0, 5)[-1][0] > 0.01
    assert drive(budget, 5, 5, points=POINTS // 4)[-1][0] == 0.001

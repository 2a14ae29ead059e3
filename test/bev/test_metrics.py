import numpy as np
import pytest

from serlic_ros.bev.grid import DENSITY, Z_MAX
from serlic_ros.bev.metrics import score, score_obstacles

# Three obstacles above 0.5. The prediction finds two, and claims two more.
TRUTH = np.array([[[0, 0, 0, 0], [0, 1, 0.8, 0], [0, 0, 0, 0], [0.6, 0, 0, 0.4]]])
GUESS = np.array([[[0, 0, 0, 0.7], [0, 0.9, 0.4, 0], [0, 0, 0, 0], [0.6, 0, 0, 0.8]]])


def test_each_sparse_metric_on_paper():
    scores = score_obstacles(TRUTH, GUESS, 0.5)
    assert scores.precision == 2 / 4
    assert scores.recall == 2 / 3
    assert scores.f1 == pytest.approx(2 * (1 / 2) * (2 / 3) / (1 / 2 + 2 / 3))
    assert scores.sparse_mse == pytest.approx((0.01 + 0.16 + 0) / 3)
    assert scores.energy_retention == pytest.approx((0.81 + 0.16 + 0.36) / (1 + 0.64 + 0.36))
    assert scores.top_k == pytest.approx(1 / 3)  # of 0.9, 0.8 and 0.7, the first is right
    true = (1 - 0.8 / 8) + (0.8 - 1 / 8) + 0.6
    assert scores.contrast == pytest.approx(((0.9 - 0.4 / 8) + (0.4 - 1.6 / 8) + 0.6) / true)


def test_a_perfect_and_an_empty_prediction():
    assert [*vars(score_obstacles(TRUTH, TRUTH, 0.5)).values()] == [1, 1, 1, 0, 1, 1, 1]
    empty = score_obstacles(TRUTH, 0 * TRUTH, 0.5)
    assert (empty.precision, empty.f1, empty.energy_retention, empty.contrast) == (0, 0, 0, 0)
    assert empty.top_k == pytest.approx(3 / 16)  # all tie, so it is chance


def test_top_k_is_taken_in_each_grid():
    truth = np.array([[[1, 0], [0, 0]], [[1, 1], [0, 0]], [[0, 0], [0, 0]]])
    guess = np.array([[[0.2, 0], [0, 0]], [[0.9, 0.3], [0.8, 0]], [[1, 1], [1, 1]]])
    assert score_obstacles(truth, guess, 0.5).top_k == pytest.approx(2 / 3)


def test_an_edge_cell_has_fewer_neighbours_and_a_plateau_no_contrast():
    truth, guess = np.array([[[1, 0], [0, 0]]]), np.array([[[1, 0.6], [0, 0]]])
    assert score_obstacles(truth, guess, 0.7).contrast == pytest.approx(1 - 0.6 / 3)
    assert score_obstacles(np.ones((1, 2, 2)), guess, 0.7).contrast is None


def test_errors_and_the_classing_of_channels():
    truth, guess = np.zeros((2, 1, 6, 4, 4))
    truth[:, Z_MAX], guess[:, Z_MAX] = TRUTH, GUESS
    truth[:, DENSITY, :2] = 0.5
    scores = score(truth, guess, 0.5)
    squares = 0.49 + 0.01 + 0.16 + 0.16
    assert scores.mse == pytest.approx((squares + 8 * 0.25) / 96)
    assert scores.rmse == pytest.approx(scores.mse**0.5)
    heights, density = scores.channels["Z_max"], scores.channels["Density"]
    assert (heights.mse, heights.obstacle_share) == pytest.approx((squares / 16, 3 / 16))
    assert (heights.is_sparse, density.is_sparse) == (True, False)
    assert scores.channels["Velocity"].obstacles is None

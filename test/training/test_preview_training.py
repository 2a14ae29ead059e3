"""The preview's trainer."""

import numpy as np
import pytest

pytest.importorskip("torch")

from previews import street, xyz_of
from serlic_ros.preview.editions import parse_edition
from serlic_ros.preview.grid import fit_grid
from serlic_ros.preview.octree import encode_octree
from serlic_ros.training.preview.drives import simulate_drive
from serlic_ros.training.preview.examples import ANSWER, to_examples
from serlic_ros.training.preview.trainer import PreviewTrainer

SCANS = [np.ascontiguousarray(xyz_of(street(frame)).T) for frame in range(5)]


def test_training_saves_bits_and_the_integer_network_codes_what_torch_predicts():
    trainer = PreviewTrainer([SCANS], seed=0)
    before = trainer.check("key")
    list(trainer.run("key", 60))
    assert trainer.check("key") < 0.7 * before

    edition, scan = parse_edition(trainer.to_bytes()), SCANS[-1]
    (examples,) = to_examples([scan], 0.1, 0.0, edition, is_key=True)
    bits = trainer.networks["key"](examples, examples[:, ANSWER]).item()
    grid = fit_grid(scan, 0.1, 0.0)
    keys = np.sort(grid.keys(scan, np.zeros(scan.shape[1], np.uint16)))
    assert len(encode_octree(keys, grid, edition, None)[1]) == pytest.approx(bits / 8, rel=0.02)

    list(trainer.run("predicted", 20))
    assert trainer.check("predicted") < 1.05 * trainer.check("key")


def test_a_simulated_drive_has_ground_below_the_sensor_and_things_on_it():
    for x, y, z in simulate_drive(2, np.random.default_rng(1)):
        assert -2.6 < np.median(z[np.hypot(x, y) < 6]) < -1
        assert np.mean(z > -0.5) > 0.01

"""What an autoencoder has to beat: the mean grid, and PCA with a latent of the same size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from serlic_ros.bev.augment import Augmenter
from serlic_ros.bev.datafile import GridSet

_BATCH, _BATCHES = 250, 40
_ROUNDS, _SPARE = 5, 32  # of subspace iteration, and its extra directions


class Linear(NamedTuple):
    mean: np.ndarray  # [channel, row, column]
    basis: np.ndarray  # [latent, values in a grid]

    def encode(self, grids: np.ndarray) -> np.ndarray:
        return (grids - self.mean).reshape(len(grids), -1) @ self.basis.T

    def decode(self, latents: np.ndarray) -> np.ndarray:
        return (self.mean + (latents @ self.basis).reshape(-1, *self.mean.shape)).clip(0, 1)


def fit_mean(training: GridSet) -> Linear:
    mean = training.grids.mean(axis=0)
    return Linear(mean, np.zeros((0, mean.size), np.float32))


def fit_pca(training: GridSet, latent: int) -> Linear:
    """On the trainer's variations of the grids. They are drawn anew for each round, not held."""

    def batches() -> Iterator[np.ndarray]:
        augment = Augmenter(training.grids, training.spec, np.random.default_rng(0))
        for chosen in np.arange(_BATCHES * _BATCH).reshape(_BATCHES, -1) % len(training.grids):
            yield augment(chosen).reshape(_BATCH, -1)

    mean = np.mean([batch.mean(axis=0) for batch in batches()], axis=0)
    basis = np.random.default_rng(1).standard_normal((latent + _SPARE, mean.size), np.float32)
    for _ in range(_ROUNDS):
        spread = sum((basis @ centred.T) @ centred for centred in (b - mean for b in batches()))
        basis = np.linalg.svd(np.transpose(spread), full_matrices=False)[0].T
    return Linear(mean.reshape(training.spec.shape), np.ascontiguousarray(basis[:latent]))

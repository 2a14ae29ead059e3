"""How well grids were reconstructed. Every figure pools the cells of all grids."""

from dataclasses import dataclass

import numpy as np

from serlic_ros.bev.grid import CHANNELS, Z_MAX, Z_MIN

THRESHOLD = 0.1  # what an obstacle exceeds in the channels that hold no height
SPARSE_SHARE = 0.25  # a channel with a smaller share of obstacle cells is sparse


@dataclass(frozen=True)
class SparseScores:
    precision: float
    recall: float
    f1: float
    sparse_mse: float
    energy_retention: float
    top_k: float
    contrast: float | None  # None if the true obstacles do not stand out


@dataclass(frozen=True)
class ChannelScores:
    mse: float
    threshold: float
    obstacle_share: float
    is_sparse: bool
    obstacles: SparseScores | None  # None if there are none


@dataclass(frozen=True)
class Scores:
    mse: float
    rmse: float
    channels: dict[str, ChannelScores]


def score(truth: np.ndarray, predicted: np.ndarray, obstacle_level: float) -> Scores:
    """Both are [grid, channel, row, column]."""
    channels = {}
    for index, name in enumerate(CHANNELS):
        true, guess = truth[:, index], predicted[:, index]
        threshold = obstacle_level if index in (Z_MAX, Z_MIN) else THRESHOLD
        share = float((true > threshold).mean())
        mse = float(np.square(true - guess).mean(dtype=float))
        obstacles = score_obstacles(true, guess, threshold) if share else None
        channels[name] = ChannelScores(mse, threshold, share, share < SPARSE_SHARE, obstacles)
    mse = float(np.mean([channel.mse for channel in channels.values()]))
    return Scores(mse, mse**0.5, channels)


def score_obstacles(truth: np.ndarray, predicted: np.ndarray, threshold: float) -> SparseScores:
    """Both are one channel, [grid, row, column]. Some true cell must exceed `threshold`."""
    real, claimed = truth > threshold, predicted > threshold
    hits, reals, claims = (int(mask.sum()) for mask in (real & claimed, real, claimed))
    true, guess = truth[real].astype(float), predicted[real].astype(float)
    true_contrast = float(_contrast(truth)[real].sum())
    contrast = float(_contrast(predicted)[real].sum())
    return SparseScores(
        precision=hits / max(claims, 1),
        recall=hits / reals,
        f1=2 * hits / (reals + claims),
        sparse_mse=float(np.square(guess - true).mean()),
        energy_retention=float(np.square(guess).sum() / np.square(true).sum()),
        top_k=sum(map(_top_hits, real, predicted)) / reals,
        contrast=contrast / true_contrast if true_contrast > 1e-9 * reals else None,
    )


def _top_hits(real: np.ndarray, predicted: np.ndarray) -> float:
    """Obstacles among as many of the highest predictions. Ties share the last places evenly."""
    wanted = int(real.sum())
    if not wanted:
        return 0.0
    last = np.sort(predicted, axis=None)[-wanted]
    above = predicted > last
    return float(real[above].sum() + (wanted - above.sum()) * real[predicted == last].mean())


def _contrast(images: np.ndarray) -> np.ndarray:
    """Each cell less the mean of its neighbours: eight, or those that exist at an edge."""

    def around(values: np.ndarray) -> np.ndarray:
        padded = np.pad(values.astype(float), ((0, 0), (1, 1), (1, 1)))
        rows = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
        return rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:] - values

    return images - around(images) / around(np.ones_like(images[:1]))

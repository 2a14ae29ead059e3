"""The few classes into which a frame's reflectance values fall, and where each lies on a scale."""

from typing import NamedTuple

import numpy as np

from serlic_ros.model.mixture import SLACK, TOTAL

# Part of the frame format.
SPAN = 64  # the most room that a mixture's classes take on its scale
_ROUNDS = 4
_END = 1e6  # the position of the outer edges, so that the outer classes get the tails


class Classes(NamedTuple):
    """Class k holds the next `sizes[k]` entries of the dictionary."""

    sizes: np.ndarray  # int64 [classes]
    roots: np.ndarray  # int64 [classes]: the rounded square root of the number of points

    def of_ranks(self, ranks: np.ndarray) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes), dtype=np.uint8), self.sizes).take(ranks)

    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Each class's share of the points as a smooth curve, and the factor that gives the truth.

        The network predicts smooth curves; the factor puts the frame's gaps and spikes back.
        """
        counts = self.roots**2
        smooth = _smooth(counts) + 1
        return (smooth / smooth.sum()).astype(np.float32), (4 * counts / smooth).astype(np.float32)

    def true_shares(self) -> np.ndarray:
        counts = self.roots**2
        return counts / max(counts.sum(), 1)

    def widths(self) -> np.ndarray:
        """The room of each on a mixture's scale: 1, but less for rare ones if there are many."""
        if len(self.sizes) <= SPAN:
            return np.ones(len(self.sizes))
        roots, room = np.sqrt((_smooth(self.roots**2) + 1.0) * (_smooth(self.sizes) + 1.0)), np.inf
        for _ in range(_ROUNDS):
            room = np.minimum(roots, room).cumsum()[-1] / SPAN
        return np.minimum(roots / room, 1.0)


def _smooth(counts: np.ndarray) -> np.ndarray:
    padded = np.concatenate([counts[:1], counts, counts[-1:]])
    return padded[:-2] + 2 * counts + padded[2:]


def edge_table(widths: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The mixture's `edges`, float32 [lasers, entries, 4], from widths [lasers, classes].

    The entries past the last class, up to a power of two and one more, end the scale.
    """
    lasers, count = widths.shape
    table = np.empty((lasers, (1 << (count - 1).bit_length()) + 1, 4), np.float32)
    table[:] = _END, 1.0, TOTAL, 0.0
    ends = widths.cumsum(axis=1)
    table[:, 0, :2] = -_END, 0.0
    table[:, 1:count, 0], table[:, 1:count, 1] = ends[:, :-1], shares.cumsum()[:-1]
    table[:, :count, 2], table[:, :count, 3] = 1 + SLACK * np.arange(count), ends - 0.5 * widths
    return table

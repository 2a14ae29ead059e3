"""Groups a frame's reflectance values into the few classes that the network tells apart."""

from typing import NamedTuple

import numpy as np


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
        padded = np.concatenate([counts[:1], counts, counts[-1:]])
        smooth = padded[:-2] + 2 * counts + padded[2:] + 1
        return (smooth / smooth.sum()).astype(np.float32), (4 * counts / smooth).astype(np.float32)

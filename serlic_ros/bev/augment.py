"""New scenes from few: grids mirrored, turned, stretched, and joined along a line."""

import numpy as np

from serlic_ros.bev.grid import GridSpec

_TURN, _ANY_TURN = 0.15, 0.15  # the usual deviation in radians, and the share turned freely
_STRETCH = 0.15  # deviation of each axis's logarithm
_SHIFT = 0.015  # deviation, as a share of the grid's side
_JOINED = 0.5


class Augmenter:
    """Cells are copied and never blended, so obstacles stay as sharp as real ones."""

    def __init__(self, grids: np.ndarray, spec: GridSpec, rng: np.random.Generator) -> None:
        self._spec, self._rng = spec, rng
        padded = np.pad(np.moveaxis(grids, 1, 3), ((0, 0), (1, 1), (1, 1), (0, 0)))
        self._count, self._cells = len(grids), padded.reshape(-1, grids.shape[1])
        self._corner = np.array([spec.x_range[0], spec.y_range[0]])
        rows, columns = np.indices((spec.size, spec.size)).reshape(2, -1) + 0.5
        x, y = (np.stack([columns, rows], axis=1) * spec.cell + self._corner).T
        self._places = np.stack([x, y, np.ones_like(x)]).astype(np.float32)

    def __call__(self, chosen: np.ndarray) -> np.ndarray:
        """A variation of each of the grids with these numbers."""
        rng, count, size = self._rng, len(chosen), self._spec.size
        # A line through the sensor cuts no ray, so each side keeps its shadows.
        line = np.pad(rng.normal(size=(count, 2)), ((0, 0), (0, 1))).astype(np.float32)
        is_other = (line @ self._places > 0) & (rng.random((count, 1)) < _JOINED)
        turns = np.where(rng.random(count) < _ANY_TURN, rng.uniform(0, 2 * np.pi, count), 0)
        others = rng.integers(self._count, size=count)
        sources = np.where(is_other, self._sources(others, turns), self._sources(chosen, turns))
        return np.moveaxis(self._cells.take(sources, axis=0).reshape(count, size, size, -1), 3, 1)

    def _sources(self, chosen: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """[grid, cell]: the row of `_cells` to copy."""
        rng, count, size = self._rng, len(chosen), self._spec.size
        angle = turns + rng.normal(0, _TURN, count)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).T
        stretch = rng.choice([-1, 1], (count, 2, 1)) * rng.lognormal(0, _STRETCH, (count, 2, 1))
        cell = np.array(self._spec.cell)[:, None]
        origin = 1 - self._corner[:, None] / cell + rng.normal(0, _SHIFT * size, (count, 2, 1))
        to_padded = np.concatenate([turn * stretch / cell, origin], axis=2).astype(np.float32)
        places = (to_padded @ self._places).clip(0, size + 1).astype(np.int32)
        return (chosen[:, None] * (size + 2) + places[:, 1]) * (size + 2) + places[:, 0]

"""Compiles every kernel ahead of the first real frame, or loads it from the cache."""

import numpy as np

from serlic_ros.codec.decoder import Decoder
from serlic_ros.codec.encoder import DEFAULT_MODEL, Encoder
from serlic_ros.model.store import ModelName

_LINES, _FIRINGS = 4, 320


def warmup(model: ModelName = DEFAULT_MODEL, device: str = "auto") -> None:
    """Afterwards no cloud makes this process compile anything."""
    encoder, decoder = Encoder(0.001, model, device), Decoder(model, device)
    scan = _small_scan()
    shuffled = scan[np.arange(_FIRINGS) ^ 1]
    without_rings = scan[["x", "y", "z"]]
    for points in (shuffled, without_rings, without_rings.T, scan[:4]):
        decoder(encoder(points.ravel()))


def _small_scan() -> np.ndarray:
    """[firings, lines], with enough variety to reach every kernel."""
    firing, ring = np.indices((_FIRINGS, _LINES))
    noise = np.random.default_rng(0).integers(0, 200, ring.shape)
    distance = 5 + 0.002 * (noise % 16)
    columns = {
        "x": distance * np.cos(0.004 * firing),
        "y": distance * np.sin(0.004 * firing),
        "z": np.where(noise, distance * 0.05 * ring, np.nan),
        "intensity": noise,
        "ring": ring,
        "distance": distance,
    }
    scan = np.empty(ring.shape, [(name, np.float32) for name in columns])
    for name, values in columns.items():
        scan[name] = values
    return scan

"""Compiles every kernel ahead of the first real frame, or loads it from the cache."""

import numpy as np

from serlic_ros.codec.decoder import Decoder
from serlic_ros.codec.encoder import DEFAULT_MODEL, Encoder
from serlic_ros.codec.fields.rules import FILTER_IN_LANES, Rule
from serlic_ros.codec.fields.series import PREDICTED, SeriesPlan, read_series
from serlic_ros.codec.frame.wire import Reader, Writer
from serlic_ros.codec.geometry.coder import INDEX, plain_order
from serlic_ros.model.store import ModelName

_LINES, _FIRINGS = 4, 320


def warmup(model: ModelName = DEFAULT_MODEL, device: str = "auto") -> None:
    """Afterwards no cloud makes this process compile anything."""
    encoder, decoder = Encoder(0.001, model, device), Decoder(model, device)
    scan = _small_scan()
    shuffled = scan[np.arange(_FIRINGS) ^ 1]
    without_rings = scan[["x", "y", "z"]]
    moved = np.tile(scan, (2, 1))  # with enough points for a pose
    moved["x"] += 10
    for points in (shuffled, without_rings, without_rings.T, scan[:4], moved):
        decoder(encoder(points.ravel()))
    _reach_long_series()


def _reach_long_series() -> None:
    """The kernels that only large clouds use, on a few numbers."""
    count = 4096
    values = (np.arange(count) ** 2 // 1000) % 3 + 50 * (np.arange(count) % 100 == 0)
    for rule in (Rule(1), Rule(FILTER_IN_LANES)):
        writer, order = Writer(), plain_order(np.arange(count, dtype=np.int32))
        for series in (values, values.cumsum()):
            SeriesPlan(PREDICTED, 0.0, series, INDEX, order, rule=rule).write(writer)
        reader, order = Reader(writer.finish()), plain_order(np.arange(count, dtype=np.int32))
        while reader.left:
            read_series(reader, count, INDEX, order)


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

"""One model's pass over a set of grids."""

import time
from typing import NamedTuple, Protocol

import numpy as np

from serlic_ros.bev.metrics import Scores, score
from serlic_ros.bev.network import Design


class Codec(Protocol):
    def encode(self, grids: np.ndarray) -> np.ndarray: ...
    def decode(self, latents: np.ndarray) -> np.ndarray: ...


class Evaluation(NamedTuple):
    latents: np.ndarray
    restored: np.ndarray
    scores: Scores
    encode_ms: float  # the median CPU time for one grid
    decode_ms: float


def evaluate(model: Codec, grids: np.ndarray, design: Design) -> Evaluation:
    """One grid at a time, as on a robot."""
    latents, restored, seconds = [], np.empty_like(grids), []
    for number, grid in enumerate(grids):
        start = time.thread_time()
        latents.append(model.encode(grid[None]))
        middle = time.thread_time()
        restored[number] = model.decode(latents[-1])[0]
        seconds.append((middle - start, time.thread_time() - middle))
    encode_ms, decode_ms = (1000 * np.median(seconds, axis=0)).tolist()
    scores = score(grids, restored, design.obstacle_level)
    return Evaluation(np.concatenate(latents), restored, scores, encode_ms, decode_ms)

"""Trains the network for key frames, and from it the one for predicted frames."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import safetensors.numpy
import torch

from serlic_ros.preview.editions import KINDS, parse_edition
from serlic_ros.preview.inputs import INPUTS, KEY_INPUTS
from serlic_ros.training.optimiser import Optimiser
from serlic_ros.training.preview.examples import ANSWER, draw_examples, to_examples
from serlic_ros.training.preview.network import OctreeNetwork

_BATCH = 4096
_RATE = 0.012
_POOL = 6_000_000  # examples, of which each step draws its batch
_LONG = 5  # scans
_CHECKED_VOXEL = 0.2
_FRESH = 0.3  # new examples for each that is drawn


class PreviewTrainer:
    """The last scan of each long recording is kept aside, for `check`."""

    def __init__(self, recordings: list[list[np.ndarray]], seed: int) -> None:
        torch.manual_seed(seed)
        self._random = np.random.default_rng(seed)
        self._recordings = [scans[:-1] if len(scans) >= _LONG else scans for scans in recordings]
        self._aside = [scans[-2:] for scans in recordings if len(scans) >= _LONG]
        self.networks = dict(zip(KINDS, map(OctreeNetwork, (KEY_INPUTS, INPUTS)), strict=True))

    def run(self, kind: str, steps: int) -> Iterator[float]:
        """Take one step at a time. Yields its bits a node."""
        network, is_key = self.networks[kind], kind == "key"
        if not is_key:
            network.take_over(self.networks["key"])
        edition = parse_edition(self.to_bytes())
        source = draw_examples(self._recordings, edition, is_key, self._random)
        optimiser = Optimiser(network, steps, _RATE)
        for batch in self._batches(source, steps):
            loss = network(batch, batch[:, ANSWER]) / len(batch)
            optimiser.step(loss)
            yield loss.item()

    def check(self, kind: str) -> float:
        """Bits a node of the scans kept aside, or NaN if there are none."""
        edition, is_key = parse_edition(self.to_bytes()), kind == "key"
        clips = (to_examples(pair, _CHECKED_VOXEL, 0.0, edition, is_key) for pair in self._aside)
        frames = [frame for clip in clips for frame in [*clip][-1:]]
        with torch.no_grad():
            bits = sum(self.networks[kind](frame, frame[:, ANSWER]).item() for frame in frames)
        return bits / sum(map(len, frames)) if frames else float("nan")

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(
            {
                f"{kind}.{name}": array
                for kind, network in self.networks.items()
                for name, array in network.to_integers().items()
            }
        )

    def _batches(self, source: Iterator[np.ndarray], steps: int) -> Iterator[np.ndarray]:
        size, parts = min(_POOL, steps * _BATCH // 2), [next(source)]
        while sum(map(len, parts)) < size:
            parts.append(next(source))
        pool, owed = np.concatenate(parts), 0.0
        for _ in range(steps):
            owed += _FRESH * _BATCH
            while owed > _BATCH:
                fresh = next(source)
                pool[self._random.integers(len(pool), size=len(fresh))] = fresh
                owed -= len(fresh)
            yield pool.take(self._random.integers(len(pool), size=_BATCH), axis=0)

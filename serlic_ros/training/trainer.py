"""The training loop."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from serlic_ros.errors import DeviceError
from serlic_ros.model.config import Config
from serlic_ros.model.files import Calibration, Model, from_bytes, to_bytes
from serlic_ros.training.augment import vary
from serlic_ros.training.examples import NO_POINT, Examples, calibrate, join, to_examples, to_sweeps
from serlic_ros.training.network import Network
from serlic_ros.training.optimiser import Optimiser
from serlic_ros.training.sampling import Sample

_ROUNDS = 20  # each ends with a check on the frames kept aside
_STEPS_A_VARIATION = 1000
_BALANCE = 0.6  # 0 draws every window alike; 1, every input
_CHECKED_POINTS = (1 << 16, 1 << 20)  # between these, a check takes a tenth of a round's points


@dataclass(frozen=True)
class Recipe:
    config: Config
    steps: int
    start: Model | None = None  # the weights to go on from
    is_general: bool = False  # for any sensor: the data is varied, and each frame makes its classes
    batch_points: int = 4096
    learning_rate: float = 0.02


def fit_to_sensor(config: Config, sample: Sample) -> Config:
    """Give each of the sensor's lasers weights of its own."""
    lines = max(len(sweep.scan.starts) - 1 for sweeps in sample.sources for sweep in sweeps)
    return config if config.is_paper else replace(config, lines=lines)


class Trainer:
    """`best` is a weight file: the best so far on the frames kept aside, at `best_bits` a class."""

    def __init__(self, recipe: Recipe, sample: Sample, seed: int, device: str = "cpu") -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise DeviceError("device is cuda, but PyTorch finds no GPU")
        torch.manual_seed(seed)
        self._recipe, self._sample, self._device = recipe, sample, device
        self._random = np.random.default_rng(seed)
        config, sweeps = recipe.config, [sweep for sweeps in sample.sources for sweep in sweeps]
        none = np.empty(0, np.float32)
        self._calibration = (
            Calibration(none, none) if recipe.is_general else calibrate(sweeps, config)
        )
        self._network = Network(config)
        if recipe.start:
            self._network.take_over(from_bytes(recipe.start.data)[2])
        if recipe.is_general and config.head == "mixture":  # its classes differ from frame to frame
            self._network.get_parameter("line_prior").requires_grad_(False)
        self._network.to(device)
        aside = join(to_examples(s, config, self._calibration) for s in to_sweeps(sample.aside))
        checked = int(
            np.clip(recipe.steps * recipe.batch_points // (10 * _ROUNDS), *_CHECKED_POINTS)
        )
        self._aside = aside.pick(slice(None, None, -(-aside.classes.size // checked)))
        self.best, self.best_bits = self._to_bytes(), np.inf

    def run(self) -> Iterator[bool]:
        """Take one step at a time. Yields whether it has brought a new `best`."""
        recipe = self._recipe
        optimiser = Optimiser(self._network, recipe.steps, recipe.learning_rate)
        for step in range(recipe.steps):
            if step == 0 or (recipe.is_general and step % _STEPS_A_VARIATION == 0):
                examples, limits = self._prepare()
            draws = self._random.random(max(1, recipe.batch_points // recipe.config.window))
            batch = examples.pick(np.searchsorted(limits, draws))
            optimiser.step(self._bits(batch) / batch.classes.size)
            steps_left = recipe.steps - 1 - step
            yield steps_left % -(-recipe.steps // _ROUNDS) == 0 and self.check()

    def check(self) -> bool:
        """Whether the present weights are the best yet."""
        aside, size = self._aside, max(1, self._recipe.batch_points // self._recipe.config.window)
        with torch.no_grad():
            parts = (aside.pick(slice(i, i + size)) for i in range(0, len(aside.line), size))
            bits = sum(self._bits(part).item() for part in parts)
        bits /= np.count_nonzero(aside.classes != NO_POINT)
        is_best = bool(bits < self.best_bits)
        if is_best:
            self.best, self.best_bits = self._to_bytes(), bits
        return is_best

    def _bits(self, batch: Examples) -> torch.Tensor:
        return self._network(*(torch.from_numpy(array).to(self._device) for array in batch))

    def _to_bytes(self) -> bytes:
        tensors = {name: t.cpu().numpy() for name, t in self._network.state_dict().items()}
        return to_bytes(self._recipe.config, self._calibration, tensors)

    def _prepare(self) -> tuple[Examples, np.ndarray]:
        """All windows, and the running sum of their chances. Small inputs are drawn more often."""
        parts = [
            [
                to_examples(shown, self._recipe.config, self._calibration)
                for sweep in sweeps
                for shown in [vary(sweep, self._random) if self._recipe.is_general else sweep]
            ]
            for sweeps in self._sample.sources
        ]
        sizes = np.array([sum(len(part.line) for part in source) for source in parts])
        limits = np.cumsum(np.repeat(sizes**-_BALANCE, sizes))
        return join(part for source in parts for part in source), limits / limits[-1]

"""The training loop."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from serlic_ros.errors import ModelError
from serlic_ros.model.config import Config
from serlic_ros.model.store import to_bytes
from serlic_ros.training.augment import vary
from serlic_ros.training.examples import NO_POINT, Examples, Sweep, common_levels, join, to_examples
from serlic_ros.training.network import Network

_ROUND = 1000  # steps between checkpoints, and between fresh variations of the data
_BATCH = 32
_LEARNING_RATE = 1.5e-2
_WARM_UP = 0.03
_BALANCE = 0.6  # 0 draws every window alike; 1, every source


@dataclass(frozen=True)
class Checkpoint:
    steps: int
    bits: float  # a point, for the class alone, over the round's batches
    model: bytes  # a weight file


def train(
    sources: list[list[Sweep]], config: Config, steps: int, seed: int
) -> Iterator[Checkpoint]:
    """Train from scratch. Each source holds one sensor's sweeps; small ones are drawn more often.

    A "bells" model is for any sensor, so it sees varied data and makes classes for each frame.
    """
    sources = [sweeps for sweeps in sources if sweeps]
    if not sources:
        raise ModelError("no cloud has coordinates and a reflectance field with several values")
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    is_general = config.head == "bells"
    levels = np.empty(0) if is_general else common_levels([s for sweeps in sources for s in sweeps])
    network = Network(config)
    optimiser = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, (0.9, 0.98))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
    )
    for done in range(0, steps, _ROUND):
        if is_general or not done:
            shown = [[vary(s, random) if is_general else s for s in sweeps] for sweeps in sources]
            examples, chances = _prepare(shown, config, levels)
        bits = points = 0.0
        batches = random.choice(len(chances), (min(_ROUND, steps - done), _BATCH), p=chances)
        for chosen in batches:
            batch = Examples(*(array[chosen] for array in examples))
            loss = network(*map(torch.from_numpy, batch))
            optimiser.zero_grad()
            (loss / batch.classes.size).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
            bits += loss.item()
            points += np.count_nonzero(batch.classes != NO_POINT)
        tensors = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        yield Checkpoint(done + len(batches), bits / points, to_bytes(config, tensors, levels))


def _prepare(
    sources: list[list[Sweep]], config: Config, levels: np.ndarray
) -> tuple[Examples, np.ndarray]:
    """All windows, and the chance of drawing each."""
    parts = [[to_examples(sweep, config, levels) for sweep in sweeps] for sweeps in sources]
    sizes = np.array([sum(len(part.line) for part in source) for source in parts])
    chances = np.repeat(sizes**-_BALANCE, sizes)
    return join(part for source in parts for part in source), chances / chances.sum()

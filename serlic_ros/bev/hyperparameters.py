"""The trainer's settings. They need no torch, so that a mistake in them shows at once."""

import math
from dataclasses import dataclass

from serlic_ros.bev.grid import CHANNELS, BevError

BATCH = 32
USUAL_SAMPLES = 100_000  # what the default number of epochs shows the network
_RATES = {"tiny": 0.003, "small": 0.003, "spatial": 0.007}


@dataclass(frozen=True)
class Hyperparameters:
    epochs: int | None = None
    learning_rate: float | None = None
    channel_weights: tuple[float, ...] = (1.0,) * len(CHANNELS)
    seed: int = 0

    def __post_init__(self) -> None:
        weights = self.channel_weights
        if len(weights) != len(CHANNELS) or min(weights) < 0 or not 0 < sum(weights) < math.inf:
            raise BevError(
                f"the channel weights are {weights}; expected {len(CHANNELS)} numbers, "
                "none below 0 and not all 0"
            )
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise BevError(f"the learning rate is {self.learning_rate}; expected above 0, up to 1")

    def passes(self, grids: int) -> int:
        return self.epochs or math.ceil(USUAL_SAMPLES / grids)

    def rate(self, preset: str) -> float:
        return self.learning_rate or _RATES[preset]

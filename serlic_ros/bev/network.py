"""The networks, written once: NumPy runs them on the robot, and torch in the trainer.

Images are [batch, row, column, channel], and every layer's weight is a matrix [out, in].
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from serlic_ros.bev.grid import CHANNELS, DENSITY, OBSTACLE_Z, Z_MAX, BevError, GridSpec

PRESETS = ("tiny", "small", "spatial")
DEFAULT_MODEL = "streets"
MAX_LATENT = 1024
_FILTERS = {"tiny": (8,), "small": (8, 16)}
_PATCH = 4  # cells a side that `spatial` reads and writes at once
_FINE, _COARSE, _NECK = 32, 64, 16  # its filters at a quarter and an eighth of the size
_RISE, _LEAST_RISE = 0.3, 0.01  # a doubtful obstacle stays low: its height for each unit of logit

Tensor = Any  # NumPy's or torch's


@dataclass(frozen=True)
class Design:
    preset: str = "spatial"
    latent: int = 64
    layout: GridSpec = field(default_factory=GridSpec)  # its name in model files
    obstacle_z: float = OBSTACLE_Z

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise BevError(f"the preset is {self.preset!r}; expected one of {', '.join(PRESETS)}")
        if not isinstance(self.latent, int) or not 1 <= self.latent <= MAX_LATENT:
            raise BevError(f"the latent has {self.latent!r} numbers; expected 1 to {MAX_LATENT}")
        self.layout.level(self.obstacle_z)

    @property
    def obstacle_level(self) -> float:
        return self.layout.level(self.obstacle_z)


class Reconstruction(NamedTuple):
    """Only `spatial` has the last two: the logit of an obstacle, and its height if it is one."""

    image: Tensor
    logit: Tensor = None
    top: Tensor = None


class Architecture(ABC):
    """A subclass binds the few operations that the two libraries spell differently."""

    library: Any  # numpy or torch, for the functions that they spell alike

    def __init__(self, design: Design) -> None:
        self.design = design

    @abstractmethod
    def weights(self, name: str, outputs: int, inputs: int) -> tuple[Tensor, Tensor]:
        """A layer's matrix and bias."""

    @abstractmethod
    def convolve(self, x: Tensor, matrix: Tensor, bias: Tensor, stride: int) -> Tensor:
        """3 x 3 with zero padding; the matrix's inputs are in row, column, channel order."""

    def relu(self, x: Tensor) -> Tensor:
        return x.clip(0, None)

    def encode(self, grids: Tensor) -> Tensor:
        """Grids [batch, channel, row, column] to latents [batch, latent]."""
        x = self.library.moveaxis(grids, 1, 3)
        x = self._encode_spatial(x) if self.design.preset == "spatial" else self._encode_pooled(x)
        return self._dense("latent", x.reshape(len(x), -1), self.design.latent)

    def decode(self, latents: Tensor) -> Tensor:
        """Latents to grids."""
        image, logit, top = self.outputs(latents)
        if logit is not None:
            # A cell is ground or obstacle. The mean of the two, which the squared error asks
            # for, is the blur.
            level = self.design.obstacle_level
            rise = self.library.minimum(logit * _RISE, (top - level).clip(_LEAST_RISE, None))
            ground = image[..., Z_MAX].clip(0, level)
            image[..., Z_MAX] = self.library.where(logit > 0, level + rise, ground)
        return self.library.moveaxis(image.clip(0, 1), 3, 1)

    def outputs(self, latents: Tensor) -> Reconstruction:
        if self.design.preset == "spatial":
            return self._decode_spatial(latents)
        return self._decode_pooled(latents)

    def _encode_pooled(self, x: Tensor) -> Tensor:
        for depth, filters in enumerate(_FILTERS[self.design.preset]):
            x = self._fold(self._conv(f"down{depth}", x, filters), 2)
            x = self.relu(self.library.amax(x.reshape(*x.shape[:3], 4, filters), 3))
        return x

    def _decode_pooled(self, latents: Tensor) -> Reconstruction:
        widths = (len(CHANNELS), *_FILTERS[self.design.preset])
        x = self._spread(latents, 2 ** (len(widths) - 1), widths[-1])
        for depth, filters in reversed(list(enumerate(widths[:-1]))):
            x = self._unfold(self._conv(f"up{depth}", self.relu(x), 4 * filters), 2)
        return Reconstruction(x)

    def _encode_spatial(self, x: Tensor) -> Tensor:
        # Steps at "has points" and "is an obstacle": small differences that mean the most.
        occupied = (x[..., DENSITY, None] * 100).clip(0, 1)
        obstacle = ((x[..., Z_MAX, None] - self.design.obstacle_level) * 100).clip(0, 1)
        x = self._fold(self.library.concatenate([x, occupied, obstacle], 3), _PATCH)
        x = self._residual("fine_in", self._dense("patches", x, _FINE))
        x = self._residual("coarse_in", self._conv("down", x, _COARSE, stride=2))
        return self._dense("neck_in", x, _NECK)

    def _decode_spatial(self, latents: Tensor) -> Reconstruction:
        x = self._dense("neck_out", self._spread(latents, 2 * _PATCH, _NECK), _COARSE)
        x = self._residual("coarse_out2", self._residual("coarse_out", x))
        x = self._residual("fine_out", self._unfold(self._dense("up", x, 4 * _FINE), 2))
        x = self._unfold(self._dense("cells", x, _PATCH**2 * (len(CHANNELS) + 2)), _PATCH)
        return Reconstruction(x[..., :-2] / 4, x[..., -2] * 2, x[..., -1] / 4)

    def _spread(self, latents: Tensor, shrink: int, filters: int) -> Tensor:
        shape = (self.design.layout.size // shrink,) * 2 + (filters,)
        return self._dense("spread", latents, math.prod(shape)).reshape(-1, *shape)

    def _residual(self, name: str, x: Tensor) -> Tensor:
        hidden = self.relu(self._conv(f"{name}.mix", x, x.shape[-1]))
        return x + self._dense(f"{name}.add", hidden, x.shape[-1])

    def _dense(self, name: str, x: Tensor, outputs: int) -> Tensor:
        matrix, bias = self.weights(name, outputs, x.shape[-1])
        return (x.reshape(-1, x.shape[-1]) @ matrix.T + bias).reshape(*x.shape[:-1], outputs)

    def _conv(self, name: str, x: Tensor, filters: int, stride: int = 1) -> Tensor:
        return self.convolve(x, *self.weights(name, filters, 9 * x.shape[-1]), stride)

    def _fold(self, x: Tensor, side: int) -> Tensor:
        """Each square of pixels becomes one pixel with all their channels."""
        batch, size = len(x), x.shape[1] // side
        return x.reshape(batch, size, side, size, -1).swapaxes(2, 3).reshape(batch, size, size, -1)

    def _unfold(self, x: Tensor, side: int) -> Tensor:
        batch, size = x.shape[:2]
        squares = x.reshape(batch, size, size, side, -1)
        return squares.swapaxes(2, 3).reshape(batch, size * side, size * side, -1)

"""The trainer: the autoencoder's only importer of torch."""

import math
from collections.abc import Callable
from statistics import fmean

import numpy as np
import torch
from torch.nn import functional

from serlic_ros.bev.augment import Augmenter
from serlic_ros.bev.grid import Z_MAX, BevError
from serlic_ros.bev.hyperparameters import BATCH, Hyperparameters
from serlic_ros.bev.model import CurvePoint, to_bytes
from serlic_ros.bev.network import Architecture, Design

_WARM_UP = 0.03  # of the steps; the rate then falls to zero in a line
_CURVE_POINTS = 40

# The loss of `spatial`. To miss an obstacle, or to make it too low, is the worse mistake.
_OBSTACLE_LOSS, _HEIGHT_LOSS = 1.2, 2.0  # beside one channel's squared error
_MISSED, _TOO_LOW = 2.0, 2.5


class TorchNetwork(Architecture):
    library = torch

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.tensors: dict[str, torch.Tensor] = {}
        self.outputs(self.encode(torch.zeros(1, *design.layout.shape)))  # makes the weights

    def weights(self, name: str, outputs: int, inputs: int) -> tuple[torch.Tensor, torch.Tensor]:
        if f"{name}.weight" not in self.tensors:
            matrix = torch.randn(outputs, inputs) / (2 * inputs) ** 0.5
            self.tensors[f"{name}.weight"] = matrix.requires_grad_()
            self.tensors[f"{name}.bias"] = torch.zeros(outputs, requires_grad=True)
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def convolve(
        self, x: torch.Tensor, matrix: torch.Tensor, bias: torch.Tensor, stride: int
    ) -> torch.Tensor:
        filters = matrix.reshape(len(matrix), 3, 3, -1).movedim(3, 1)
        return functional.conv2d(x.movedim(3, 1), filters, bias, stride, 1).movedim(1, 3)

    def relu(self, x: torch.Tensor) -> torch.Tensor:
        return x.relu()

    def loss(self, grids: torch.Tensor, channel_weights: torch.Tensor) -> torch.Tensor:
        image, logit, top = self.outputs(self.encode(grids))
        loss = ((image - grids.movedim(1, 3)).square() * channel_weights).mean()
        if logit is None:
            return loss
        height = grids[:, Z_MAX].contiguous()
        obstacle = (height > self.design.obstacle_level).float()
        stakes = 1 + (_MISSED - 1) * obstacle
        choice = functional.binary_cross_entropy_with_logits(logit, obstacle, stakes)
        stakes = obstacle * (1 + (_TOO_LOW - 1) * (top < height))
        misfit = ((top - height).square() * stakes).mean()
        share = channel_weights[Z_MAX] / len(channel_weights)
        return loss + share * (_OBSTACLE_LOSS * choice + _HEIGHT_LOSS * misfit)

    def to_bytes(self, curve: list[CurvePoint]) -> bytes:
        arrays = {name: tensor.detach().numpy() for name, tensor in self.tensors.items()}
        return to_bytes(self.design, arrays, curve)


def train(
    design: Design,
    settings: Hyperparameters,
    grids: np.ndarray,
    aside: np.ndarray,
    on_step: Callable[[int, int], None] = lambda _done, _steps: None,
) -> bytes:
    """Learn from variations of `grids`, and return the model's file. `aside` is only scored."""
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng(settings.seed)
    network, augment = TorchNetwork(design), Augmenter(grids, design.layout, rng)
    channel_weights = torch.tensor(settings.channel_weights) / fmean(settings.channel_weights)
    order = np.concatenate(
        [rng.permutation(len(grids)) for _ in range(settings.passes(len(grids)))]
    )
    batches = np.array_split(order, math.ceil(len(order) / BATCH))
    optimisers, peak = _optimisers(network), settings.rate(design.preset)

    curve, losses = [], []
    for step, batch in enumerate(batches, 1):
        loss = network.loss(torch.from_numpy(augment(batch)), channel_weights)
        if not loss.isfinite():
            raise BevError(f"training diverged at step {step}; try a learning rate below {peak:g}")
        loss.backward()
        done = (step - 0.5) / len(batches)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = peak * min(done / _WARM_UP, 1 - done)
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if step * _CURVE_POINTS // len(batches) > (step - 1) * _CURVE_POINTS // len(batches):
            epoch = step / len(batches) * len(order) / len(grids)
            held_out = _mean_loss(network, aside, channel_weights)
            curve.append(CurvePoint(epoch, fmean(losses), held_out))
            losses.clear()
        on_step(step, len(batches))
    return network.to_bytes(curve)


def _optimisers(network: TorchNetwork) -> list[torch.optim.Optimizer]:
    tensors = list(network.tensors.values())
    if network.design.preset != "spatial":
        return [torch.optim.Adam(tensors, fused=True)]
    matrices, biases = ([t for t in tensors if t.ndim == ndim] for ndim in (2, 1))
    return [
        torch.optim.Muon(matrices, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(biases, fused=True),
    ]


@torch.no_grad()
def _mean_loss(network: TorchNetwork, grids: np.ndarray, weights: torch.Tensor) -> float | None:
    if not len(grids):
        return None
    batches = torch.from_numpy(grids).split(BATCH)
    return sum(network.loss(batch, weights).item() * len(batch) for batch in batches) / len(grids)

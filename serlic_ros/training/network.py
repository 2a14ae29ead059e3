"""The network in PyTorch. `model/mamba.py` runs the same weights without it."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from serlic_ros.model.config import CONVOLUTION, PEAK_OUTPUTS, PEAKS, Config
from serlic_ros.model.layers import LOG2_E, MAX_EXPONENT, NORM_EPSILON
from serlic_ros.training.examples import NO_POINT
from serlic_ros.training.loss import CodedBits
from serlic_ros.training.mixture import mixture_bits
from serlic_ros.training.selective_scan import selective_scan

_MAX_LOGIT = MAX_EXPONENT / LOG2_E


class Mixer(nn.Module):
    """A Mamba layer, with the parameter names and shapes of mamba-ssm."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        inner, states = config.inner, config.states
        self.parts = [config.step_rank, states, states]
        self.in_proj = nn.Linear(config.width, 2 * inner, bias=False)
        self.conv1d = nn.Conv1d(inner, inner, CONVOLUTION, groups=inner)
        self.x_proj = nn.Linear(inner, sum(self.parts), bias=False)
        self.dt_proj = nn.Linear(config.step_rank, inner)
        self.A_log = nn.Parameter(torch.arange(1.0, states + 1).log().repeat(inner, 1))
        self.D = nn.Parameter(torch.ones(inner))
        self.out_proj = nn.Linear(inner, config.width, bias=False)
        steps = torch.empty(inner).uniform_(math.log(0.01), math.log(0.3)).exp()
        self.dt_proj.bias.data = steps.expm1().log()

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """[windows, time, width] to the same."""
        x, gate = (functional.linear(tokens, half) for half in self.in_proj.weight.chunk(2))
        x = functional.silu(self._convolve(x))
        step, enter, leave = self.x_proj(x).split(self.parts, -1)
        step = functional.softplus(self.dt_proj(step))
        y = selective_scan(x, step, -self.A_log.exp().T, enter, leave)
        return self.out_proj(torch.addcmul(y, x, self.D) * functional.silu(gate))

    def _convolve(self, x: torch.Tensor) -> torch.Tensor:
        """As a 2-D convolution on channels-last data, which needs no transposed copy."""
        padded = functional.pad(x, (0, 0, CONVOLUTION - 1, 0))[:, None].permute(0, 3, 1, 2)
        weight = self.conv1d.weight[:, :, None]
        result = functional.conv2d(padded, weight, self.conv1d.bias, groups=len(weight))
        return result.permute(0, 2, 3, 1)[:, 0]


class Block(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.width, NORM_EPSILON)
        self.mixer = Mixer(config)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return tokens + self.mixer(self.norm(tokens))


class Network(nn.Module):
    """Its state dict has the names and shapes of `Config.shapes`."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        shapes = config.shapes()
        for name, shape in shapes.items():
            if "." not in name:
                spread = 0.1 if name == "previous_embedding" else 0.0
                self.register_parameter(name, nn.Parameter(spread * torch.randn(shape)))
        self.embed = nn.Linear(config.features, shapes["embed.bias"][0])
        if config.mix:
            self.mix_in = nn.Linear(config.width, config.mix)
            self.mix_out = nn.Linear(config.mix, config.width, bias=False)
        self.blocks = nn.Sequential(*(Block(config) for _ in range(config.blocks)))
        if config.hidden:
            self.hidden = nn.Linear(config.width, config.hidden)
        self.head = nn.Linear(config.hidden or config.width, config.outputs)
        self.head.weight.data *= 0.1
        bias = self.head.bias.data.zero_()
        if config.head != "softmax":  # they start at different widths, or all would learn the same
            bias[1 : PEAKS * PEAK_OUTPUTS : PEAK_OUTPUTS] = torch.linspace(-2, -5, PEAKS)
            bias[PEAKS * PEAK_OUTPUTS :] = -4.0

    def take_over(self, tensors: dict[str, np.ndarray]) -> None:
        """Start from another model's weights. What it has for one laser is given to all."""
        for name, tensor in self.state_dict().items():
            tensor.copy_(torch.tensor(tensors[name]))

    def forward(
        self,
        features: torch.Tensor,
        hints: torch.Tensor,
        classes: torch.Tensor,
        line: torch.Tensor,
        shares: torch.Tensor,
        factors: torch.Tensor,
    ) -> torch.Tensor:
        """The bits of a batch of `Examples`."""
        tokens = self._embed(features.float(), hints, line)
        if self.config.rectify:
            tokens = functional.relu(tokens)
        if self.config.mix:
            tokens = tokens + self.mix_out(functional.relu(self.mix_in(tokens)))
        tokens = self.blocks(tokens)
        outputs = self.head(functional.relu(self.hidden(tokens)) if self.config.hidden else tokens)
        prior = (
            factors
            if self.config.is_paper
            else factors * self.get_parameter("line_prior")[line].exp()
        )
        if self.config.head == "mixture":
            return mixture_bits(outputs, prior, hints.float(), classes.long(), shares)
        if self.config.head == "bells":
            inputs = outputs, prior, hints.float(), classes.float(), shares
            return CodedBits.apply(*(tensor.cpu() for tensor in inputs))
        # The limits are those of the kernels' exp2.
        logits = (
            functional.hardtanh(outputs, -_MAX_LOGIT, _MAX_LOGIT) + (prior + 1e-9).log()[:, None]
        )
        nats = functional.cross_entropy(
            logits.flatten(0, 1), classes.long().flatten(), ignore_index=NO_POINT, reduction="sum"
        )
        return nats * LOG2_E

    def _embed(
        self, features: torch.Tensor, lookups: torch.Tensor, line: torch.Tensor
    ) -> torch.Tensor:
        choices = {name: lookups[..., i].long() for i, name in enumerate(self.config.lookups())}
        padding = self.config.token_padding()
        tokens = functional.pad(self.embed(features), padding["embed"])
        for name, rows in {"line_embedding": line[:, None], **choices}.items():
            part = functional.embedding(rows, self.get_parameter(name))
            tokens = tokens + (functional.pad(part, padding[name]) if any(padding[name]) else part)
        return tokens

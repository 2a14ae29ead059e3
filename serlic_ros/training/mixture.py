"""The mixture head in PyTorch: the bits that it gives to the true classes."""

import torch
from torch.nn import functional

from serlic_ros.model.bells import MAX_LOG_HEIGHT
from serlic_ros.model.config import PEAK_OUTPUTS, PEAKS
from serlic_ros.model.layers import LOG2_E
from serlic_ros.model.mixture import FAR, LOG_SHARPNESS, SLACK, SPENDABLE, TOTAL

_END = 1e6


def mixture_bits(
    outputs: torch.Tensor,
    widths: torch.Tensor,
    hints: torch.Tensor,
    classes: torch.Tensor,
    shares: torch.Tensor,
) -> torch.Tensor:
    """`outputs` is [windows, time, outputs], and `widths` [windows, classes].

    The rest is as in `Examples`. Time is made the last axis, along which PyTorch is fastest.
    """
    true, ends = classes.clamp(min=0), widths.cumsum(1)
    last = functional.pad(true[:, :-1], (1, 0))
    earlier = functional.pad(last[:, :-1], (1, 0))
    final = (shares > 0).cumsum(1).argmax(1, keepdim=True)
    high = ends.gather(1, true)
    low = (high - widths.gather(1, true)).masked_fill(true == 0, -_END)
    edges = torch.stack([low, high.masked_fill(true == final, _END)])[:, :, None]

    peaks, spikes = outputs.mT.contiguous().split(PEAKS * PEAK_OUTPUTS, 1)
    heads, slopes = peaks.unflatten(1, (PEAKS, PEAK_OUTPUTS)).split([3, PEAK_OUTPUTS - 3], 2)
    height, sharpness, shift = heads.unbind(2)
    anchor = (ends - 0.5 * widths).gather(1, last)[:, None]
    centre = anchor + shift + (slopes * hints.mT[:, None, 1:].contiguous()).sum(2)
    below, above = _sigmoid(
        (edges - centre) * functional.hardtanh(sharpness, *LOG_SHARPNESS).exp2()
    )

    chances = torch.stack([true == last, true == 0, shares.gather(1, true), true == earlier], 1)
    heights = functional.hardtanh(torch.cat([height, spikes], 1), -MAX_LOG_HEIGHT, MAX_LOG_HEIGHT)
    chance = ((heights / LOG2_E).softmax(1) * torch.cat([above - below, chances], 1)).sum(1)
    return -(((chance * SPENDABLE + SLACK) / TOTAL).log2() * (classes >= 0)).sum()


def _sigmoid(x: torch.Tensor) -> torch.Tensor:
    """Less one half."""
    sign = torch.ones_like(x).copysign(x.detach())
    size = (x * sign).clamp(max=FAR)
    return 0.5 * sign * (1 - (1 + size * (1 + 2.5 * size)).reciprocal().square().square())

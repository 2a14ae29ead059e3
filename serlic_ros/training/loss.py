"""The bits that the coder's own bells give to the true classes, with a compiled gradient."""

from typing import Any

import numpy as np
import torch

from serlic_ros.intrinsics import LANES, fma, splat
from serlic_ros.jit import inline, kernel
from serlic_ros.model.bells import (
    LOG_SHARPNESS,
    MAX_LOG_HEIGHT,
    SPIKE_ROW,
    bell,
    draw_curve,
    shape_curve,
    spike_at,
)
from serlic_ros.model.config import BELL_OUTPUTS, HINTS, PEAK_OUTPUTS, PEAKS, SPIKES
from serlic_ros.model.layers import LOG2_E, clamp
from serlic_ros.model.primitives import load, store


class CodedBits(torch.autograd.Function):
    """The sum of -log2 p over a batch, where p is proportional to curve * prior.

    outputs is [windows, time, BELL_OUTPUTS] and prior [windows, classes]; hints, classes and shares
    are as in `Examples`, in float32. The lanes of the kernel hold LANES successive times.
    """

    @staticmethod
    def forward(ctx: Any, *tensors: torch.Tensor) -> torch.Tensor:
        outputs, prior, hints, classes, shares = (tensor.detach() for tensor in tensors)
        ctx.shape = outputs.shape
        by_lanes = [
            tensor.reshape(len(prior), -1, LANES, tensor.shape[2]).mT.contiguous().numpy()
            for tensor in (outputs, hints, classes[..., None])
        ]
        d_outputs, d_prior = np.zeros_like(by_lanes[0]), np.zeros((*prior.shape, LANES), np.float32)
        chances = np.zeros_like(by_lanes[2])
        scratch = np.zeros((2, prior.shape[1], LANES), np.float32)
        tables = prior.contiguous().numpy(), shares.contiguous().numpy()
        _differentiate(tuple(by_lanes), tables, (d_outputs, d_prior), chances, scratch)
        ctx.found = torch.from_numpy(d_outputs), torch.from_numpy(d_prior).sum(2)
        return -torch.from_numpy(chances).log2().sum()

    @staticmethod
    def backward(ctx: Any, *gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        d_outputs, d_prior = (found * gradient[0] for found in ctx.found)
        return d_outputs.mT.reshape(ctx.shape), d_prior, None, None, None


@kernel
def _differentiate(
    points: tuple[np.ndarray, ...],
    tables: tuple[np.ndarray, np.ndarray],
    gradients: tuple[np.ndarray, np.ndarray],
    chances: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Fill `chances` with the probability of each true class, 1 where there is no point."""
    outputs, hints, classes = points
    shape, curve = scratch[0], scratch[1]
    for w in range(outputs.shape[0]):
        prior, shares, d_prior = tables[0][w], tables[1][w], gradients[1][w]
        for part in range(outputs.shape[1]):
            shape_curve(outputs[w, part], hints[w, part], shape)
            draw_curve(shape, load(hints[w, part], 0), shares, curve)
            true_class = load(classes[w, part], 0)
            is_point = clamp(true_class + 1.0, 0.0, 1.0)
            whole, chosen = splat(0.0), 1.0 - is_point
            for k in range(len(shares)):
                weighted = load(curve, k) * prior[k]
                whole, chosen = whole + weighted, fma(spike_at(true_class, k), weighted, chosen)
            store(chances[w, part], 0, fma(is_point, chosen / whole, 1.0 - is_point))
            per_whole, per_chosen = is_point / whole, 1.0 / chosen
            for k in range(
                len(shares)
            ):  # the curve makes way for the loss's derivative by it, in nats
                pull = per_whole - spike_at(true_class, k) * per_chosen
                store(d_prior, k, fma(pull * LOG2_E, load(curve, k), load(d_prior, k)))
                store(curve, k, pull * prior[k])
            _pull_back(curve, shape, hints[w, part], shares, gradients[0][w, part])
            _stop_at_limits(outputs[w, part], gradients[0][w, part])


@inline
def _pull_back(
    pulls: np.ndarray, shape: np.ndarray, hints: np.ndarray, shares: np.ndarray, found: np.ndarray
) -> None:
    """Heights and sharpness are powers of two, so their derivatives come out in bits."""
    for peak in range(PEAKS):
        by_height = by_centre = by_sharpness = splat(0.0)
        for k in range(len(shares)):
            value, distance, base = bell(shape, peak, k)
            value = value * load(pulls, k)
            slope = 8.0 * value * base * distance
            by_height, by_centre = by_height + value, by_centre + slope
            by_sharpness = fma(slope, distance, by_sharpness)
        row = peak * PEAK_OUTPUTS
        by_centre = by_centre * load(shape, 3 * peak + 1) * LOG2_E
        store(found, row, by_height)
        store(found, row + 1, by_height - by_sharpness)
        store(found, row + 2, by_centre)
        for hint in range(HINTS):
            store(found, row + 3 + hint, by_centre * load(hints, 1 + hint))
    at_last = at_shares = splat(0.0)
    for k in range(len(shares)):
        at_last = fma(spike_at(load(hints, 0), k), load(pulls, k), at_last)
        at_shares = fma(shares[k], load(pulls, k), at_shares)
    by_spike = at_last, load(pulls, 0), at_shares
    for spike in range(SPIKES):
        store(found, PEAKS * PEAK_OUTPUTS + spike, by_spike[spike] * load(shape, SPIKE_ROW + spike))


@inline
def _stop_at_limits(outputs: np.ndarray, found: np.ndarray) -> None:
    """A clamped output keeps only a gradient that leads back into its range."""
    for row in range(BELL_OUTPUTS):
        kind = row % PEAK_OUTPUTS if row < PEAKS * PEAK_OUTPUTS else 0
        low, high = LOG_SHARPNESS if kind == 1 else (-MAX_LOG_HEIGHT, MAX_LOG_HEIGHT)
        for lane in range(LANES if kind < 2 else 0):
            output = outputs[row, lane]
            if output < low if found[row, lane] > 0 else output > high:
                found[row, lane] = 0.0

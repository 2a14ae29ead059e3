"""The bits that the coder's own curve gives to the true classes, with a compiled gradient."""

from typing import Any

import numpy as np
import torch

from serlic_ros.jit import inline, kernel
from serlic_ros.model.config import HINTS, OUTPUTS, PEAK_OUTPUTS, PEAKS, SPIKES
from serlic_ros.intrinsics import LANES, fma, lane_numbers, total
from serlic_ros.model.lanes import LOG2_E, load, store
from serlic_ros.model.mixture import (
    LOG_SHARPNESS,
    MAX_LOG_HEIGHT,
    SHAPE_ROWS,
    SPIKE_ROW,
    bell,
    curve,
    shape_curve,
    spike_at,
)


class CodedBits(torch.autograd.Function):
    """The sum of -log2 p over a batch, where p is proportional to curve * prior.

    outputs is [windows, time, OUTPUTS] and prior [windows, CLASSES]; hints, classes and shares
    are as in `Examples`, in float32. The time is a multiple of LANES.
    """

    @staticmethod
    def forward(ctx: Any, *tensors: torch.Tensor) -> torch.Tensor:
        outputs, prior, hints, classes, shares = (t.detach().contiguous().numpy() for t in tensors)
        d_outputs, d_prior = np.zeros_like(outputs), np.zeros_like(prior)
        scratch = np.zeros((3, max(OUTPUTS, SHAPE_ROWS), LANES), np.float32)
        bits = _bits(outputs, prior, hints, classes, shares, d_outputs, d_prior, scratch)
        ctx.found = torch.from_numpy(d_outputs), torch.from_numpy(d_prior)
        return torch.tensor(bits, dtype=torch.float32)

    @staticmethod
    def backward(ctx: Any, *gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return *(found * gradient[0] for found in ctx.found), None, None, None


@kernel
def _bits(
    outputs: np.ndarray,
    prior: np.ndarray,
    hints: np.ndarray,
    classes: np.ndarray,
    shares: np.ndarray,
    d_outputs: np.ndarray,
    d_prior: np.ndarray,
    scratch: np.ndarray,
) -> float:
    output_rows, hint_rows, shape = scratch[0], scratch[1], scratch[2]
    bits = 0.0
    for w in range(outputs.shape[0]):
        for start in range(0, outputs.shape[1], LANES):
            for lane in range(LANES):
                for row in range(OUTPUTS):
                    output_rows[row, lane] = outputs[w, start + lane, row]
                for row in range(1 + HINTS):
                    hint_rows[row, lane] = hints[w, start + lane, row]
            shape_curve(output_rows, hint_rows, shape)
            for lane in range(LANES):
                t = start + lane
                if classes[w, t] >= 0:
                    point = hints[w, t], classes[w, t], d_outputs[w, t]
                    bits += _point_bits(shape, lane, prior[w], shares[w], d_prior[w], *point)
                    _stop_at_limits(outputs[w, t], d_outputs[w, t])
    return bits


@inline
def _point_bits(
    shape: np.ndarray,
    lane: int,
    prior: np.ndarray,
    shares: np.ndarray,
    d_prior: np.ndarray,
    hints: np.ndarray,
    true_class: float,
    d_outputs: np.ndarray,
) -> float:
    low, high = lane_numbers(), lane_numbers() + LANES
    curves = (
        curve(shape, lane, hints[0], low, load(shares, 0)),
        curve(shape, lane, hints[0], high, load(shares, 1)),
    )
    hits = spike_at(true_class, low), spike_at(true_class, high)
    whole = total(fma(curves[0], load(prior, 0), curves[1] * load(prior, 1)))
    hit = total(fma(curves[0], hits[0], curves[1] * hits[1]))
    true_prior = prior[int(true_class)]
    d_prior[int(true_class)] -= LOG2_E / true_prior
    for half in range(2):
        store(d_prior, half, fma(curves[half], LOG2_E / whole, load(d_prior, half)))
    # The derivative of the loss in nats by the curve. As heights and sharpness are powers of
    # two, their derivatives come out in bits.
    pull = load(prior, 0) / whole - hits[0] / hit, load(prior, 1) / whole - hits[1] / hit
    for peak in range(PEAKS):
        a, a_distance, a_base = bell(shape, peak, lane, low)
        b, b_distance, b_base = bell(shape, peak, lane, high)
        a, b = a * pull[0], b * pull[1]
        a_slope, b_slope = a * a_base * a_distance * 8.0, b * b_base * b_distance * 8.0
        d_centre = total(a_slope + b_slope) * shape[3 * peak + 1, lane] * LOG2_E
        row = peak * PEAK_OUTPUTS
        d_outputs[row] = total(a + b)
        d_outputs[row + 1] = d_outputs[row] - total(a_slope * a_distance + b_slope * b_distance)
        d_outputs[row + 2] = d_centre
        for hint in range(HINTS):
            d_outputs[row + 3 + hint] = d_centre * hints[1 + hint]
    row = PEAKS * PEAK_OUTPUTS
    d_outputs[row] = total(
        fma(spike_at(hints[0], low), pull[0], spike_at(hints[0], high) * pull[1])
    )
    d_outputs[row + 1] = total(spike_at(0.0, low) * pull[0])
    d_outputs[row + 2] = total(fma(load(shares, 0), pull[0], load(shares, 1) * pull[1]))
    for spike in range(SPIKES):
        d_outputs[row + spike] *= shape[SPIKE_ROW + spike, lane]
    return np.log2(whole / (hit * true_prior))


@inline
def _stop_at_limits(outputs: np.ndarray, d_outputs: np.ndarray) -> None:
    """A clamped output keeps only a gradient that leads back into its range."""
    for row in range(OUTPUTS):
        kind = row % PEAK_OUTPUTS if row < PEAKS * PEAK_OUTPUTS else 0
        low, high = LOG_SHARPNESS if kind == 1 else (-MAX_LOG_HEIGHT, MAX_LOG_HEIGHT)
        outside = outputs[row] < low if d_outputs[row] > 0 else outputs[row] > high
        d_outputs[row] = 0.0 if outside and kind < 2 else d_outputs[row]

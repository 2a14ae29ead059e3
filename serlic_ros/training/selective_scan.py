"""Mamba's selective scan with a compiled forward and backward pass, for training on a CPU."""

import importlib.util
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from serlic_ros.intrinsics import LANES, fma, load_at, splat, store_at, total
from serlic_ros.jit import kernel
from serlic_ros.model.layers import LOG2_E, decay


def selective_scan(
    x: torch.Tensor,
    step: torch.Tensor,
    rate: torch.Tensor,
    enter: torch.Tensor,
    leave: torch.Tensor,
) -> torch.Tensor:
    """As `_CompiledScan` describes; through mamba-ssm's fused kernel where that can run."""
    if x.is_cuda and importlib.util.find_spec("mamba_ssm"):
        from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

        return selective_scan_fn(x.mT, step.mT, rate.T.contiguous(), enter.mT, leave.mT).mT
    by_channel = (functional.pad(t.cpu(), (0, -t.shape[-1] % LANES)) for t in (x, step, rate))
    return _CompiledScan.apply(*by_channel, enter.cpu(), leave.cpu())[..., : x.shape[2]].to(
        x.device
    )


class _CompiledScan(torch.autograd.Function):
    """h[t] = exp(step[t] * rate) * h[t - 1] + step[t] * x[t] * enter[t]; y[t] = h[t] . leave[t].

    x, step and y are [windows, time, channels], with the channels a multiple of LANES;
    rate is [states, channels]; enter and leave are [windows, time, states].
    """

    @staticmethod
    def forward(ctx: Any, *tensors: torch.Tensor) -> torch.Tensor:
        ctx.inputs = tuple(tensor.detach().contiguous().numpy() for tensor in tensors)
        y = np.zeros_like(ctx.inputs[0])
        _forward(ctx.inputs[:2] + ctx.inputs[3:], ctx.inputs[2], y)
        return torch.from_numpy(y)

    @staticmethod
    def backward(ctx: Any, *gradient: torch.Tensor) -> tuple[torch.Tensor, ...]:
        inputs = ctx.inputs
        found = tuple(np.zeros_like(array) for array in inputs)
        history = np.zeros((2, inputs[0].shape[1] + 1, LANES), np.float32)
        d_y = gradient[0].contiguous().numpy()
        _backward(inputs[:2] + inputs[3:], inputs[2], d_y, found[:2] + found[3:], found[2], history)
        return tuple(map(torch.from_numpy, found))


@kernel
def _forward(series: tuple[np.ndarray, ...], rate: np.ndarray, y: np.ndarray) -> None:
    x, step, enter, leave = series
    windows, times, channels = x.shape
    for w in range(windows):
        for channel in range(0, channels, LANES):
            for n in range(len(rate)):
                speed, h = load_at(rate[n], channel) * LOG2_E, splat(0.0)
                for t in range(times):
                    at = (w * times + t) * channels + channel
                    dt = load_at(step, at)
                    h = fma(decay(dt * speed), h, dt * load_at(x, at) * enter[w, t, n])
                    store_at(y, at, fma(h, leave[w, t, n], load_at(y, at)))


@kernel
def _backward(
    series: tuple[np.ndarray, ...],
    rate: np.ndarray,
    d_y: np.ndarray,
    gradients: tuple[np.ndarray, ...],
    d_rate: np.ndarray,
    history: np.ndarray,
) -> None:
    """Runs each stretch forward again, as that is faster than keeping every state."""
    x, step, enter, leave = series
    d_x, d_step, d_enter, d_leave = gradients
    states, decays = history[0], history[1]
    windows, times, channels = x.shape
    for w in range(windows):
        for channel in range(0, channels, LANES):
            for n in range(len(rate)):
                speed, h = load_at(rate[n], channel), splat(0.0)
                for t in range(times):
                    at = (w * times + t) * channels + channel
                    dt = load_at(step, at)
                    kept = decay(dt * speed * LOG2_E)
                    h = fma(kept, h, dt * load_at(x, at) * enter[w, t, n])
                    store_at(decays, t * LANES, kept)
                    store_at(states, (t + 1) * LANES, h)
                d_h, d_speed = splat(0.0), load_at(d_rate[n], channel)
                for t in range(times - 1, -1, -1):
                    at = (w * times + t) * channels + channel
                    dt, value, d_out = load_at(step, at), load_at(x, at), load_at(d_y, at)
                    d_leave[w, t, n] += total(d_out * load_at(states, (t + 1) * LANES))
                    d_h = fma(d_out, leave[w, t, n], d_h)
                    d_enter[w, t, n] += total(d_h * dt * value)
                    d_input = d_h * enter[w, t, n]
                    d_h = d_h * load_at(decays, t * LANES)
                    d_exponent = d_h * load_at(states, t * LANES)
                    d_speed = fma(d_exponent, dt, d_speed)
                    store_at(d_x, at, fma(d_input, dt, load_at(d_x, at)))
                    d_dt = fma(d_input, value, d_exponent * speed)
                    store_at(d_step, at, load_at(d_step, at) + d_dt)
                store_at(d_rate[n], channel, d_speed)

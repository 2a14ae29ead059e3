"""One step of the network for LANES windows. `training/network.py` is the same in PyTorch."""

from __future__ import annotations

from decimal import Context
from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import LANES, at_least, fma
from serlic_ros.jit import inline
from serlic_ros.model.config import CLASSES, CONVOLUTION, Config
from serlic_ros.model.lanes import (
    LOG2_E,
    OUTPUT_MULTIPLE,
    affine,
    aligned_zeros,
    dense,
    exp2,
    layer_norm,
    linear,
    load,
    silu,
    softplus,
    store,
)

_HISTORY = CONVOLUTION - 1
_TINY = 2.0**-60  # added to the state, so that it never decays into slow denormal numbers


class Weights(NamedTuple):
    """float32. A layer's weights end in its bias; those of the blocks are stacked."""

    embed: np.ndarray  # [width, FEATURES]
    line_bias: np.ndarray  # [lines, width]
    class_bias: np.ndarray  # [CLASSES, width], or no rows
    mix_in: np.ndarray  # [mix, width + 1]
    mix_out: np.ndarray  # [width, mix]
    norm: np.ndarray  # [blocks, 2, width]
    in_proj: np.ndarray  # [blocks, 2 * inner, width]
    x_proj: np.ndarray  # [blocks, step_rank + 2 * states, inner]
    dt_proj: np.ndarray  # [blocks, inner, step_rank + 1]
    channels: np.ndarray  # [blocks, inner, taps + bias + D + states]: the rates are base 2
    out_proj: np.ndarray  # [blocks, width, inner]
    hidden: np.ndarray  # [hidden, width + 1]
    head: np.ndarray  # bells: [OUTPUTS, hidden + 1]; softmax: [hidden + 1, CLASSES], base 2
    line_prior: np.ndarray  # [lines, CLASSES]


def arrange_weights(config: Config, tensors: dict[str, np.ndarray]) -> Weights:
    def stacked(name: str) -> np.ndarray:
        return np.stack([tensors[f"blocks.{i}.{name}"] for i in range(config.blocks)])

    def with_bias(name: str) -> np.ndarray:
        return np.column_stack([tensors[f"{name}.weight"], tensors[f"{name}.bias"]])

    def padded(matrix: np.ndarray) -> np.ndarray:
        rows = (0, -matrix.shape[-2] % OUTPUT_MULTIPLE)
        return np.pad(matrix, [*[(0, 0)] * (matrix.ndim - 2), rows, (0, 0)])

    singles = [stacked("mixer.conv1d.bias")[..., None], stacked("mixer.D")[..., None]]
    rates = _exp(stacked("mixer.A_log")) * -LOG2_E
    head = with_bias("head")
    arrays = Weights(
        embed=tensors["embed.weight"],
        line_bias=tensors["line_bias"],
        class_bias=tensors.get("class_bias", np.zeros((0, config.width))),
        mix_in=with_bias("mix_in"),
        mix_out=tensors["mix_out.weight"],
        norm=np.stack([stacked("norm.weight"), stacked("norm.bias")], axis=1),
        in_proj=stacked("mixer.in_proj.weight"),
        x_proj=padded(stacked("mixer.x_proj.weight")),
        dt_proj=np.dstack([stacked("mixer.dt_proj.weight"), stacked("mixer.dt_proj.bias")]),
        channels=np.dstack([stacked("mixer.conv1d.weight")[:, :, 0], *singles, rates]),
        out_proj=stacked("mixer.out_proj.weight"),
        hidden=with_bias("hidden"),
        head=head.T.astype(np.float64) * LOG2_E if config.head == "softmax" else padded(head),
        line_prior=_exp(tensors["line_prior"]),
    )
    weights = Weights(*(aligned_zeros(*array.shape) for array in arrays))
    for target, array in zip(weights, arrays, strict=True):
        target[:] = array
    return weights


def _exp(logs: np.ndarray) -> np.ndarray:
    """Correctly rounded, and so the same on every platform, as NumPy's is not."""
    context = Context(prec=12)
    values = np.clip(logs, -12, 12).ravel().tolist()
    powers = [float(context.exp(context.create_decimal_from_float(value))) for value in values]
    return np.reshape(powers, logs.shape)


def new_states(config: Config, batches: int) -> np.ndarray:
    """For each batch, block and channel: the convolution's last inputs, then the scan's states."""
    return aligned_zeros(batches, config.blocks, config.inner * (_HISTORY + config.states), LANES)


def new_activations(config: Config) -> np.ndarray:
    rows = max(2 * config.inner, config.mix, config.hidden, 2 * (config.step_rank + config.states))
    return aligned_zeros(5, rows + OUTPUT_MULTIPLE, LANES)


@inline
def embed(
    w: Weights, features: np.ndarray, last: np.ndarray, lines: np.ndarray, tokens: np.ndarray
) -> None:
    """tokens = the features' embedding, plus those of the laser and of the `last` class."""
    width = len(w.embed)
    if len(w.class_bias) or len(w.line_bias) > 1:
        for lane in range(LANES):
            line = w.line_bias[np.uint64(min(lines[lane], len(w.line_bias) - 1))]
            previous = w.class_bias[np.uint64(int(last[lane]))] if len(w.class_bias) else line
            share = np.float32(len(w.class_bias) > 0)
            for j in range(width):
                tokens[j, lane] = line[j] + share * previous[j]
    else:
        for j in range(width):
            store(tokens, j, w.line_bias[0, j])
    dense(w.embed, features, tokens)


@inline
def _rectified(weights: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    affine(weights, inputs, outputs)
    for j in range(len(weights)):
        store(outputs, j, at_least(load(outputs, j), 0.0))


@inline
def _mix(w: Weights, block: int, step: int, state: np.ndarray, activations: np.ndarray) -> None:
    """One residual Mamba block, on the tokens in activations[0]."""
    tokens, both, selection, deltas = activations[0], activations[2], activations[3], activations[4]
    channels = w.channels[block]
    inner, rank = len(channels), w.dt_proj.shape[2] - 1
    states = channels.shape[1] - CONVOLUTION - 2
    layer_norm(w.norm[block, 0], w.norm[block, 1], tokens, activations[1])
    linear(w.in_proj[block], activations[1], both)  # the scan's input, then its gate
    oldest, middle, newest = step % _HISTORY, (step + 1) % _HISTORY, (step + 2) % _HISTORY
    for j in range(inner):
        at, x = j * (_HISTORY + states), load(both, j)
        mixed = fma(channels[j, 0], load(state, at + oldest), channels[j, CONVOLUTION])
        mixed = fma(channels[j, 1], load(state, at + middle), mixed)
        mixed = fma(channels[j, 2], load(state, at + newest), mixed)
        store(state, at + oldest, x)
        store(both, j, silu(fma(channels[j, 3], x, mixed)))
    linear(w.x_proj[block], both, selection)
    affine(w.dt_proj[block], selection, deltas)
    for j in range(inner):
        store(deltas, j, softplus(load(deltas, j)))
        store(both, inner + j, silu(load(both, inner + j)))
    for j in range(inner):
        at, x, delta = j * (_HISTORY + states) + _HISTORY, load(both, j), load(deltas, j)
        y, entering = x * channels[j, CONVOLUTION + 1], delta * x
        for n in range(states):
            decay = exp2(delta * channels[j, CONVOLUTION + 2 + n])
            h = fma(decay, load(state, at + n), fma(entering, load(selection, rank + n), _TINY))
            store(state, at + n, h)
            y = fma(h, load(selection, rank + states + n), y)
        store(both, j, y * load(both, inner + j))
    dense(w.out_proj[block], both, tokens)


@inline
def run_layers(w: Weights, step: int, states: np.ndarray, activations: np.ndarray) -> None:
    """From the tokens in activations[0] to the head's input in activations[1]."""
    _rectified(w.mix_in, activations[0], activations[1])
    dense(w.mix_out, activations[1], activations[0])
    for block in range(len(states)):
        _mix(w, block, step, states[block], activations)
    _rectified(w.hidden, activations[0], activations[1])

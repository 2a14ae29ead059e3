"""One step of the network for LANES windows. `training/network.py` is the same in PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Context
from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import LANES, element, fma
from serlic_ros.jit import inline
from serlic_ros.model.config import CONVOLUTION, Config
from serlic_ros.model.lanes import (
    LOG2_E,
    ADD,
    GROUP,
    KEEP,
    RECTIFY,
    decay,
    pack_layer,
    aligned_zeros,
    dense,
    layer_norm,
    load,
    silu,
    softplus,
    store,
)

_HISTORY = CONVOLUTION - 1
_UNROLLED = 32  # every width is a multiple of this
_TINY = 2.0**-60  # added to the state, so that it never decays into slow denormal numbers


class Weights(NamedTuple):
    """float32. Layers are as `pack_layer` makes them; those of the blocks are stacked."""

    embed: np.ndarray
    class_bias: np.ndarray  # [CLASSES, width]; no rows with the bells head
    mix_in: np.ndarray
    mix_out: np.ndarray
    norm: np.ndarray  # [blocks, 2, width]
    in_proj: np.ndarray
    x_proj: np.ndarray
    dt_proj: np.ndarray
    channels: np.ndarray  # [blocks, inner, taps + bias + D + states]: the rates are base 2
    out_proj: np.ndarray
    hidden: np.ndarray
    head: np.ndarray  # a softmax head gives logits to base 2


def arrange_weights(config: Config, tensors: dict[str, np.ndarray]) -> Weights:
    def layer(name: str) -> np.ndarray:
        return pack_layer(tensors[f"{name}.weight"], tensors.get(f"{name}.bias", 0.0))

    def stacked(name: str, get: Callable[[str], np.ndarray] = tensors.__getitem__) -> np.ndarray:
        return np.stack([get(f"blocks.{i}.{name}") for i in range(config.blocks)])

    singles = stacked("mixer.conv1d.bias"), stacked("mixer.D")
    rates = exact_exp(stacked("mixer.A_log")) * -LOG2_E
    arrays = Weights(
        embed=layer("embed"),
        class_bias=tensors.get("class_bias", np.zeros((0, config.width))),
        mix_in=layer("mix_in"),
        mix_out=layer("mix_out"),
        norm=np.stack([stacked("norm.weight"), stacked("norm.bias")], axis=1),
        in_proj=stacked("mixer.in_proj", layer),
        x_proj=stacked("mixer.x_proj", layer),
        dt_proj=stacked("mixer.dt_proj", layer),
        channels=np.dstack([stacked("mixer.conv1d.weight")[:, :, 0], *singles, rates]),
        out_proj=stacked("mixer.out_proj", layer),
        hidden=layer("hidden"),
        head=layer("head").astype(np.float64) * (LOG2_E if config.head == "softmax" else 1.0),
    )
    weights = Weights(*(aligned_zeros(*array.shape) for array in arrays))
    for target, array in zip(weights, arrays, strict=True):
        target[:] = array
    return weights


def exact_exp(logs: np.ndarray) -> np.ndarray:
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
    return aligned_zeros(5, rows + GROUP, LANES)


@inline
def embed(
    w: Weights, features: np.ndarray, last: np.ndarray, lasers: np.ndarray, tokens: np.ndarray
) -> None:
    """tokens = the embeddings of the `last` class, if any, the laser and the features."""
    width = len(lasers)
    for lane in range(LANES if len(w.class_bias) else 0):
        start = int(last[lane]) * width
        for group in range(0, width, _UNROLLED):
            for j in range(_UNROLLED):
                tokens[np.uint64(group + j), lane] = element(w.class_bias, start + group + j)
    for j in range(width):
        store(
            tokens, j, load(lasers, j) + load(tokens, j) if len(w.class_bias) else load(lasers, j)
        )
    dense(w.embed, features, tokens, ADD)


@inline
def _mix(w: Weights, block: int, step: int, state: np.ndarray, activations: np.ndarray) -> None:
    """One residual Mamba block, on the tokens in activations[0]."""
    tokens, both, selection, deltas = activations[0], activations[2], activations[3], activations[4]
    channels = w.channels[block]
    inner, rank = len(channels), w.dt_proj.shape[2] - 1
    states = channels.shape[1] - CONVOLUTION - 2
    layer_norm(w.norm[block, 0], w.norm[block, 1], tokens, activations[1])
    dense(w.in_proj[block], activations[1], both, KEEP)  # the scan's input, then its gate
    oldest, middle, newest = step % _HISTORY, (step + 1) % _HISTORY, (step + 2) % _HISTORY
    for j in range(inner):
        at, x = j * (_HISTORY + states), load(both, j)
        mixed = fma(channels[j, 0], load(state, at + oldest), channels[j, CONVOLUTION])
        mixed = fma(channels[j, 1], load(state, at + middle), mixed)
        mixed = fma(channels[j, 2], load(state, at + newest), mixed)
        store(state, at + oldest, x)
        store(both, j, silu(fma(channels[j, 3], x, mixed)))
    dense(w.x_proj[block], both, selection, KEEP)
    dense(w.dt_proj[block], selection, deltas, KEEP)
    for j in range(inner):
        store(deltas, j, softplus(load(deltas, j)))
        store(both, inner + j, silu(load(both, inner + j)))
    for j in range(inner):
        at, x, delta = j * (_HISTORY + states) + _HISTORY, load(both, j), load(deltas, j)
        y, entering = x * channels[j, CONVOLUTION + 1], delta * x
        for n in range(states):
            kept = decay(delta * channels[j, CONVOLUTION + 2 + n])
            h = fma(kept, load(state, at + n), fma(entering, load(selection, rank + n), _TINY))
            store(state, at + n, h)
            y = fma(h, load(selection, rank + states + n), y)
        store(both, j, y * load(both, inner + j))
    dense(w.out_proj[block], both, tokens, ADD)


@inline
def run_layers(w: Weights, step: int, states: np.ndarray, activations: np.ndarray) -> None:
    """From the tokens in activations[0] to the head's input in activations[1]."""
    dense(w.mix_in, activations[0], activations[1], RECTIFY)
    dense(w.mix_out, activations[1], activations[0], ADD)
    for block in range(len(states)):
        _mix(w, block, step, states[block], activations)
    dense(w.hidden, activations[0], activations[1], RECTIFY)

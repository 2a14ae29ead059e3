"""One step of the network for LANES windows. `training/network.py` is the same in PyTorch."""

from __future__ import annotations

import numpy as np

from serlic_ros.intrinsics import LANES, fma
from serlic_ros.jit import inline
from serlic_ros.model.config import CONVOLUTION, Config
from serlic_ros.model.layers import (
    ADD,
    GROUP,
    KEEP,
    RECTIFY,
    aligned_zeros,
    decay,
    dense,
    layer_norm,
    look_up,
    silu,
    softplus,
)
from serlic_ros.model.packing import Weights
from serlic_ros.model.primitives import load, my_share, store, sync_threads

_HISTORY = CONVOLUTION - 1
_TINY = 2.0**-60  # added to the state, so that it never decays into slow denormal numbers

# The five arrays of activations. The head's outputs end up in OUTPUTS; the others are then free.
TOKENS, NORMED, OUTPUTS, SELECTION, DELTAS = range(5)


def new_states(config: Config, batches: int) -> np.ndarray:
    """For each batch, block and channel: the convolution's last inputs, then the scan's states."""
    return aligned_zeros(batches, config.blocks, config.inner * (_HISTORY + config.states), LANES)


def activation_shape(config: Config) -> tuple[int, int, int]:
    selection = config.step_rank + 2 * config.states + GROUP
    curve = config.outputs + GROUP if config.head == "mixture" else config.classes
    return (
        5,
        max(config.width, 2 * config.inner, config.mix, config.hidden, curve, selection),
        LANES,
    )


@inline
def run_network(
    w: Weights,
    step: int,
    features: np.ndarray,
    lookups: np.ndarray,
    lasers: np.ndarray,
    states: np.ndarray,
    activations: np.ndarray,
) -> None:
    """From one position's inputs, each [rows, LANES], to activations[OUTPUTS]."""
    tokens, scratch = activations[TOKENS], activations[NORMED]
    for j in my_share(len(lasers)):
        store(tokens, j, load(lasers, j))
    sync_threads()
    for table in range(len(w.tables)):
        look_up(w.tables[table], len(lasers), load(lookups, table), tokens)
    sync_threads()
    dense(w.embed, features, tokens, ADD + RECTIFY * w.rectify)
    if len(w.mix_in):
        dense(w.mix_in, tokens, scratch, RECTIFY)
        dense(w.mix_out, scratch, tokens, ADD)
    for block in range(len(states)):
        run_block(w, block, step, states[block], activations)
    if len(w.hidden):
        dense(w.hidden, tokens, scratch, RECTIFY)
    dense(w.head, activations[NORMED if len(w.hidden) else TOKENS], activations[OUTPUTS], KEEP)


@inline
def run_block(
    w: Weights, block: int, step: int, state: np.ndarray, activations: np.ndarray
) -> None:
    """One residual Mamba block."""
    tokens, both = activations[TOKENS], activations[OUTPUTS]
    selection, deltas = activations[SELECTION], activations[DELTAS]
    channels = w.channels[block]
    inner, rank = len(channels), w.dt_proj.shape[2] - 1
    states = channels.shape[1] - CONVOLUTION - 2
    layer_norm(w.norm[block, 0], w.norm[block, 1], tokens, activations[NORMED])
    dense(w.in_proj[block], activations[NORMED], both, KEEP)  # the scan's input, then its gate
    oldest, middle, newest = step % _HISTORY, (step + 1) % _HISTORY, (step + 2) % _HISTORY
    for j in my_share(inner):
        at, x = j * (_HISTORY + states), load(both, j)
        mixed = fma(channels[j, 0], load(state, at + oldest), channels[j, CONVOLUTION])
        mixed = fma(channels[j, 1], load(state, at + middle), mixed)
        mixed = fma(channels[j, 2], load(state, at + newest), mixed)
        store(state, at + oldest, x)
        store(both, j, silu(fma(channels[j, 3], x, mixed)))
    sync_threads()
    dense(w.x_proj[block], both, selection, KEEP)
    dense(w.dt_proj[block], selection, deltas, KEEP)
    for j in my_share(inner):
        store(deltas, j, softplus(load(deltas, j)))
        store(both, inner + j, silu(load(both, inner + j)))
    for j in my_share(inner):
        at, x, delta = j * (_HISTORY + states) + _HISTORY, load(both, j), load(deltas, j)
        y, entering = x * channels[j, CONVOLUTION + 1], delta * x
        for n in range(states):
            kept = decay(delta * channels[j, CONVOLUTION + 2 + n])
            h = fma(kept, load(state, at + n), fma(entering, load(selection, rank + n), _TINY))
            store(state, at + n, h)
            y = fma(h, load(selection, rank + states + n), y)
        store(both, j, y * load(both, inner + j))
    sync_threads()
    dense(w.out_proj[block], both, tokens, ADD)

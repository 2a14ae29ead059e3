"""A weight file's tensors, laid out for the kernels."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Context
from typing import NamedTuple

import numpy as np

from serlic_ros.model.config import Config
from serlic_ros.model.layers import LOG2_E, aligned_zeros, pack_layer


class Weights(NamedTuple):
    """float32. Layers are as `pack_layer` makes them, or empty; those of blocks are stacked."""

    tables: np.ndarray  # [lookups, rows * width / 4, 4]
    embed: np.ndarray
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
    rectify: int = 0


def arrange_weights(config: Config, tensors: dict[str, np.ndarray]) -> Weights:
    def layer(name: str) -> np.ndarray:
        if f"{name}.weight" not in tensors:
            return np.zeros((0, 0, 0))
        return pack_layer(tensors[f"{name}.weight"], tensors.get(f"{name}.bias", 0.0))

    def stacked(name: str, get: Callable[[str], np.ndarray] = tensors.__getitem__) -> np.ndarray:
        return np.stack([get(f"blocks.{i}.{name}") for i in range(config.blocks)])

    lookups, padding = config.lookups(), config.token_padding()["embed"]
    tables = np.zeros((len(lookups), max(lookups.values(), default=0), config.width))
    for table, (name, rows) in zip(tables, lookups.items(), strict=True):
        table[:rows] = widen(config, tensors, name)
    embed = (
        np.pad(tensors["embed.weight"], (padding, (0, 0))),
        np.pad(tensors["embed.bias"], padding),
    )
    singles = stacked("mixer.conv1d.bias"), stacked("mixer.D")
    rates = exact_exp(stacked("mixer.A_log")) * -LOG2_E
    arrays = Weights(
        tables=tables.reshape(len(tables), tables.shape[1] * config.width // 4, 4),
        embed=pack_layer(*embed),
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
    return Weights._make([*map(_aligned, arrays[:-1]), config.rectify])


def _aligned(array: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(*array.shape)
    copy[:] = array
    return copy


def widen(config: Config, tensors: dict[str, np.ndarray], name: str) -> np.ndarray:
    """An embedding with zeros in the token's other channels."""
    return np.pad(tensors[name], ((0, 0), config.token_padding()[name]))


def exact_exp(logs: np.ndarray) -> np.ndarray:
    """Correctly rounded, and so the same on every platform, as NumPy's is not."""
    context = Context(prec=12)
    values, places = np.unique(np.clip(logs, -12, 12).ravel(), return_inverse=True)
    powers = [float(context.exp(context.create_decimal_from_float(x))) for x in values.tolist()]
    return np.array(powers)[places].reshape(logs.shape)

"""The preview's network in PyTorch, and its weights as the integers that the kernels use."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from serlic_ros.intrinsics import LANES, at_least, at_most, load_at, store_at, total
from serlic_ros.jit import kernel
from serlic_ros.preview import network as shape
from serlic_ros.preview.inputs import FEATURES, features
from serlic_ros.preview.occupancy import NO_CHILD_YET

_CHILDREN = np.arange(256)[:, None] >> np.arange(8) & 1
# [occupancy, child]: a 1, followed by the answers for the children before it.
_HEADS = np.hstack([np.ones((256, 1), int), _CHILDREN]) @ np.triu(
    1 << (np.arange(8) - np.arange(9)[:, None]).clip(0)
)


class OctreeNetwork(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs * FEATURES, shape.WIDTH)
        self.second = nn.Linear(shape.WIDTH, shape.WIDTH)
        # A head is its own part, plus one for its child, plus one for each occupied child before.
        self.heads = nn.Parameter(torch.zeros(256 + 64, 2, shape.WIDTH))
        nn.init.normal_(self.heads[256::9], std=0.2)
        self._features = torch.from_numpy(features()[:inputs].astype(np.float32))
        parts = torch.eye(256, 256 + 64) * 0.1
        for heads, children in zip(_HEADS, _CHILDREN, strict=True):
            for child, head in enumerate(heads):
                parts[head, 256 + 8 * child :][: child + 1] = torch.tensor(
                    [*children[:child] / 2, 1]
                )
        self._parts = parts

    def forward(self, inputs: np.ndarray, occupancy: np.ndarray) -> torch.Tensor:
        """The bits of all the nodes, for uint8 [nodes, inputs or more] and [nodes]."""
        count = len(self._features)
        table = self._features @ self.first.weight.T.reshape(count, FEATURES, -1)
        rows = inputs[:, :count] + 256 * np.arange(count, dtype=np.int32)
        hidden = _SumRows.apply(table.flatten(0, 1), rows) + self.first.bias
        outputs = self.second(hidden.relu())
        return _HeadBits.apply(outputs, self._all_heads(), occupancy)

    def take_over(self, other: OctreeNetwork) -> None:
        """Start from a network that has only the first of the inputs."""
        state = other.state_dict()
        missing = self.first.in_features - other.first.in_features
        state["first.weight"] = nn.functional.pad(state["first.weight"], (0, missing))
        self.load_state_dict(state)

    def to_integers(self) -> dict[str, np.ndarray]:
        def fixed(tensor: torch.Tensor, unit: Any, dtype: type = np.int16) -> np.ndarray:
            scaled = np.rint(tensor.detach().numpy() * 2.0**unit)
            return np.ascontiguousarray(
                scaled.clip(np.iinfo(dtype).min, np.iinfo(dtype).max), dtype
            )

        first = self.first.weight.T.reshape(-1, FEATURES, shape.WIDTH)
        return {
            "first": fixed(first, shape.FIRST_UNIT),
            "first_bias": fixed(self.first.bias, shape.FIRST_UNIT),
            "second": fixed(self.second.weight.T, shape.SECOND_UNIT),
            "second_bias": fixed(self.second.bias, shape.FIRST_UNIT + shape.SECOND_UNIT, np.int32),
            "heads": fixed(self._all_heads(), np.array([[shape.OUTPUT_UNIT], [shape.HEAD_UNIT]])),
        }

    def _all_heads(self) -> torch.Tensor:
        return (self._parts @ self.heads.flatten(1)).reshape(256, 2, -1)


class _SumRows(torch.autograd.Function):
    """`embedding_bag`, whose own backward pass sorts the rows and takes ten times as long."""

    @staticmethod
    def forward(context: Any, table: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
        context.rows, context.shape = rows, table.shape
        return nn.functional.embedding_bag(torch.from_numpy(rows), table.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        result = np.zeros(context.shape, np.float32)
        _add_to_rows(gradient.contiguous().numpy(), context.rows, result)
        return torch.from_numpy(result), None


class _HeadBits(torch.autograd.Function):
    """The heads and the loss in one pass, which spares tensors of [nodes, 8, 2, width]."""

    @staticmethod
    def forward(
        context: Any, outputs: torch.Tensor, heads: torch.Tensor, occupancy: np.ndarray
    ) -> torch.Tensor:
        context.slopes = torch.zeros_like(outputs), torch.zeros_like(heads)
        arrays = (tensor.detach().numpy() for tensor in (outputs, heads, *context.slopes))
        return torch.tensor(_head_bits(np.ascontiguousarray(occupancy), *arrays))

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return *(gradient * slope for slope in context.slopes), None


@kernel
def _add_to_rows(values: np.ndarray, rows: np.ndarray, table: np.ndarray) -> None:
    for node in range(len(rows)):
        value = load_at(values, node * LANES)
        for row in rows[node]:
            store_at(table, row * LANES, load_at(table, row * LANES) + value)


@kernel
def _head_bits(
    occupancy: np.ndarray,
    outputs: np.ndarray,
    heads: np.ndarray,
    output_slopes: np.ndarray,
    head_slopes: np.ndarray,
) -> float:
    """A head is as wide as a vector."""
    bits = 0.0
    for node, children in enumerate(occupancy):
        for child, head in enumerate(_HEADS[children]):
            if head == NO_CHILD_YET:
                continue
            bias, weight, place = 2 * head * LANES, (2 * head + 1) * LANES, node * LANES
            hidden = at_least(load_at(outputs, place) + load_at(heads, bias), 0.0)
            sign = 1 - 2 * _CHILDREN[children, child]
            against = 2.0 ** min(sign * total(hidden * load_at(heads, weight)), 60.0)
            bits += math.log2(1 + against)
            slope = sign * against / (1 + against)
            inner = at_most(hidden * 1e30, 1.0) * load_at(heads, weight) * slope
            store_at(output_slopes, place, load_at(output_slopes, place) + inner)
            store_at(head_slopes, bias, load_at(head_slopes, bias) + inner)
            store_at(head_slopes, weight, load_at(head_slopes, weight) + hidden * slope)
    return bits

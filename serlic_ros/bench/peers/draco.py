"""Draco in its sequential mode, the one that keeps the point order."""

from collections.abc import Callable
from functools import partial
from typing import Any

import DracoPy
import numpy as np

from serlic_ros.bench.peers.columns import AXES, as_uint16, losses, split_returns
from serlic_ros.bench.workload import UnsuitedError, Workload, total_size
from serlic_ros.cloud import Cloud

LEVEL = 7
FLOAT32_BITS = 23  # Draco rounds in float32


def draco_workload(cloud: Cloud, precision: float) -> Workload:
    kept, grid, columns = split_returns(cloud, precision)
    origin = grid.min(axis=0).astype(np.int64)
    # Draco stores float attributes uncompressed, so they go in as 16-bit numbers or words.
    attributes, scales = {}, {}
    for number, values in enumerate(columns.values()):
        words, scales[number] = as_uint16(values) or (values.view(f"u{min(values.itemsize, 2)}"), 0)
        attributes[number + 1] = words.reshape(len(grid), -1)

    def check(decoded: Any) -> list[str]:
        restored = dict(zip(AXES, ((decoded.points + origin) * precision).T, strict=True))
        for number, (name, values) in enumerate(columns.items()):
            words = decoded.get_attribute_by_unique_id(number + 1)["data"]
            words = words.astype(attributes[number + 1].dtype).ravel()  # DracoPy widens uint16
            restored[name] = words / scales[number] if scales[number] else words.view(values.dtype)
        return losses(cloud, restored, precision, kept)

    encode = grid_encoder(
        grid - origin,
        compression_level=LEVEL,
        preserve_order=True,
        generic_attributes=attributes or None,
    )
    return Workload(
        (grid - origin).astype(np.float32), [encode], [DracoPy.decode], total_size, check
    )


def grid_encoder(grid: np.ndarray, **options: Any) -> Callable[[np.ndarray], bytes]:
    """Given whole numbers from 0 and a step of one, Draco's own quantiser adds no error."""
    bits = max(int(grid.max()).bit_length(), 1)
    if bits > FLOAT32_BITS:
        raise UnsuitedError(f"the grid needs {bits} bits; the limit is {FLOAT32_BITS}")
    return partial(
        DracoPy.encode,
        quantization_bits=bits,
        quantization_range=2**bits - 1,
        quantization_origin=[0, 0, 0],
        **options,
    )

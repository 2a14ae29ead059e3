"""Runs the network over a frame on the GPU. `cpu.py` has the same two functions."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import cuda

from serlic_ros.codec.reflectance.cuda import kernel
from serlic_ros.codec.reflectance.probabilities import (
    SPARE_ENTRIES,
    TRIPLE,
    new_scratch,
    start_pass,
)
from serlic_ros.codec.reflectance.windows import ModelInput, Windows
from serlic_ros.errors import DeviceError
from serlic_ros.intrinsics import LANES
from serlic_ros.model.files import Model
from serlic_ros.model.layers import GROUP

# A frame has few batches, and its time is in their steps.
warnings.filterwarnings("ignore", ".*Grid size .* will likely result in GPU under-utilization")


def require_gpu() -> None:
    if not cuda.is_available():
        raise DeviceError("device is cuda, but no NVIDIA GPU with a working driver was found")


def find_triples(model: Model, given: ModelInput) -> np.ndarray:
    """float32 [points, TRIPLE], in the order of pass, step, batch and lane."""
    parts = []
    for windows, launch in _passes(model, given, _upload(given.points)):
        is_point = np.arange(windows.length.max())[:, None, None] < windows.length
        rows = cuda.device_array((*is_point.shape, TRIPLE), np.float32)
        launch(rows, 0)
        parts.append(rows.copy_to_host()[is_point])
    return np.concatenate(parts)


def find_classes(
    model: Model, given: ModelInput, decode: Callable[[np.ndarray], np.ndarray]
) -> None:
    """Fill in the frame's classes. `decode` turns one step's rows into classes."""
    classes, points = given.points.classes, _upload(given.points)
    for windows, launch in _passes(model, given, points):
        host = np.zeros((1, *windows.first.shape, model.config.classes + SPARE_ENTRIES), np.float32)
        rows = cuda.to_device(host)
        for step in range(windows.length.max()):
            launch(rows, step)
            rows.copy_to_host(host)
            is_point = step < windows.length
            classes[windows.first[is_point] + step] = decode(host[0, is_point])
            points.classes.copy_to_device(classes)


def _passes(
    model: Model, given: ModelInput, points: Any
) -> Iterator[tuple[Windows, Callable[..., None]]]:
    """Each pass's windows, and the kernel with all but its last two arguments given."""
    threads = min(kernel.MAX_THREADS, model.config.width // GROUP)
    for windows in given.passes:
        batches = len(windows.first)
        state = windows, start_pass(model, windows, given.factors), new_scratch(model, batches)
        launch = _compiled()[batches, (LANES, threads)]
        yield windows, functools.partial(launch, _weights(model), points, *map(_upload, state))


@functools.cache
def _compiled() -> Any:
    # The bound keeps each thread's registers few enough for a whole block.
    options = {} if kernel.IS_SIMULATED else {"launch_bounds": LANES * kernel.MAX_THREADS}
    return cuda.jit(kernel.predict, **options)


@functools.lru_cache(maxsize=4)
def _weights(model: Model) -> Any:
    return _upload(model.weights)


def _upload(value: Any) -> Any:
    """A named tuple with its arrays, at any depth, on the device."""
    if isinstance(value, tuple):
        return type(value)(*map(_upload, value))
    return cuda.to_device(value) if isinstance(value, np.ndarray) else value

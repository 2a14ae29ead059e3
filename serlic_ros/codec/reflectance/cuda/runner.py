"""Runs the network over a frame on the GPU. `cpu.py` has the same two functions."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from serlic_ros.codec.reflectance.cuda import kernel
from serlic_ros.codec.reflectance.inputs import PointData
from serlic_ros.codec.reflectance.lockstep import Coders, take_classes
from serlic_ros.codec.reflectance.probabilities import (
    TRIPLE,
    new_scratch,
    start_pass,
)
from serlic_ros.codec.reflectance.windows import Windows
from serlic_ros.errors import DeviceError
from serlic_ros.intrinsics import LANES
from serlic_ros.jit import kernel as cpu_kernel
from serlic_ros.model.files import Model
from serlic_ros.model.layers import GROUP

# A frame has few batches, and its time is in their steps.
warnings.filterwarnings("ignore", ".*Grid size .* will likely result in GPU under-utilization")


def require_gpu() -> None:
    if not cuda.is_available():
        raise DeviceError("device is cuda, but no NVIDIA GPU with a working driver was found")


def find_triples(
    model: Model, points: PointData, passes: list[Windows], factors: np.ndarray
) -> list[np.ndarray]:
    """For each lane, float32 [its points, TRIPLE], in the order of pass, step and batch."""
    parts, uploaded = [], _upload(points)
    for windows in passes:
        is_point = np.arange(windows.length.max())[:, None, None] < windows.length
        results = cuda.device_array((*is_point.shape[:2], TRIPLE, LANES), np.float32)
        _launcher(model, uploaded, windows, factors)(results, 0, False)
        found = results.copy_to_host()
        parts.append([found[..., lane][is_point[..., lane]] for lane in range(LANES)])
    return [np.concatenate(lane) for lane in zip(*parts, strict=True)]


def find_classes(
    model: Model, points: PointData, passes: list[Windows], factors: np.ndarray, coders: Coders
) -> None:
    """Fill in the points' classes. The CPU takes them from the coders, after each step."""
    uploaded = _upload(points)
    for windows in passes:
        launch = _launcher(model, uploaded, windows, factors)
        host = new_scratch(model, 1, len(windows.first)).result
        results = cuda.to_device(host)
        for step in range(int(windows.length.max())):
            launch(results, step, True)
            results.copy_to_host(host)
            places = _take_step(points, windows, step, host[0], coders)
            rows = cuda.to_device(np.hstack([points.samples[places], points.links[places]]))
            _compiled(kernel.update)[len(places), 1](uploaded, cuda.to_device(places), rows)


def _take_step(
    points: PointData, windows: Windows, step: int, results: np.ndarray, coders: Coders
) -> np.ndarray:
    """Returns the places that were decoded."""
    for batch, result in enumerate(results):
        _take_classes(points, windows, batch, step, result, coders)
    return windows.first[step < windows.length].astype(np.int64) + step


@cpu_kernel
def _take_classes(
    points: PointData, windows: Windows, batch: int, step: int, result: np.ndarray, coders: Coders
) -> None:
    take_classes(points, windows, batch, step, result, coders)


def _launcher(
    model: Model, points: Any, windows: Windows, factors: np.ndarray
) -> Callable[..., None]:
    """The kernel for one pass, with all but its last three arguments given."""
    batches, threads = len(windows.first), min(kernel.MAX_THREADS, model.config.width // GROUP)
    state = windows, start_pass(model, windows, factors), new_scratch(model, batches)
    launch = _compiled(kernel.predict)[batches, (LANES, threads)]
    return functools.partial(launch, _weights(model), points, *map(_upload, state))


@functools.cache
def _compiled(function: Callable[..., None]) -> Any:
    # The bound keeps each thread's registers few enough for a whole block.
    options = {} if kernel.IS_SIMULATED else {"launch_bounds": LANES * kernel.MAX_THREADS}
    return cuda.jit(function, **options)


@functools.lru_cache(maxsize=4)
def _weights(model: Model) -> Any:
    return _upload(model.weights)


def _upload(value: Any) -> Any:
    """A named tuple with its arrays, at any depth, on the device."""
    if isinstance(value, tuple):
        return type(value)(*map(_upload, value))
    return cuda.to_device(value) if isinstance(value, np.ndarray) else value

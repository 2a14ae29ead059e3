"""The GPU kernel: `predict_batch` as written for the CPU, with other primitives under it.

A block of threads takes one batch. `threadIdx.x` is the lane; the threads along y share its work.
"""

import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda
from numba.core.dispatcher import Dispatcher

from serlic_ros.codec.reflectance import probabilities
from serlic_ros.codec.reflectance.probabilities import SUMS, TRIPLE, WEIGHTS, Progress, Scratch
from serlic_ros.codec.reflectance.windows import PointData, Windows
from serlic_ros.model.packing import Weights

IS_SIMULATED = bool(cuda.config.ENABLE_CUDASIM)
MAX_THREADS = 2 if IS_SIMULATED else 16  # the simulator starts a Python thread for each

if IS_SIMULATED:
    from serlic_ros.codec.reflectance.cuda import simulated as arithmetic
else:
    from serlic_ros.codec.reflectance.cuda import exact as arithmetic  # type: ignore[no-redef]

splat, to_float = arithmetic.splat, arithmetic.to_float
_ARITHMETIC = (
    "splat", "fma", "sqrt", "floor", "absolute", "copysign", "at_least", "at_most",
    "add_to_exponent", "bits_as_number",
)  # fmt: skip
# By the names that the shared code imports them under.
_REPLACEMENTS: dict[str, Any] = {name: getattr(arithmetic, name) for name in _ARITHMETIC}
_REPLACEMENTS["WIDE_REGISTERS"] = True


def _on_device(function: Callable[..., Any]) -> Any:
    return function if IS_SIMULATED else cuda.jit(function, device=True, forceinline=True)


def _replacement(function: Callable[..., Any]) -> Any:
    _REPLACEMENTS[function.__name__] = _on_device(function)
    return _REPLACEMENTS[function.__name__]


@_replacement
def load(rows: np.ndarray, row: int) -> Any:
    return splat(rows[row, cuda.threadIdx.x])


@_replacement
def store(rows: np.ndarray, row: int, value: Any) -> None:
    rows[row, cuda.threadIdx.x] = to_float(value)


@_replacement
def entry(matrix: np.ndarray, row: int, column: int, _columns: int) -> Any:
    return matrix[row, column]


@_replacement
def prefetch(_array: np.ndarray, _offset: int) -> None:
    pass


@_replacement
def my_share(count: int) -> range:
    return range(cuda.threadIdx.y, count, cuda.blockDim.y)


@_replacement
def my_lanes() -> range:
    return range(cuda.threadIdx.x, cuda.threadIdx.x + 1)


@_replacement
def is_first_thread() -> bool:
    return cuda.threadIdx.y == 0


@_replacement
def sync_threads() -> None:
    cuda.syncthreads()


@_replacement
def look_up(table: np.ndarray, choices: np.ndarray, out: np.ndarray, _scratch: np.ndarray) -> None:
    for j in my_share(table.shape[1]):
        store(out, j, load(out, j) + table[int(choices[cuda.threadIdx.x]), j])


@functools.cache
def _rebind(compiled: Any) -> Any:
    """The same source, compiled for the GPU, as is all that it calls."""
    function = compiled.py_func
    scope = dict(function.__globals__)
    for name in set(function.__code__.co_names) & set(scope):
        if name in _REPLACEMENTS:
            scope[name] = _REPLACEMENTS[name]
        elif isinstance(scope[name], Dispatcher):
            scope[name] = _rebind(scope[name])
    return _on_device(types.FunctionType(function.__code__, scope))


_predict_batch = _rebind(probabilities.predict_batch)


def predict(
    weights: Weights,
    points: PointData,
    windows: Windows,
    progress: Progress,
    scratch: Scratch,
    rows: np.ndarray,
    first_step: int,
) -> None:
    """Fill `rows` [steps, batches, LANES, entries] for some steps, unused lanes too."""
    batch, lane = cuda.blockIdx.x, cuda.threadIdx.x
    activations, inputs = scratch.activations[batch], scratch.inputs[batch]
    is_decoding = rows.shape[3] > TRIPLE
    for step in range(len(rows)):
        _predict_batch(
            weights,
            points,
            windows,
            progress,
            activations,
            inputs,
            batch,
            first_step + step,
            is_decoding,
        )
        if is_first_thread():
            row = rows[step, batch, lane]
            for k in range(1 if is_decoding else TRIPLE):
                row[k] = activations[SUMS, k, lane]
            for k in range(len(points.shares) if is_decoding else 0):
                row[1 + k] = activations[WEIGHTS, k, lane]

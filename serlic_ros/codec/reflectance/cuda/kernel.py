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
from serlic_ros.codec.reflectance.inputs import PointData
from serlic_ros.codec.reflectance.probabilities import Progress, Workspace
from serlic_ros.codec.reflectance.windows import Windows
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
def gather(table: np.ndarray, entries: Any) -> tuple[Any, ...]:
    entry = table[int(to_float(entries))]
    return splat(entry[0]), splat(entry[1]), splat(entry[2]), splat(entry[3])


_REPLACEMENTS["gather_ahead"] = gather


@_replacement
def pick(rows: np.ndarray, choices: Any) -> Any:
    return load(rows, int(to_float(choices)))


@_replacement
def my_share(count: int) -> range:
    return range(cuda.threadIdx.y, count, cuda.blockDim.y)


@_replacement
def is_first_thread() -> bool:
    return cuda.threadIdx.y == 0


@_replacement
def sync_threads() -> None:
    cuda.syncthreads()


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
    scratch: Workspace,
    results: np.ndarray,
    first_step: int,
    is_decoding: bool,
) -> None:
    """Fill `results` [steps, batches, rows, LANES] for some steps, unused lanes too."""
    batch, lane = cuda.blockIdx.x, cuda.threadIdx.x
    own = Workspace(scratch.activations[batch], scratch.inputs[batch], scratch.result[batch])
    for step in range(len(results)):
        _predict_batch(
            weights, points, windows, progress, own, batch, first_step + step, is_decoding
        )
        if is_first_thread():
            for row in range(results.shape[2]):
                results[step, batch, row, lane] = own.result[row, lane]


def update(points: PointData, places: np.ndarray, rows: np.ndarray) -> None:
    """Take over the entries of both tables for some places, from `rows` [places, 8]."""
    row, place = rows[cuda.blockIdx.x], places[cuda.blockIdx.x]
    for column in range(4):
        points.samples[place, column], points.links[place, column] = row[column], row[4 + column]

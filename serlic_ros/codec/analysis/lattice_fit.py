"""Finds the step of which a sample of floats are whole multiples, if there is one."""

import numpy as np

from serlic_ros.codec.entropy.residuals import new_residuals
from serlic_ros.codec.entropy.tables import estimate_bits
from serlic_ros.codec.fields import lattice
from serlic_ros.codec.fields.series import to_numbers
from serlic_ros.jit import kernel

_ON_LATTICE = 0.7  # the share of the gaps between values that must be multiples
_LEAST_ULPS = 64  # in a step; a finer lattice says nothing that the floats do not
_DIVISIONS = (2, 3)  # of a small gap
_ROUNDS = 4
_LAGS = (1, 16, 128)
_FREE_BITS = 0.05


def find_step(keys: np.ndarray, dtype: np.dtype) -> tuple[float, float] | None:
    """The step, and the bits a value that its roundings take."""
    numbers = to_numbers(keys, dtype)
    numbers = numbers[np.abs(numbers) < 1e30]
    ulp = float(np.spacing(dtype.type(np.abs(numbers).max(initial=0))))
    gaps = np.diff(np.sort(numbers))
    if not len(gaps := np.sort(gaps[gaps > _LEAST_ULPS * ulp])):
        return None
    sizes = np.abs(np.concatenate([gaps, numbers, *(numbers[n:] - numbers[:-n] for n in _LAGS)]))
    usual, small = gaps[len(gaps) // 2], gaps[len(gaps) // 8]
    for guess in (usual, small, *(small / divisions for divisions in _DIVISIONS)):
        step, share = _refine(sizes, len(gaps), guess, ulp)
        if share > _ON_LATTICE and step > _LEAST_ULPS * ulp:
            return _most_exact(keys, dtype, step)
    return None


@kernel
def _refine(sizes: np.ndarray, gaps: int, step: float, ulp: float) -> tuple[float, float]:
    """Least squares over ever larger multiples. Also the share of the first `gaps` that fit."""
    doubt, share = ulp, 0.0  # of the step
    for _ in range(_ROUNDS):
        products, squares, fitting, density = 0.0, 0.0, 0, 1 / step
        for i in range(len(sizes)):
            multiple = np.rint(sizes[i] * density)
            slack = 1.5 * ulp + multiple * doubt
            fits = (abs(sizes[i] - multiple * step) < slack) & (slack < max(0.02 * step, 4 * ulp))
            products, squares = products + fits * multiple * sizes[i], squares + fits * multiple**2
            fitting += fits & (i < gaps)
        share = fitting / gaps
        if share < _ON_LATTICE / 4:
            break
        step, doubt = products / squares, max(2 * ulp / np.sqrt(squares), doubt / 64)
    return step, share


def _most_exact(keys: np.ndarray, dtype: np.dtype, step: float) -> tuple[float, float]:
    """A driver's step is often a round number, which it may hold as a float32."""
    rounded, counts = float(f"{step:.4g}"), np.empty(len(keys), np.int64)
    lattice.count_steps(keys, dtype.itemsize == 4, step, counts)
    best = step, np.inf
    near = [rounded, float(np.float32(rounded))] * (abs(rounded - step) < 1e-4 * step)
    for candidate in dict.fromkeys([*near, float(np.float32(step)), step]):
        stream = new_residuals(len(keys), lattice.CONTEXTS)
        lattice.code_roundings(stream, keys, dtype.itemsize == 4, candidate, counts)
        best = min(best, (candidate, estimate_bits(stream).sum() / len(keys)), key=lambda b: b[1])
        if best[1] < _FREE_BITS:
            break
    return best

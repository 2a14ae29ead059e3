"""Whether a cloud that came back is what its frame promises."""

import numpy as np

from serlic_ros.cloud import Cloud
from serlic_ros.codec import FrameInfo
from serlic_ros.compare import broken_promises
from serlic_ros.preview.grid import DOUBLINGS
from serlic_ros.preview.returns import find_returns

_SAMPLES = 50


def problems(
    original: Cloud, answer: Cloud, frame: FrameInfo, precision: float | None
) -> list[str]:
    """With no `precision`, a full frame is held to the one that it states."""
    if not frame.is_preview:
        return broken_promises(
            original, answer, frame.precision if precision is None else precision
        )
    if answer.header != original.header:
        return ["the preview has another header"]
    points, voxels = find_returns(original).xyz, find_returns(answer).xyz
    largest = frame.precision * 2**DOUBLINGS
    if max(_gap(points, voxels), _gap(voxels, points)) > largest:
        return ["the preview does not follow the cloud"]
    return []


def _gap(xyz: np.ndarray, others: np.ndarray) -> float:
    """The longest way from a sample of `xyz` [3, points] to the nearest of `others`."""
    sample = xyz.T[:: 1 + xyz.shape[1] // _SAMPLES]
    ways = (np.linalg.norm(others.T - point, axis=1).min(initial=np.inf) for point in sample)
    return float(max(ways, default=0))

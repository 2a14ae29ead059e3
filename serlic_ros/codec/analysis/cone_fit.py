"""Sharpens a pose, to where each line lies on a cone about the sensor's z axis.

A beam that starts beside and above the origin has z = a * level + b + c / level. Gauss-Newton steps
find these three for each line, and two tilts and two shifts for all. Cones cannot show a turn about
z, which does not matter; a shift along z is taken so that the beams start near the origin.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from serlic_ros.codec.analysis.pose_fit import fit_stands
from serlic_ros.codec.common.exact_math import rough_log2
from serlic_ros.codec.geometry.coder import Part
from serlic_ros.codec.geometry.pose import ORIGIN, to_sensor
from serlic_ros.jit import inline, kernel

_LINES, _SAMPLE = 24, 768
_FIRST_STEPS, _MAX_STEPS = 3, 12
_NO_CONES = 2e-4  # radians by which points still miss them after the first steps
_OWN, _TERMS = 3, 8  # a line's own terms come first; then the pose's four, and the residual
_PRIORS = np.diag(np.array([1.0, 0.3, 2e-3, 0.1, 0.1, 1.0, 1.0, 1.0]) ** -2)  # radians and metres
_SETTLED = 2e-5  # metres, for a step at a range of _LEVER
_LEVER = 50.0
_PROMISING = 0.35  # of the squared residuals, left after a first step
_IDENTITY = np.eye(4, 3)


def sharpen_pose(part: Part, starts: np.ndarray) -> np.ndarray | None:
    """A better pose than the part's, if there seems to be one. `starts` are those of its lines."""
    pose = None
    # Lines at one exact range leave the equations singular.
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        pose = _fit_cones(part, starts)
    if pose is None and len(part.pose):  # the lines still give better triples than there were
        places = np.linspace(0, part.size - 3, _SAMPLE // 2).astype(np.int64)
        triples = np.ascontiguousarray(part.table[places[:, None] + np.arange(3), :3])
        pose = np.vstack([part.pose[:ORIGIN], fit_stands(triples)[0].origin])
    return pose if pose is not None and np.isfinite(pose).all() else None


def _fit_cones(part: Part, starts: np.ndarray) -> np.ndarray | None:
    lengths = np.diff(starts)
    lines = np.flatnonzero(2 * lengths > lengths.mean())
    lines = lines[:: -(-len(lines) // _LINES)]
    shares = np.arange(each := _SAMPLE // len(lines)) / each
    places = (starts[lines, None] + lengths[lines, None] * shares).astype(np.int64)
    points, pose = part.table[places], part.pose if len(part.pose) else _IDENTITY
    cones, sums = np.zeros((len(lines), _OWN)), np.empty((len(lines), _TERMS, _TERMS))
    for count in range(_MAX_STEPS):
        miss = _add_up(points, pose, cones, count > 0, np.empty((each, _TERMS)), sums)
        if not np.isfinite(sums).all() or (count > _FIRST_STEPS and miss > _NO_CONES):
            return None
        own = np.linalg.solve(sums[:, :_OWN, :_OWN] + _PRIORS[:_OWN, :_OWN], sums[:, :_OWN, _OWN:])
        shared = (sums[:, _OWN:, _OWN:] - sums[:, _OWN:, :_OWN] @ own).sum(axis=0)
        step = np.linalg.solve(shared[:4, :4] + _PRIORS[_OWN:-1, _OWN:-1], shared[:4, 4])
        if (
            count == 1
            and step @ shared[:4, 4] < (1 - _PROMISING) * shared[4, 4]
            and not len(part.pose)
        ):
            return None
        step *= count > 0  # the first pass has no weights yet
        cones = own[..., 4] - own[..., :4] @ step
        pose = _moved(pose, *step.tolist())
        if count > 1 and np.abs(step * (_LEVER, _LEVER, 1, 1)).max() < _SETTLED:
            break
    pose[ORIGIN] += np.sort(cones[:, 1])[len(cones) // 2] * pose[2]
    return pose


def _moved(pose: np.ndarray, lean_x: float, lean_y: float, x: float, y: float) -> np.ndarray:
    up = pose[2] + lean_x * pose[0] + lean_y * pose[1]
    return make_pose(pose[ORIGIN] + x * pose[0] + y * pose[1], up, pose[0])


def make_pose(origin: np.ndarray, up: np.ndarray, forward: np.ndarray) -> np.ndarray:
    """With z along `up`, and x as near to `forward` as that leaves it."""
    up = up / np.sqrt(up @ up)
    forward = forward - (forward @ up) * up
    forward /= np.sqrt(forward @ forward)
    (a, b, c), (x, y, z) = up.tolist(), forward.tolist()
    return np.array([forward, (b * z - c * y, c * x - a * z, a * y - b * x), up, origin])


@kernel
def _add_up(
    points: np.ndarray,
    pose: np.ndarray,
    cones: np.ndarray,
    is_weighted: bool,
    terms: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Each line's normal equations, with Cauchy's weights at the scale of its own residuals.

    Returns the geometric mean of the angles by which the points miss their cones.
    """
    angles = 0.0
    for line in range(len(points)):
        logs = 0.0
        for i in range(len(terms)):
            x, y, z = to_sensor(
                pose, 1.0, points[line, i, 0], points[line, i, 1], points[line, i, 2]
            )
            level = np.sqrt(x * x + y * y) + 1e-9
            slope = (cones[line, 0] if is_weighted else z / level) / level
            terms[i, 0], terms[i, 1], terms[i, 2], terms[i, 7] = level, 1.0, 1 / level, z
            terms[i, 3], terms[i, 4] = -x * (1 + slope * z), -y * (1 + slope * z)
            terms[i, 5], terms[i, 6] = -slope * x, -slope * y
            logs += rough_log2(_miss(terms, i, cones, line) + 1e-14)
            angles += rough_log2(_miss(terms, i, cones, line) / level**2 + 1e-16)
        scale = 4 * 2.0 ** (logs / len(terms))
        sums[line] = 0.0
        for i in range(len(terms)):
            weight = 1 / (scale + _miss(terms, i, cones, line)) if is_weighted else 1e2
            for j in range(_TERMS):
                for k in range(_TERMS):
                    sums[line, j, k] += weight * terms[i, j] * terms[i, k]
    return 2.0 ** (0.5 * angles / (len(points) * len(terms)))


@inline
def _miss(terms: np.ndarray, i: int, cones: np.ndarray, line: int) -> float:
    """Squared."""
    height = cones[line, 0] * terms[i, 0] + cones[line, 1] + cones[line, 2] * terms[i, 2]
    return (terms[i, 7] - height) ** 2

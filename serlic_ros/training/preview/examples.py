"""The network's inputs and answers, as the encoder's own kernels make them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from serlic_ros.preview.editions import Edition
from serlic_ros.preview.encoder import NEAR
from serlic_ros.preview.grid import fit_grid
from serlic_ros.preview.inputs import ROW
from serlic_ros.preview.motion import EgoMotion, estimate_motion, surfaces_of
from serlic_ros.preview.occupancy import Level
from serlic_ros.preview.octree import encode_octree
from serlic_ros.preview.references import References
from serlic_ros.training.preview.clips import animate, vary
from serlic_ros.training.preview.drives import simulate_drive

ANSWER = ROW - 1  # an example is a row of inputs, and has the node's children in this spare byte
_VOXELS = 0.025, 0.18, 0.9  # metres: the finest, the likeliest and the coarsest
_FRAMES = 6
_WHOLE_NODES = 10_000  # a larger frame gives only a sample, so that small ones count too


def to_examples(
    scans: list[np.ndarray], voxel: float, near: float, edition: Edition, is_key: bool
) -> Iterator[np.ndarray]:
    """uint8 [nodes, ROW] for each scan as a key frame, or for each but the first as predicted."""
    references = References()
    surfaces = [] if is_key else [surfaces_of(scan) for scan in scans]
    for number, scan in enumerate(scans):
        motion = EgoMotion()
        if references.frames:
            motion = estimate_motion(surfaces[number - 1], surfaces[number], voxel) or motion
        references, grid = references.moved(motion), fit_grid(scan, voxel, near)
        keys = np.sort(grid.keys(scan, np.zeros(scan.shape[1], np.uint16)))
        levels: list[Level] = []
        leaves = encode_octree(keys[keys >= 0], grid, edition, references.tree(grid), levels)[0]
        for level in levels:
            level.inputs[:, ANSWER] = level.occupancy
        if levels and (is_key or number):
            yield np.concatenate([level.inputs for level in levels])
        if not is_key:
            references = references.followed_by(grid.centres(leaves))


def draw_examples(
    recordings: list[list[np.ndarray]], edition: Edition, is_key: bool, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Without end, a frame at a time. `edition` only keeps the kernels running."""
    weights = np.sqrt([_outdoor_size(scans) for scans in recordings])
    while True:
        if rng.random() < (0.03 if is_key else 0.22):
            clips = [simulate_drive(1 if is_key else _FRAMES, rng)] * 3
        else:
            scans = recordings[rng.choice(len(recordings), p=weights / weights.sum())]
            scan = scans[rng.integers(len(scans))]
            is_real = len(scans) > 1 and rng.random() < 0.3
            clips = [[scan] if is_key else scans if is_real else animate(scan, _FRAMES, rng)]
            if not is_key and rng.random() < 0.1:  # references that are of no use
                clips = [[vary([scan], rng)[0] for _ in range(_FRAMES)]]
        for clip in clips:
            voxel, near = np.exp(rng.triangular(*np.log(_VOXELS))), NEAR * (rng.random() < 0.25)
            for examples in to_examples(vary(clip, rng), voxel, near, edition, is_key):
                share = np.sqrt(_WHOLE_NODES / len(examples))
                yield examples[rng.random(len(examples)) < share]


def _outdoor_size(scans: list[np.ndarray]) -> int:
    """A recording's voxels of a metre, which are many where it has much to teach."""
    return sum(len(np.unique(np.rint(scan).T @ [1e8, 1e4, 1])) for scan in scans)

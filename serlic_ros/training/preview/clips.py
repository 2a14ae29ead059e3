"""Short runs of scans to train on, made from real ones. A scan is float64 [3, returns]."""

from __future__ import annotations

import numpy as np

_GROUND_CELL, _GROUND_DEPTH = 1.5, 0.2  # metres


def vary(scans: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """The same run, turned, tilted, mirrored and scaled; at times from a narrower sensor."""
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else rng.integers(4) * np.pi / 2
    cos, sin, (pitch, roll) = np.cos(angle), np.sin(angle), rng.normal(0, 0.004, 2)
    matrix = np.array([[cos, -sin, -pitch], [sin, cos, -roll], [0, 0, 1]])
    matrix[2, :2] = pitch * cos + roll * sin, roll * cos - pitch * sin
    matrix[:, 1] *= rng.choice([-1, 1])
    matrix *= np.exp(rng.normal(0, 0.2))
    scans = [matrix @ scan for scan in scans]
    if rng.random() < 0.15:
        slope = rng.uniform(0.5, 2)
        scans = [scan.compress(np.abs(scan[1]) < slope * scan[0], axis=1) for scan in scans]
    if rng.random() < 0.25:  # in the vehicle's frame
        offset = rng.normal([0, 0, 1], [0.7, 0.2, 0.6])[:, None]
        scans = [scan + offset for scan in scans]
    return scans


def animate(scan: np.ndarray, frames: int, rng: np.random.Generator) -> list[np.ndarray]:
    """What the sensor might have seen before and after, at rest or on the move.

    The lasers' traces on the ground travel with it. All else is taken for an upright surface that
    stays where it is, and that each laser meets at its own elevation.
    """
    is_moving = rng.random() < 0.55
    step = rng.uniform(0.05, 1.4) * np.exp(2j * np.pi * rng.random()) * is_moving
    yaw = rng.normal(0, 0.008) * is_moving
    noise, loss = np.exp(rng.uniform(np.log(0.003), np.log(0.025))), rng.uniform(0, 0.15)
    phase = rng.uniform(0, 0.0015) * (is_moving or rng.random() < 0.4)
    plan, count = scan[0] + 1j * scan[1], scan.shape[1]
    radii = np.abs(plan) + 1e-3
    step *= min(1, np.median(radii) / 8) if count else 0
    is_upright = ~_is_ground(scan)
    is_fickle = rng.random(count) < loss  # an edge, a leaf or a faint return
    scans = []
    for time in range(-frames // 2, frames // 2):
        moved = np.where(is_upright, (plan - step * time) * np.exp(-1j * yaw * time), plan)
        z = scan[2] * np.abs(moved) / radii + moved.real * rng.normal(0, 0.001) * is_moving
        moved *= np.exp(1j * phase * rng.uniform(-1, 1))
        stretch = 1 + rng.standard_normal(count) * noise * (1 + 4 * is_fickle) / (radii + 0.5)
        is_kept = rng.random(count) > 0.3 * is_fickle + 0.05 * is_moving
        scans.append((np.array([moved.real, moved.imag, z]) * stretch).compress(is_kept, axis=1))
    return scans


def _is_ground(scan: np.ndarray) -> np.ndarray:
    cells = (scan[:2] // _GROUND_CELL).astype(int) & 255
    numbers, lowest = 256 * cells[0] + cells[1], np.full(256 * 256, np.inf)
    np.minimum.at(lowest, numbers, scan[2])
    return scan[2] < lowest[numbers] + _GROUND_DEPTH

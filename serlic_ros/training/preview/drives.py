"""Simulated drives: a random spinning LiDAR on a car, in one of the synthetic scenes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.bev.scenes import GRASS, ROAD, Scene, Thing
from serlic_ros.jit import inline, kernel

_SCENES = (
    "straight road",
    "straight road",
    "intersection",
    "intersection",
    "curved road",
    "obstacles",
)
_PIXEL, _SIDE = 0.25, 704
_PERIOD, _NEAREST, _HIGHEST = 0.1, 1.5, 14.0
_BOTTOM, _TOP, _ALBEDO, _OPACITY, _MOTION = range(len(Thing._fields))
_SOLID = 100.0  # an opacity


class World(NamedTuple):
    plans: np.ndarray  # int16 [2, x, y]: the things that stand, and those that drive along x
    things: np.ndarray  # float64 [things, the fields of a Thing]
    ground: np.ndarray  # float32 [x, y]
    relief: np.ndarray  # float32 [x, y]: how much of its height a thing has there
    leaves: np.ndarray  # float32 [64, 64, 64], from 0 to 1, repeated throughout space


def simulate_drive(frames: int, rng: np.random.Generator) -> list[np.ndarray]:
    """float64 [3, returns] for each turn of the sensor."""
    world = _world(rng)
    lasers, columns = [(16, 1800), (32, 1800), (64, 1024), (64, 1900), (64, 1900), (128, 1024)][
        rng.integers(6)
    ]
    spread = np.linspace(-1, 1, lasers)
    bunching = rng.choice([0, 0.2, 0.6])
    spread = (1 - bunching) * spread + bunching * spread**3
    limits = -rng.uniform(14, 28), rng.choice([2, 3, 10, 15, 22])
    elevation = np.radians(np.interp(spread, (-1, 1), limits) + rng.normal(0, 0.04, lasers))[
        :, None
    ]
    stagger = rng.normal(0, 0.03, (lasers, 1))
    lift = rng.uniform(0, 0.2) * (rng.random() < 0.5) * (1 + spread[:, None]) / 2
    bias = rng.normal(0, rng.uniform(0, 0.02), (lasers, 1))
    noise, loss = rng.uniform(0.004, 0.025), rng.uniform(0, 0.08)
    height, reach, is_locked = rng.uniform(1.4, 2.3), rng.uniform(55, 110), rng.random() < 0.4
    speed = rng.uniform(0.5, 17) * (rng.random() < 0.85)
    yaw_rate, traffic = rng.normal(0, 0.01 * speed), rng.normal(0, 8)
    mounting = rng.normal(0, 0.01, 2)
    heading = rng.uniform(0, 2 * np.pi) * (rng.random() < 0.5)
    scans = []
    for frame in range(frames):
        turn = (np.arange(columns) + rng.random() * (not is_locked)) / columns
        time, azimuth = (frame - frames / 2 + turn) * _PERIOD, 2 * np.pi * turn + stagger
        mounting += rng.normal(0, 0.0012, 2) * (speed > 0)  # the car rocks
        level, rise = np.cos(elevation), np.sin(elevation)
        x, y = level * np.cos(azimuth + yaw_rate * time), level * np.sin(azimuth + yaw_rate * time)
        rays = np.stack([x, y, rise + mounting[0] * x + mounting[1] * y], axis=2)
        ranges = np.empty((lasers, columns))
        luck = rng.random(ranges.shape)
        _cast(world, rays, speed * time, traffic * time, height + lift[:, 0], reach, luck, ranges)
        is_kept = (ranges < reach) & (rng.random(ranges.shape) > loss + 0.7 * (ranges / reach) ** 3)
        ranges += bias + rng.normal(0, noise, ranges.shape)
        flat, azimuth = ranges * level, azimuth + heading
        xyz = flat * np.cos(azimuth), flat * np.sin(azimuth), ranges * rise + lift
        scans.append(np.array([axis[is_kept] for axis in xyz]))
    return scans


def _world(rng: np.random.Generator) -> World:
    axis = (np.arange(_SIDE, dtype=np.float32) - _SIDE // 2) * _PIXEL
    x, y = np.meshgrid(axis, axis, indexing="ij")
    scene = Scene(_SCENES[rng.integers(len(_SCENES))], x, y, rng)
    things, plan = np.array(scene.things), scene.at
    is_moving = things[:, _MOTION].take(plan) > 0
    is_in_lane = np.abs(y) < 1.6
    standing = np.where(is_moving | is_in_lane & (np.abs(x) < 9), ROAD, plan)
    plans = np.array([standing, np.where(is_moving & ~is_in_lane, plan, GRASS)], np.int16)

    def waves(length: float) -> np.ndarray:
        a, b, c, d = rng.standard_normal(4, np.float32) / np.float32(length)
        return np.sin(a * x + b * y) * np.sin(c * x + d * y + 1)

    grain = rng.random(x.shape, np.float32)
    verge = rng.uniform(0, 0.15) + rng.uniform(0, 0.1) * grain + rng.uniform(0, 0.2) * waves(2)
    ground = rng.uniform(0, 0.7) * waves(35) + 0.02 * waves(3) + (standing != ROAD) * verge
    relief = 0.85 + 0.15 * waves(0.8) + 0.1 * waves(3)
    return World(plans, things, ground, relief, rng.random((64, 64, 64), np.float32))


@kernel
def _cast(
    world: World,
    rays: np.ndarray,
    travelled: np.ndarray,
    traffic: np.ndarray,
    heights: np.ndarray,
    reach: float,
    luck: np.ndarray,
    ranges: np.ndarray,
) -> None:
    """March along rays [laser, column, 3], and then halve the last step a few times."""
    for column in range(rays.shape[1]):
        for laser in range(len(rays)):
            a, b, c = rays[laser, column, 0], rays[laser, column, 1], rays[laser, column, 2]
            x, z, chance = travelled[column], heights[laser], luck[laser, column]
            far, step = _NEAREST + 0.2 * chance, 0.2
            while far < reach and not _is_hit(
                world, x + a * far, b * far, z + c * far, traffic[column], chance
            ):
                step = 0.15 + 0.008 * far
                far = far + step if z + c * far < _HIGHEST else 2 * reach
            for _ in range(6 if far < reach else 0):
                step /= 2
                t = far - step
                if _is_hit(world, x + a * t, b * t, z + c * t, traffic[column], chance):
                    far = t
            ranges[laser, column] = far


@inline
def _is_hit(world: World, x: float, y: float, z: float, traffic: float, chance: float) -> bool:
    i, j = _pixel(x), _pixel(y)
    z -= world.ground[i, j]
    if z < 0:
        return True
    number = world.plans[0, i, j]
    if number <= ROAD:
        x -= traffic
        i = _pixel(x)
        number = world.plans[1, i, j]
    if number <= ROAD:
        return False
    if not world.things[number, _BOTTOM] < z < world.things[number, _TOP] * world.relief[i, j]:
        return False
    opacity = world.things[number, _OPACITY]
    size = 0.7 if opacity > _SOLID else 0.2  # of a window or a recess, or of a spray of leaves
    cell = world.leaves[int(x / size + 1e3) & 63, int(y / size + 1e3) & 63, int(z / size) & 63]
    return cell < (0.9 if opacity > _SOLID else opacity * (0.1 + 0.3 * chance))


@inline
def _pixel(x: float) -> int:
    return max(0, min(int(x / _PIXEL + _SIDE / 2), _SIDE - 1))

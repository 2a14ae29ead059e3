"""Grids of the synthetic scenes, each scanned by another spinning sensor on a car's roof."""

from collections.abc import Iterator

import numpy as np

from serlic_ros.bev.grid import GridSpec
from serlic_ros.bev.raster import rasterise
from serlic_ros.bev.scenes import SCENES, Scene, Thing
from serlic_ros.jit import kernel

_COLUMNS, _STEP = 1024, 0.5  # rays a turn, and metres between the places along each
_RANGES = np.arange(2.5, 72, _STEP, dtype=np.float32)
_LASERS = (16, 32, 32, 64, 64, 64, 64, 128)
_RANGE_NOISE, _SHADE_NOISE = 0.02, 0.25  # metres, and a share
_BOTTOM, _TOP, _ALBEDO, _OPACITY, _MOTION = range(len(Thing._fields))


def synthetic_grids(count: int, spec: GridSpec, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The five scene types in turn."""
    return (scan_scene(SCENES[number % len(SCENES)], spec, rng) for number in range(count))


def scan_scene(kind: str, spec: GridSpec, rng: np.random.Generator) -> np.ndarray:
    azimuth = np.linspace(0, 2 * np.pi, _COLUMNS, endpoint=False, dtype=np.float32)
    cos, sin = np.cos(azimuth), np.sin(azimuth)
    x, y = np.outer(cos, _RANGES), np.outer(sin, _RANGES)
    scene = Scene(kind, x, y, rng)
    things = np.array(scene.things, np.float32)
    slopes = _lasers(rng)

    # A ray ends once it has met this much opacity, or the ground.
    depths = rng.standard_exponential((_COLUMNS, len(slopes)), np.float32)
    ends = np.full(depths.shape, -1, np.int32)
    _cast(scene.at, things, _ground(x, y, rng), slopes, depths, ends)
    kept = rng.random(ends.shape) > _RANGES[ends] / rng.uniform(60, 300)
    column, laser = np.nonzero((ends >= 0) & kept)
    step = ends[column, laser]
    hit = things[scene.at[column, step]]
    reach = _RANGES[step] + _STEP * (rng.random(len(step)) - 1)
    z = reach * slopes[laser] + rng.normal(0, _RANGE_NOISE, len(step))
    shade = hit[:, _ALBEDO] * rng.uniform(0.4, 1.3) * rng.normal(1, _SHADE_NOISE, len(step))
    points = np.stack([reach * cos[column], reach * sin[column], z, shade.clip(0, 1)], axis=1)
    points = points.astype(np.float32)
    moving = points[rng.random(len(points)) < hit[:, _MOTION]]
    return rasterise(points, spec, moved=(moving, moving[:0]))


def _lasers(rng: np.random.Generator) -> np.ndarray:
    """Each one's rise over run."""
    lowest, highest = rng.uniform(-30, -15), 2 + rng.exponential(4)
    degrees = np.linspace(lowest, min(highest, 22), rng.choice(_LASERS))
    return np.tan(np.radians(degrees)).astype(np.float32)


def _ground(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Its z: tilted, and rolling away from the sensor."""
    ground = np.float32(-rng.uniform(1.6, 2.0)) + np.zeros_like(x)
    tilt = rng.normal(0, 0.008, 2).astype(np.float32)
    for a, b, phase, size in rng.standard_normal((2, 4), np.float32):
        wave = np.sin((a * x + b * y) / 25 + 3 * phase) - np.sin(3 * phase)
        ground += wave * size * np.minimum(_RANGES / 60, 0.6)
    return ground + tilt[0] * x + tilt[1] * y


@kernel
def _cast(
    at: np.ndarray,
    things: np.ndarray,
    ground: np.ndarray,
    slopes: np.ndarray,
    depths: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Walk along `at` and `ground` [column, step], and set ends [column, laser] to a step."""
    for column in range(len(at)):
        for laser in range(len(slopes)):
            depth = depths[column, laser]
            for step in range(len(_RANGES)):
                height = _RANGES[step] * slopes[laser] - ground[column, step]
                thing = at[column, step]
                if things[thing, _BOTTOM] < height < things[thing, _TOP]:
                    depth -= things[thing, _OPACITY] * _STEP
                if height <= 0 or depth <= 0:
                    ends[column, laser] = step
                    break

"""A small ray-casting simulator: a spinning LiDAR that drives down a random street."""

from dataclasses import dataclass

import numpy as np

from serlic_ros.cloud import Cloud, Header, Time

# The layout of the Velodyne driver for ROS 2.
POINT = np.dtype(
    [("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("intensity", "<f4"), ("ring", "<u2"),
     ("time", "<f4")]
)  # fmt: skip

PERIOD = 0.1  # seconds a turn
SPEED = 8.0  # metres a second
HEIGHT = 1.8  # of the sensor above the road
MAX_RANGE = 120.0
RANGE_STEP = 0.002
RANGE_NOISE = 0.008
STREET_LENGTH = 240.0  # after which the street repeats


@dataclass(frozen=True)
class Box:
    centre: np.ndarray
    size: np.ndarray
    albedo: float
    roughness: float = 0.0  # metres that a ray may pass into it, as into foliage


def scan(
    seed: int = 0, *, frame: int = 0, lines: int = 64, columns: int = 1024, organised: bool = False
) -> Cloud:
    """Turn number `frame` of a drive. `seed` picks the street, the calibration and the noise.

    An organised cloud has a row for each laser, and NaN for missing returns. Otherwise the points
    come in firing order, column after column, and missing returns are left out.
    """
    world = np.random.default_rng(seed)
    street = _street(world)
    elevation = np.radians(np.linspace(-24.0, 6.0, lines) + world.normal(0, 0.03, lines))[:, None]
    azimuth_offset = np.radians(world.normal(0, 0.5, (lines, 1)))
    gain = world.uniform(0.8, 1.2, (lines, 1))

    noise = np.random.default_rng([seed, frame])
    turn = (np.arange(columns) + noise.random()) / columns
    azimuth = azimuth_offset - np.radians(np.round(360 * turn, 2))
    flat = np.cos(elevation)
    rays = np.stack(
        np.broadcast_arrays(flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation))
    )
    distance, brightness = _cast(rays, frame * PERIOD * SPEED, street, noise)

    echo = gain * brightness * noise.normal(1, 0.06, distance.shape)
    missing = (distance > MAX_RANGE) | (noise.random(distance.shape) < 0.01 + 2e-4 * distance)
    distance = distance + noise.normal(0, RANGE_NOISE, distance.shape)
    distance = np.where(missing, np.nan, np.round(distance / RANGE_STEP) * RANGE_STEP)

    points = np.zeros((lines, columns), POINT)
    points["x"], points["y"], points["z"] = rays * distance
    points["intensity"] = np.where(missing, 0, np.clip(np.round(150 * echo), 0, 255))
    points["ring"] = np.arange(lines)[:, None]
    points["time"] = np.arange(columns) * PERIOD / columns
    stamp = Time(*divmod(frame * round(PERIOD * 1e9), 10**9))
    return Cloud.from_points(points if organised else points.T[~missing.T], Header(stamp, "lidar"))


def _street(rng: np.random.Generator) -> list[Box]:
    """Houses, parked cars and trees on both sides of the x axis."""
    boxes = []

    def add(x: float, y: float, bottom: float, size: list[float], roughness: float = 0.0) -> None:
        centre = np.array([x, y, bottom + size[2] / 2 - HEIGHT])
        boxes.append(Box(centre, np.array(size), rng.uniform(0.1, 0.9), roughness))

    for side in (-1, 1):
        for x in np.arange(0, STREET_LENGTH, 24):
            house = [rng.uniform(14, 23), 10.0, rng.uniform(5, 15)]
            add(x, side * rng.uniform(15, 21), 0, house)
            add(x + rng.uniform(0, 19), side * rng.uniform(3.5, 4.5), 0.2, [4.4, 1.8, 1.3])
            tree_x, tree_y = x + rng.uniform(0, 24), side * rng.uniform(6.5, 8.5)
            add(tree_x, tree_y, 0, [0.35, 0.35, 2.2])
            add(tree_x, tree_y, 2.2, [3.0, 3.0, 3.0], roughness=0.4)
    return boxes


def _cast(
    rays: np.ndarray, travelled: float, street: list[Box], noise: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The distance and brightness [lines, columns] of what unit rays [3, lines, columns] hit."""
    distance = HEIGHT / np.maximum(-rays[2], HEIGHT / (2 * MAX_RANGE))
    along, across = rays[0] * distance + travelled, rays[1] * distance
    distance += 0.02 * np.sin(0.7 * along) * np.cos(0.9 * across)  # an uneven road
    marking = (np.abs(np.abs(across) - 1.8) < 0.08) & (along % 6 < 3)
    brightness = np.select([marking, np.abs(across) > 5.5], [0.7, 0.3], 0.12)

    inverse = (1 / np.where(rays == 0, 1e-12, rays)).astype(np.float32)
    for box in street:
        centre = box.centre.copy()
        centre[0] = (centre[0] - travelled + STREET_LENGTH / 2) % STREET_LENGTH - STREET_LENGTH / 2
        middle = centre.astype(np.float32)[:, None, None] * inverse
        half = (box.size / 2).astype(np.float32)[:, None, None] * np.abs(inverse)
        entries = middle - half
        near = entries.max(axis=0)
        hit = (near > 0) & (near < (middle + half).min(axis=0)) & (near < distance)
        incidence = np.abs(rays[:, hit][entries[:, hit].argmax(axis=0), np.arange(hit.sum())])
        distance[hit] = near[hit] + box.roughness * noise.exponential(size=len(incidence))
        brightness[hit] = box.albedo * (0.4 + 0.6 * incidence)
    return distance, brightness

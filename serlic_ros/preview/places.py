"""Where each node lies as the sensor sees it, and so which rates speak for it.

Lengths are counted in the node's children. There are four kinds of rate:
- A scale: nodes of one apparent size.
- A beam: halves of nodes of one apparent size at one elevation. These find the sensor's lasers.
- A layer: halves of nodes at one height, and one distance from the sensor's axis.
- A ring: the same for inner and outer halves. These find the lasers' traces on the ground.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from serlic_ros.intrinsics import bits_of_single, element, single_of_bits
from serlic_ros.jit import inline, kernel
from serlic_ros.preview.morton import from_code, to_int

LONE, MOVED, STILL = range(3)  # a scale's rates: of having one child, or a reference's children
_SCALES, _ELEVATIONS, _RADII, _HEIGHTS = 32, 512, 512, 32
_FIRST_BEAM = 4 * _SCALES
FIRST_LAYER = _FIRST_BEAM + _SCALES * _ELEVATIONS  # from here on, rates last for one level
_FIRST_RING = FIRST_LAYER + _RADII * _HEIGHTS * 2
RATES = _FIRST_RING + _RADII * _HEIGHTS * 2 + 1
_OUTER = np.repeat(np.array([0xAA, 0xCC, 0x55, 0x33, 0xAA], np.uint8), [2, 4, 4, 4, 2])
_F = np.float32


class Place(NamedTuple):
    sizes: int  # two numbers of four bits: the distance, and the children's size in metres
    direction: int  # the same: the azimuth, and the elevation
    scale: int
    lower_beam: int
    upper_beam: int
    layer: int  # of the lower half; the next is the upper's
    ring: int  # of the inner half; the next is the outer's


def find_places(codes: np.ndarray, sensor: np.ndarray, child_size: float) -> np.ndarray:
    """int32 [7, nodes]: the fields of `Place`."""
    places = np.empty((len(Place._fields), len(codes)), np.int32)
    x, y, z = sensor.astype(_F)
    _find_places(codes, x, y, z, _F(min(64 * child_size, 1e9)), *places)
    return places


@inline
def read_place(places: np.ndarray, node: int) -> Place:
    count = places.shape[1]
    return Place(
        element(places, node),
        element(places, count + node),
        element(places, 2 * count + node),
        element(places, 3 * count + node),
        element(places, 4 * count + node),
        element(places, 5 * count + node),
        element(places, 6 * count + node),
    )


@inline
def outer_children(direction: int) -> int:
    """The four that are farthest from the sensor's axis."""
    return element(_OUTER, direction & 15)


@kernel
def _find_places(
    codes: np.ndarray,
    sensor_x: np.float32,
    sensor_y: np.float32,
    sensor_z: np.float32,
    size: np.float32,
    sizes: np.ndarray,
    directions: np.ndarray,
    scales: np.ndarray,
    lower_beams: np.ndarray,
    upper_beams: np.ndarray,
    layers: np.ndarray,
    rings: np.ndarray,
) -> None:
    for node in range(len(codes)):
        i, j, k = from_code(codes[node])
        x, y = _F(to_int(2 * i + 1)) - sensor_x, _F(to_int(2 * j + 1)) - sensor_y
        z = _F(to_int(2 * k + 1)) - sensor_z
        radius = max(np.sqrt(x * x + y * y), _F(1))
        scale = min(_half_octaves(radius), _SCALES - 1)
        sizes[node] = max(0, min(scale - 4, 15)) | min(_half_octaves(size), 15) << 4
        rise = _F(4) * y / max(abs(x) + abs(y), _F(1))
        azimuth = _floor(rise if x >= 0 else _F(8) - rise) & 15
        directions[node] = azimuth | max(0, min(_floor(_F(16) * z / radius) + 8, 15)) << 4
        scales[node] = 4 * scale
        stretch = _F(3) * single_of_bits(bits_of_single(radius) & -1 << 22) / radius
        beams = _FIRST_BEAM + scale * _ELEVATIONS
        lower_beams[node] = beams + (_floor((z - _F(0.5)) * stretch) & _ELEVATIONS - 1)
        upper_beams[node] = beams + (_floor((z + _F(0.5)) * stretch) & _ELEVATIONS - 1)
        height = k & _HEIGHTS - 1
        layers[node] = FIRST_LAYER + 2 * (height * _RADII + (_floor(radius * _F(0.5)) & _RADII - 1))
        rings[node] = _FIRST_RING + height * 2 * _RADII + (_floor(radius) & 2 * _RADII - 1)


@inline
def _half_octaves(x: np.float32) -> int:
    """0 below 1.5, then one more at 1.5, 2, 3, 4, 6 and so on."""
    return max(0, (bits_of_single(x) >> 22) - 254)


@inline
def _floor(x: np.float32) -> int:
    return to_int(np.floor(x))

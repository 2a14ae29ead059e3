"""Estimate what each part of a scan costs.

A frame has no bits that belong to one point. So the scan is cut into tiles, and a tile's cost is
what the coordinates and the reflectance save when the frame is coded without its returns.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from serlic_ros import codec
from serlic_ros.cloud import Cloud
from serlic_ros.codec.frame.info import COORDINATES, OPAQUE
from serlic_ros.convert.workers import start_workers
from serlic_ros.view.points import Returns

_BANDS, _MOST_SECTORS, _RETURNS_A_TILE = 4, 24, 1000
_TRIMS = (1, 2, 4, 6)  # per cent of a tile


class Costs(NamedTuple):
    by_return: np.ndarray  # bits: the mean of its tile
    by_field: dict[str, float]  # bits a point of the whole frame
    precision: float


def measure_costs(cloud: Cloud, returns: Returns, encoder: codec.Encoder) -> Costs:
    info, tiles = codec.describe(encoder(cloud)), _tiles(returns)

    def bits_of(frame: codec.FrameInfo) -> int:
        parts = {COORDINATES, OPAQUE, returns.shade_name}
        return 8 * sum(frame.bytes_by_field.get(name, 0) for name in parts)

    def saving(tile: np.ndarray) -> float:
        blanked = _blanked(cloud, returns.places[tile], returns.shade_name)
        return (bits_of(info) - bits_of(codec.describe(encoder(blanked)))) / len(tile)

    with start_workers() as workers:
        savings = np.array(list(workers.executor.map(saving, tiles)))
        # Now and then a gap tips the encoder's fit of the sensor, which changes the whole frame.
        # So an odd tile is measured again with other edges, and the middle value counts.
        mean = bits_of(info) / len(returns.places)
        for odd in np.flatnonzero(np.abs(savings - np.median(savings)) > mean / 3):
            trimmed = (tiles[odd][len(tiles[odd]) * cut // 100 :] for cut in _TRIMS)
            savings[odd] = np.median([savings[odd], *workers.executor.map(saving, trimmed)])
    by_return = np.zeros(len(returns.places))
    for tile, bits in zip(tiles, savings, strict=True):
        by_return[tile] = bits
    # What no tile saves, such as the tables, is spread evenly: the map adds up to the frame.
    by_return += mean - by_return.mean()
    by_field = {name: 8 * size / info.points for name, size in info.bytes_by_field.items()}
    return Costs(by_return, by_field, info.precision)


def _tiles(returns: Returns) -> list[np.ndarray]:
    """Bands of elevation, cut into sectors of azimuth, all with as many returns."""
    azimuth, elevation = returns.directions()
    count = max(1, len(azimuth) // _RETURNS_A_TILE)
    bands = np.array_split(np.argsort(elevation), min(_BANDS, count))
    sectors = min(count // len(bands), _MOST_SECTORS)
    return [
        tile for band in bands for tile in np.array_split(band[np.argsort(azimuth[band])], sectors)
    ]


def _blanked(cloud: Cloud, index: np.ndarray, shade_name: str) -> Cloud:
    raw = cloud.point_bytes().copy()
    points = raw.view(cloud.dtype)[:, 0]
    for name in (shade_name, "x", "y", "z"):
        points[name][index] = 0
    return replace(cloud, row_step=cloud.width * cloud.point_step, data=raw.tobytes())

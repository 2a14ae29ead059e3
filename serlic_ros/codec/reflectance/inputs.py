"""A frame's points as the model takes them: tables from which one load gives four numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.geometry.polar import Polar
from serlic_ros.codec.order.neighbours import Neighbours
from serlic_ros.codec.reflectance import paper
from serlic_ros.codec.reflectance.classes import SPAN, Classes, edge_table
from serlic_ros.jit import inline, kernel
from serlic_ros.model.config import MAX_CLASSES, Config
from serlic_ros.model.files import Calibration

CLASS = 2  # its column in `PointData.links`


class PointData(NamedTuple):
    """float32, with the points by their place in the sequence."""

    is_paper: bool  # then range, azimuth and elevation are what `paper.serialise` makes of them
    span: int  # about the highest level
    samples: np.ndarray  # [points, 4]: range, azimuth, elevation, and the level of its class
    links: np.ndarray  # [points, 4]: the places above and below, the class, and its density
    by_class: np.ndarray  # [MAX_CLASSES, 2]: level and density; the decoder copies them to points
    shares: np.ndarray  # [classes]
    edges: np.ndarray  # [lasers * entries, 4] for the mixture head; else empty
    entries: int


class Sequence(NamedTuple):
    """The points in the order in which the model takes them."""

    starts: np.ndarray  # of each line
    polar: Polar
    neighbours: Neighbours
    order: np.ndarray | slice  # for each place in the sequence, its place in the scan


def to_sequence(
    config: Config,
    calibration: Calibration,
    starts: np.ndarray,
    polar: Polar,
    find_neighbours: Callable[[], Neighbours],
) -> Sequence:
    if not config.is_paper:
        return Sequence(starts, polar, find_neighbours(), slice(None))
    order, starts, polar = paper.serialise(polar, config, calibration.extent)
    return Sequence(starts, polar, Neighbours(*np.zeros((2, len(order)), np.int32)), order)


def tabulate(
    config: Config, priors: np.ndarray, classes: Classes, sequence: Sequence, known: np.ndarray
) -> tuple[PointData, np.ndarray]:
    """Also a factor for each class: its width for the mixture head, and else for its probability.

    `priors` [lasers, classes] are the model's own factors. `known` is the points' classes, uint8.
    """
    shares, factors = classes.shares()
    by_class, count = np.zeros((MAX_CLASSES, 2), np.float32), len(shares)
    edges, span = np.empty((0, 0, 4), np.float32), count
    by_class[:count, 0], by_class[:count, 1] = np.arange(count), shares
    if config.is_paper:
        factors = np.ones_like(factors)
    if config.head == "mixture":
        widths, span = classes.widths(), SPAN
        by_class[:count, 0], by_class[:count, 1] = widths.cumsum() - widths[0], shares / widths
        factors = widths * factors
        edges = edge_table(priors[:, :count] * factors, classes.true_shares())
    samples, links = np.empty((2, len(known), 4), np.float32)
    points = PointData(
        config.is_paper,
        span,
        samples,
        links,
        by_class,
        shares,
        edges.reshape(-1, 4),
        edges.shape[1],
    )
    _fill(sequence.polar, sequence.neighbours, known, points)
    return points, factors.astype(np.float32)


@inline
def set_class(points: PointData, place: np.uint64, k: np.uint8) -> None:
    points.samples[place, 3] = points.by_class[k, 0]
    points.links[place, CLASS], points.links[place, 3] = k, points.by_class[k, 1]


@kernel
def _fill(polar: Polar, neighbours: Neighbours, known: np.ndarray, points: PointData) -> None:
    samples, links = points.samples, points.links
    for i in range(len(known)):
        samples[i, 0], samples[i, 1] = polar.range[i], polar.azimuth[i]
        samples[i, 2] = polar.elevation[i]
        links[i, 0], links[i, 1] = neighbours.above[i], neighbours.below[i]
        set_class(points, np.uint64(i), known[i])

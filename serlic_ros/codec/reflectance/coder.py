"""Codes the reflectance of the unique points with the network."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np
from constriction import stream as constriction

from serlic_ros.codec.common.dictionary import MAX_ENTRIES, Dictionary
from serlic_ros.codec.entropy.golomb import read_counts, write_counts
from serlic_ros.codec.entropy.residuals import Residuals, code_natural, new_residuals
from serlic_ros.codec.entropy.tables import (
    read_residuals,
    write_residuals,
)
from serlic_ros.codec.frame.columns import Column
from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.codec.geometry.coder import Geometry
from serlic_ros.codec.reflectance.classes import Classes
from serlic_ros.codec.reflectance.devices import Runner
from serlic_ros.codec.reflectance.inputs import CLASS, PointData, Sequence, tabulate, to_sequence
from serlic_ros.codec.reflectance.lockstep import open_coders
from serlic_ros.codec.reflectance.windows import MIN_WINDOW, Cut, Windows, cut_windows, even_cut
from serlic_ros.intrinsics import LANES
from serlic_ros.jit import kernel
from serlic_ros.model.config import Config
from serlic_ros.model.files import Model
from serlic_ros.model.mixture import TOTAL

# Part of the frame format.
MIN_LANES = 4
_PLACE_CLASSES = 128
_PLACE_CONTEXTS = 2 * _PLACE_CLASSES

Inputs = tuple[PointData, list[Windows], np.ndarray]  # of a `Runner`
_ROWS: Any = constriction.model.Categorical(lazy=True)


class ReflectancePlan(NamedTuple):
    model: Model
    column: Column
    keys: np.ndarray  # of all points
    dictionary: Dictionary  # of the unique points
    classes: Classes
    sequence: Sequence
    cut: Cut
    points: np.ndarray  # the unique ones, by place


class ReflectanceEncoder:
    """Made by the first stage. The second calls `run_network`; the third finishes the writer."""

    def __init__(self, writer: Writer, plan: ReflectancePlan) -> None:
        model, column, _, dictionary, classes, sequence, cut, points = self.plan = plan
        self._known = known = classes.of_ranks(dictionary.ranks)
        # The coder's work must not refer to `self`, or the frame's arrays would form a cycle.
        self.triples: list[np.ndarray] = []  # for each lane
        triples = self.triples
        writer.number(1, len(classes.sizes), *cut)
        write_counts(writer, np.concatenate(classes))
        writer.keys(dictionary.keys, column.dtype)
        writer.later(lambda: _entropy_code(triples[: cut.lanes]))
        writer.costs.append(lambda: _class_costs(triples, points, model.config, sequence, cut))
        if classes.sizes.max() > 1:
            stream = new_residuals(len(self._known), _PLACE_CONTEXTS)
            _code_places(stream, self._known, _bounds(classes), dictionary.ranks)
            write_residuals(writer, stream, lambda _: points[classes.sizes[known] > 1])

    def inputs(self) -> Inputs:
        model, _, _, _, classes, sequence, cut, _ = self.plan
        return _inputs(model, classes, sequence, cut, self._known[sequence.order])

    def run_network(self, runner: Runner) -> None:
        self.triples += runner.find_triples(self.plan.model, *self.inputs())


class ReflectanceDecoder:
    """Made by the first stage. The second calls `run_network`, and the third `finish`."""

    def __init__(self, reader: Reader, model: Model, geometry: Geometry, column: Column) -> None:
        config, points = model.config, len(geometry.scan.order)
        most = config.max_points
        require(0 < points <= most, f"its model codes {points} points; expected 1 to {most}")
        self._reader, self._model, self.column = reader, model, column
        self._sequence = sequence_of(model, geometry)
        count, self._cut = self._read_shape()
        self._classes = Classes(*read_counts(reader, 2 * count).reshape(2, -1))
        entries = int(self._classes.sizes.sum())
        require(0 < entries <= MAX_ENTRIES, "its reflectance has no values, or too many")
        self._keys = reader.keys(entries, column.dtype)
        self._coders = open_coders(self._read_coders(Reader(reader.blob())))
        self._found = np.zeros(points, np.uint8)

    def _read_shape(self) -> tuple[int, Cut]:
        """The number of classes, and the cut."""
        reader, config = self._reader, self._model.config
        count = reader.number(config.classes)
        cut = Cut(reader.number(config.window), reader.number(LANES))
        require(count == config.classes or config.head == "mixture", f"it has {count} classes")
        least = least_window(self._sequence.starts, config)
        require(cut.longest >= least and cut.lanes >= MIN_LANES, f"its lines are cut as {cut}")
        return count, cut

    def _read_coders(self, reader: Reader) -> list[bytes]:
        sizes = np.cumsum([reader.signed() for _ in range(self._cut.lanes)], dtype=object)
        return [bytes(reader.take(abs(size))) for size in sizes]

    def run_network(self, runner: Runner) -> None:
        """The network and the coders advance together, one position of all windows a step."""
        inputs = _inputs(self._model, self._classes, self._sequence, self._cut, self._found)
        runner.find_classes(self._model, *inputs, self._coders)
        self._found[self._sequence.order] = inputs[0].links[:, CLASS]

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """The dictionary's keys, and each point's rank among them."""
        found, bounds = self._found, _bounds(self._classes)
        np.minimum(found, np.uint8(len(bounds) - 2), out=found)
        ranks = bounds.take(found)
        if self._classes.sizes.max() > 1:
            stream = read_residuals(self._reader, len(ranks), _PLACE_CONTEXTS, (0, 1))
            _code_places(stream, found, bounds, ranks)
        return self._keys, ranks


class SingleCoderDecoder(ReflectanceDecoder):
    """Format 1: all lanes share one coder, and the model decides the classes and the cut."""

    def _read_shape(self) -> tuple[int, Cut]:
        config = self._model.config
        require(config.head != "mixture", "a mixture head needs a coder for each lane")
        return config.classes, even_cut(self._sequence.starts, config)

    def _read_coders(self, reader: Reader) -> list[bytes]:
        return [bytes(reader.blob())]


def sequence_of(model: Model, geometry: Geometry) -> Sequence:
    starts, polar = geometry.scan.starts, geometry.polar()
    return to_sequence(
        model.config, model.calibration, starts, polar, lambda: geometry.order.neighbours
    )


def _inputs(
    model: Model, classes: Classes, sequence: Sequence, cut: Cut, known: np.ndarray
) -> Inputs:
    points, factors = tabulate(model.config, model.line_prior, classes, sequence, known)
    return points, cut_windows(sequence.starts, model.config, cut), factors


def least_window(starts: np.ndarray, config: Config) -> int:
    """Shorter ones would need more memory for their states than a frame may ask for."""
    return max(MIN_WINDOW, even_cut(starts, config).longest // 2)


def _entropy_code(lanes: list[np.ndarray]) -> bytes:
    middles, parts = np.ones(max(map(len, lanes)), np.int32), []
    for triples in lanes:
        coder = constriction.stack.AnsCoder()
        coder.encode_reverse(middles[: len(triples)], _ROWS, triples)
        parts.append(coder.get_compressed().astype("<u4").tobytes().rstrip(b"\0"))
    writer = Writer()
    writer.signed(*np.diff([0, *map(len, parts)]).tolist())
    return writer.finish() + b"".join(parts)


def _class_costs(
    lanes: list[np.ndarray], points: np.ndarray, config: Config, sequence: Sequence, cut: Cut
) -> tuple[np.ndarray, np.ndarray]:
    steps = np.arange(cut.longest)[:, None]
    places = [
        (windows.first[:, lane] + steps)[steps < windows.length[:, lane]].astype(np.int64)
        for lane, windows in itertools.product(
            range(LANES), cut_windows(sequence.starts, config, cut)
        )
    ]
    chances = (np.concatenate(lanes)[:, 1] + 1.0) / TOTAL
    return points[sequence.order][np.concatenate(places)], -np.log2(chances)


def _bounds(classes: Classes) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(classes.sizes)])


@kernel
def _code_places(
    stream: Residuals, classes: np.ndarray, bounds: np.ndarray, ranks: np.ndarray
) -> None:
    """Each value's place within its class; counted from the last value's, if the class stays."""
    for i in range(len(classes)):
        first, size = bounds[classes[i]], bounds[classes[i] + 1] - bounds[classes[i]]
        if size > 1:
            stays = i > 0 and classes[i - 1] == classes[i]
            origin = ranks[i - 1] if stays else first
            context = stays * _PLACE_CLASSES + min(classes[i], _PLACE_CLASSES - 1)
            place = ranks[i] - origin
            place = code_natural(stream, context, place + size * (place < 0))
            ranks[i] = origin + place - size * (origin + place >= first + size)

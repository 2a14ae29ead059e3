"""Codes the reflectance of the unique points with the network."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from constriction import stream as constriction

from serlic_ros.codec.common.dictionary import MAX_ENTRIES, Dictionary
from serlic_ros.codec.entropy.ans import coded_bytes, read_coder
from serlic_ros.codec.entropy.residuals import Residuals, code_natural, new_residuals
from serlic_ros.codec.entropy.tables import (
    read_counts,
    read_residuals,
    write_counts,
    write_residuals,
)
from serlic_ros.codec.frame.columns import Column
from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.codec.geometry.coder import Geometry
from serlic_ros.codec.reflectance.classes import Classes
from serlic_ros.codec.reflectance.devices import Runner
from serlic_ros.codec.reflectance.windows import ModelInput, make_input
from serlic_ros.jit import kernel
from serlic_ros.model.config import MAX_CLASSES
from serlic_ros.model.files import Model

_PLACE_CLASSES = 128
_PLACE_CONTEXTS = 2 * _PLACE_CLASSES
_SYMBOLS_A_CALL = 16384  # constriction holds the GIL
_ROWS: Any = constriction.model.Categorical(lazy=True)


class ReflectancePlan(NamedTuple):
    model: Model
    column: Column
    keys: np.ndarray  # of all points
    dictionary: Dictionary  # of the unique points
    classes: Classes


class ReflectanceEncoder:
    """Made by the first stage. The second calls `run_network`; the third finishes the writer."""

    def __init__(self, writer: Writer, plan: ReflectancePlan, geometry: Geometry) -> None:
        model, column, _, dictionary, classes = plan
        known = classes.of_ranks(dictionary.ranks)
        self._model, self._input = model, _to_input(model, classes, geometry)
        self._input.points.classes[:] = known[self._input.order]
        geometry.order.learn_from(dictionary.ranks)

        # The coder's work must not refer to `self`, or the frame's arrays would form a cycle.
        self._triples: list[np.ndarray] = []
        triples = self._triples
        write_counts(writer, np.concatenate(classes))
        writer.keys(dictionary.keys, column.dtype)
        writer.later(lambda: _entropy_code(triples.pop()))
        if classes.sizes.max() > 1:
            stream = new_residuals(len(known), _PLACE_CONTEXTS)
            _code_places(stream, known, _bounds(classes), dictionary.ranks)
            write_residuals(writer, stream)

    def run_network(self, runner: Runner) -> None:
        self._triples.append(runner.find_triples(self._model, self._input))


class ReflectanceDecoder:
    """Made by the first stage. The second calls `run_network`, and the third `finish`."""

    def __init__(self, reader: Reader, model: Model, geometry: Geometry, column: Column) -> None:
        points, most = len(geometry.scan.order), model.config.max_points
        require(0 < points <= most, f"its model codes {points} points; expected 1 to {most}")
        counts = read_counts(reader, 2 * model.config.classes)
        self._classes = classes = Classes(*counts.reshape(2, -1))
        require(
            0 < classes.sizes.sum() <= MAX_ENTRIES, "its reflectance has no values, or too many"
        )
        self._keys = reader.keys(int(classes.sizes.sum()), column.dtype)
        self._coder = read_coder(Reader(reader.blob()))
        self.column = column
        self._reader, self._model, self._order = reader, model, geometry.order
        self._input = _to_input(model, classes, geometry)

    def run_network(self, runner: Runner) -> None:
        """The network and the coder advance together, one position of all windows a step."""
        entries = np.arange(-1, MAX_CLASSES + 1).clip(0, self._model.config.classes - 1)
        to_class, decode = entries.astype(np.uint8).take, self._coder.decode
        runner.find_classes(self._model, self._input, lambda rows: to_class(decode(_ROWS, rows)))

    def finish(self) -> np.ndarray:
        """The keys."""
        found = np.empty_like(self._input.points.classes)
        found[self._input.order] = self._input.points.classes
        bounds = _bounds(self._classes)
        ranks = bounds.take(found)
        if self._classes.sizes.max() > 1:
            stream = read_residuals(self._reader, len(ranks), _PLACE_CONTEXTS, (0, 1))
            _code_places(stream, found, bounds, ranks)
        self._order.learn_from(ranks)
        return self._keys.take(ranks, mode="clip")


def _to_input(model: Model, classes: Classes, geometry: Geometry) -> ModelInput:
    extent, starts = model.calibration.extent, geometry.scan.starts
    return make_input(
        model.config, extent, classes, starts, geometry.polar(), lambda: geometry.order.neighbours
    )


def _entropy_code(triples: np.ndarray) -> bytes:
    coder = constriction.stack.AnsCoder()
    middles = np.ones(_SYMBOLS_A_CALL, np.int32)
    for start in reversed(range(0, len(triples), _SYMBOLS_A_CALL)):
        rows = triples[start : start + _SYMBOLS_A_CALL]
        coder.encode_reverse(middles[: len(rows)], _ROWS, rows)
    return coded_bytes(coder)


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

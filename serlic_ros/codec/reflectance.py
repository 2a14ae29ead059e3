"""Codes the reflectance of the FRESH points with the network."""

from __future__ import annotations

from typing import Any

import numpy as np
from constriction import stream as constriction

from serlic_ros.codec.classes import Classes, choose_classes
from serlic_ros.codec.devices import Runner
from serlic_ros.codec.dictionary import MAX_ENTRIES, Dictionary
from serlic_ros.codec.geometry import Geometry
from serlic_ros.codec.residuals import Residuals, code_natural, new_residuals
from serlic_ros.codec.runs import coded_bytes, read_coder
from serlic_ros.codec.tables import read_counts, read_residuals, write_counts, write_residuals
from serlic_ros.codec.windows import Sequence, make_sequence
from serlic_ros.codec.wire import Reader, Writer, require
from serlic_ros.jit import kernel
from serlic_ros.model.config import MAX_CLASSES
from serlic_ros.model.files import Model

_PLACE_CLASSES = 128
_PLACE_CONTEXTS = 2 * _PLACE_CLASSES
_SYMBOLS_A_CALL = 16384  # constriction holds the GIL
_ROWS: Any = constriction.model.Categorical(lazy=True)


class ReflectanceEncoder:
    """Made by the first stage. The second calls `run_network`; the third finishes the writer."""

    def __init__(
        self,
        writer: Writer,
        model: Model,
        geometry: Geometry,
        dictionary: Dictionary,
        dtype: np.dtype,
    ) -> None:
        classes = choose_classes(dictionary, dtype, model.calibration.levels, model.config.classes)
        known = classes.of_ranks(dictionary.ranks)
        self._model, self._sequence = model, _to_sequence(model, classes, geometry)
        self._sequence.frame.classes[:] = known[self._sequence.order]
        geometry.order.learn_from(dictionary.ranks)

        # The coder's work must not refer to `self`, or the frame's arrays would form a cycle.
        self._triples: list[np.ndarray] = []
        triples = self._triples
        write_counts(writer, np.concatenate(classes))
        writer.keys(dictionary.keys, dtype)
        writer.later(lambda: _entropy_code(triples.pop()))
        if classes.sizes.max() > 1:
            stream = new_residuals(len(known), _PLACE_CONTEXTS)
            _code_places(stream, known, _bounds(classes), dictionary.ranks)
            write_residuals(writer, stream)

    def run_network(self, runner: Runner) -> None:
        self._triples.append(runner.find_triples(self._model, self._sequence))


class ReflectanceDecoder:
    """Made by the first stage. The second calls `run_network`, and the third `finish`."""

    def __init__(self, reader: Reader, model: Model, geometry: Geometry, dtype: np.dtype) -> None:
        points, most = len(geometry.scan.order), model.config.max_points
        require(0 < points <= most, f"its model codes {points} points; expected 1 to {most}")
        counts = read_counts(reader, 2 * model.config.classes)
        self._classes = classes = Classes(*counts.reshape(2, -1))
        require(
            0 < classes.sizes.sum() <= MAX_ENTRIES, "its reflectance has no values, or too many"
        )
        self._keys = reader.keys(int(classes.sizes.sum()), dtype)
        self._coder = read_coder(Reader(reader.blob()))
        self._reader, self._model, self._order = reader, model, geometry.order
        self._sequence = _to_sequence(model, classes, geometry)

    def run_network(self, runner: Runner) -> None:
        """The network and the coder advance together, one position of all windows a step."""
        entries = np.arange(-1, MAX_CLASSES + 1).clip(0, self._model.config.classes - 1)
        to_class, decode = entries.astype(np.uint8).take, self._coder.decode
        runner.find_classes(self._model, self._sequence, lambda rows: to_class(decode(_ROWS, rows)))

    def finish(self) -> np.ndarray:
        """The keys."""
        found = np.empty_like(self._sequence.frame.classes)
        found[self._sequence.order] = self._sequence.frame.classes
        bounds = _bounds(self._classes)
        ranks = bounds.take(found)
        if self._classes.sizes.max() > 1:
            stream = read_residuals(self._reader, len(ranks), _PLACE_CONTEXTS, (0, 1))
            _code_places(stream, found, bounds, ranks)
        self._order.learn_from(ranks)
        return self._keys.take(ranks, mode="clip")


def _to_sequence(model: Model, classes: Classes, geometry: Geometry) -> Sequence:
    extent, starts = model.calibration.extent, geometry.scan.starts
    return make_sequence(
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

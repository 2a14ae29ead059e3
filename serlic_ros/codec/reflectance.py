"""Codes the reflectance of the FRESH points with the network."""

from __future__ import annotations

from typing import Any

import numpy as np
from constriction import stream as constriction

from serlic_ros.codec.classes import Classes, choose_classes
from serlic_ros.codec.context import Surroundings, cut_windows
from serlic_ros.codec.dictionary import MAX_ENTRIES, Dictionary
from serlic_ros.codec.geometry import Geometry
from serlic_ros.codec.orders import LineOrder
from serlic_ros.codec.probabilities import ROW, TRIPLE, predict, start_pass
from serlic_ros.codec.residuals import Residuals, code_natural, new_residuals
from serlic_ros.codec.runs import coded_bytes, read_coder
from serlic_ros.codec.tables import read_residuals, write_residuals
from serlic_ros.codec.wire import Reader, Writer, require
from serlic_ros.jit import kernel, unchecked
from serlic_ros.model.config import CLASSES
from serlic_ros.model.store import Model

_PLACE_CONTEXTS = 2 * CLASSES
_SYMBOLS_A_CALL = 16384  # constriction holds the GIL
_ROWS: Any = constriction.model.Categorical(lazy=True)
_predict_unchecked = unchecked(predict)
_CLASS_OF_ENTRY = np.clip(np.arange(ROW) - 1, 0, CLASSES - 1).astype(np.uint8)


class ReflectanceEncoder:
    """Made by the first stage. The second calls `run_network`; the third finishes the writer."""

    def __init__(
        self,
        writer: Writer,
        model: Model,
        geometry: Geometry,
        order: LineOrder,
        dictionary: Dictionary,
        dtype: np.dtype,
    ) -> None:
        classes = choose_classes(dictionary, dtype, model.levels)
        shares, self._factors = classes.shares()
        self._model = model
        known = classes.of_ranks(dictionary.ranks)
        self._frame = Surroundings(geometry.polar, order.neighbours, known, shares)
        self._passes = cut_windows(geometry.scan.starts, model.config)
        order.learn_from(dictionary.ranks)
        self._triples = np.empty((len(dictionary.ranks), TRIPLE), np.float32)

        writer.number(*classes.sizes.tolist(), *classes.roots.tolist())
        writer.keys(dictionary.keys, dtype)
        writer.later(self._entropy_code)
        if classes.sizes.max() > 1:
            stream = new_residuals(len(dictionary.ranks), _PLACE_CONTEXTS)
            _code_places(stream, self._frame.classes, _bounds(classes), dictionary.ranks)
            write_residuals(writer, stream)

    def run_network(self) -> None:
        done, unused = 0, np.empty(0, np.int64)
        for windows in self._passes:
            progress = start_pass(self._model, windows, self._factors)
            arguments = self._model.weights, self._frame, windows, progress, self._triples[done:]
            done += predict(*arguments, unused, 0, int(windows.length.max()))

    def _entropy_code(self) -> bytes:
        coder = constriction.stack.AnsCoder()
        middles = np.ones(_SYMBOLS_A_CALL, np.int32)
        for start in reversed(range(0, len(self._triples), _SYMBOLS_A_CALL)):
            triples = self._triples[start : start + _SYMBOLS_A_CALL]
            coder.encode_reverse(middles[: len(triples)], _ROWS, triples)
        return coded_bytes(coder)


class ReflectanceDecoder:
    """Made by the first stage. The second calls `run_network`, and the third `finish`."""

    def __init__(
        self, reader: Reader, model: Model, geometry: Geometry, order: LineOrder, dtype: np.dtype
    ) -> None:
        numbers = [reader.number(MAX_ENTRIES) for _ in range(2 * CLASSES)]
        self._classes = classes = Classes(*np.reshape(numbers, (2, CLASSES)))
        require(
            0 < classes.sizes.sum() <= MAX_ENTRIES, "its reflectance has no values, or too many"
        )
        self._keys = reader.keys(int(classes.sizes.sum()), dtype)
        self._coder = read_coder(Reader(reader.blob()))
        self._reader, self._model, self._order = reader, model, order
        shares, self._factors = classes.shares()
        unknown = np.zeros(len(geometry.scan.order), np.uint8)
        self._frame = Surroundings(geometry.polar, order.neighbours, unknown, shares)
        self._passes = cut_windows(geometry.scan.starts, model.config)

    def run_network(self) -> None:
        """The network and the coder advance together, one position of all windows a step."""
        classes = self._frame.classes
        for windows in self._passes:
            progress = start_pass(self._model, windows, self._factors)
            rows = np.empty((windows.first.size, ROW), np.float32)
            places = np.empty(len(rows), np.int64)
            arguments = self._model.weights, self._frame, windows, progress, rows, places
            for step in range(windows.length.max()):
                size = _predict_unchecked(*arguments, step, step + 1)
                entries = self._coder.decode(_ROWS, rows[:size])
                classes[places[:size]] = _CLASS_OF_ENTRY.take(entries)

    def finish(self) -> np.ndarray:
        """The keys."""
        bounds = _bounds(self._classes)
        ranks = bounds.take(self._frame.classes)
        if self._classes.sizes.max() > 1:
            stream = read_residuals(self._reader, len(ranks), _PLACE_CONTEXTS)
            _code_places(stream, self._frame.classes, bounds, ranks)
        self._order.learn_from(ranks)
        return self._keys.take(ranks, mode="clip")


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
            place = ranks[i] - origin
            place = code_natural(stream, stays * CLASSES + classes[i], place + size * (place < 0))
            ranks[i] = origin + place - size * (origin + place >= first + size)

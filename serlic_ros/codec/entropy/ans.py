"""Where constriction codes runs of tokens, each run with one fixed table.

constriction holds the GIL, charges by the symbol, and decodes faster from a short table. So in a
run that is mostly one token, only the others are coded, with the gaps between them. In any other
run, rare high tokens are *escaped*: they share a symbol, and follow with a table of their own.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from constriction import stream as constriction

from serlic_ros.codec.frame.wire import VERSION, Reader, Writer, require
from serlic_ros.jit import kernel

SIZE, ALPHABET, ROOTS = range(3)  # a table: its run's length, its size, sqrt of each token's weight

# Part of the frame format.
_LONG_RUN = 1024  # no shorter one is sparse, or has an escape
_SPARSE_SHARE = 0.75
_ESCAPED_SHARE = 1 / 16
_LONG_GAP = 63  # stands for this many usual tokens, with no other after them

_CONSTANT, _PLAIN, _SPARSE, _ESCAPED = range(4)
_Categorical: Any = constriction.model.Categorical


def _describe_runs(tables: np.ndarray, version: int) -> Any:
    """For each run: its way, its usual token or its escape, and its weights in two parts."""
    ways = np.empty((len(tables), 5), np.int64)
    weights = np.empty((len(tables), 2, tables.shape[1]))
    _describe(tables, version > 1, ways, weights)
    for (way, token, size, first, second), (main, rest) in zip(ways.tolist(), weights, strict=True):
        yield way, token, size, main[:first], rest[:second]


@kernel
def _describe(tables: np.ndarray, may_escape: bool, ways: np.ndarray, weights: np.ndarray) -> None:
    for run in range(len(tables)):
        main, rest, size = weights[run, 0], weights[run, 1], tables[run, SIZE]
        summed, usual, alphabet = 0.0, 0, 1
        for token in range(max(tables[run, ALPHABET], 1)):
            main[token] = rest[token] = float(tables[run, ROOTS + token]) ** 2
            summed += main[token]
            usual = token if main[token] > main[usual] else usual
            alphabet = token + 1 if main[token] else alphabet
        share, way, first = (main[usual] + 1e-9) / (summed + 1e-9), _PLAIN, alphabet
        if share == 1:
            way = _CONSTANT
        elif size >= _LONG_RUN and share >= _SPARSE_SHARE:
            way, first, rest[usual], power = _SPARSE, _LONG_GAP + 1, 0.0, 1.0
            for gap in range(first):  # the gaps are geometric
                power *= share
                main[gap] = power * (1 - share) if gap < _LONG_GAP else power
        elif size >= _LONG_RUN and may_escape:
            beyond = summed
            for token in range(alphabet // 2):
                if token & (token + 1) == 0 and token > 1 and beyond <= _ESCAPED_SHARE * summed:
                    way, usual, first, main[token] = _ESCAPED, token, token + 1, beyond
                    break
                beyond, rest[token] = beyond - main[token], 0.0
        ways[run, 0], ways[run, 1], ways[run, 2] = way, usual, size
        ways[run, 3], ways[run, 4] = first, alphabet


def encode_runs(tokens: np.ndarray, tables: np.ndarray) -> bytes:
    """`tokens`, int32, are the runs one after another; they are overwritten."""
    writer, pieces, end = Writer(), [], 0
    for way, token, size, main, rest in _describe_runs(tables, VERSION):
        run, end = tokens[end : end + size], end + size
        if way == _PLAIN:
            pieces.append((run, main))
        elif way != _CONSTANT:
            others = np.empty(size + 1, np.int32)
            kept, moved = (_find_gaps if way == _SPARSE else _escape)(run, token, others)
            writer.number(*[kept] * (way == _SPARSE))
            pieces += (run[:kept], main), (others[:moved], rest)
    coder = constriction.stack.AnsCoder()
    for symbols, weights in reversed(pieces):
        coder.encode_reverse(symbols, _Categorical(weights, perfect=False))
    return coded_bytes(coder) + writer.finish()


def decode_runs(tokens: np.ndarray, tables: np.ndarray, reader: Reader) -> None:
    """Fill `tokens`, uint16."""
    coder, end = read_coder(reader), 0
    for way, token, size, main, rest in _describe_runs(tables, reader.version):
        run, end = tokens[end : end + size], end + size
        if way in (_CONSTANT, _SPARSE):
            run[:] = token
        if way == _CONSTANT:
            continue
        count = reader.number(size) if way == _SPARSE else size
        symbols = coder.decode(_Categorical(main, perfect=False), count)
        if way != _SPARSE:
            run[:] = symbols
        if way != _PLAIN:
            found = _sum_gaps(symbols, size) if way == _SPARSE else _find_escapes(symbols, token)
            require(found >= 0, "a run of tokens overflows")
            run[symbols[:found]] = coder.decode(_Categorical(rest, perfect=False), found)


@kernel
def _find_gaps(run: np.ndarray, usual: int, others: np.ndarray) -> tuple[int, int]:
    """Put the gaps into `run`, and the tokens that end them into `others`. Returns both counts."""
    moved = 0
    for i in range(len(run)):
        others[np.uint64(moved)] = i
        moved += run[i] != usual
    kept = start = 0
    for n in range(moved):
        place = others[n]
        others[n], gap, start = run[place], place - start, place + 1
        while gap >= _LONG_GAP:
            run[kept], kept, gap = _LONG_GAP, kept + 1, gap - _LONG_GAP
        run[kept], kept = gap, kept + 1
    return kept, moved


@kernel
def _sum_gaps(gaps: np.ndarray, size: int) -> int:
    """Turn the gaps into the places of the other tokens. Returns how many; -1 if they overflow."""
    found = place = 0
    for i in range(len(gaps)):
        gap = gaps[i]
        place += gap
        gaps[np.uint64(found)] = place
        found, place = found + (gap < _LONG_GAP), place + (gap < _LONG_GAP)
    return found if place <= size else -1


@kernel
def _escape(run: np.ndarray, escape: int, others: np.ndarray) -> tuple[int, int]:
    moved = 0
    for i in range(len(run)):
        token = others[np.uint64(moved)] = run[i]
        run[i], moved = min(token, escape), moved + (token >= escape)
    return len(run), moved


@kernel
def _find_escapes(symbols: np.ndarray, escape: int) -> int:
    """Turn the symbols into the places of the escapes. Returns how many."""
    found = 0
    for i in range(len(symbols)):
        is_escape = symbols[i] == escape
        symbols[np.uint64(found)] = i
        found += is_escape
    return found


def coded_bytes(coder: Any) -> bytes:
    writer = Writer()
    writer.blob(coder.get_compressed().astype("<u4").tobytes())
    return writer.finish()


def read_coder(reader: Reader) -> Any:
    """A coder that holds what `coded_bytes` made. It turns any data into some symbols."""
    blob = reader.blob()
    require(len(blob) % 4 == 0, "coded data ends within a word")
    words = np.frombuffer(blob, "<u4").astype(np.uint32)
    require(not len(words) or words[-1], "coded data ends in a zero word")
    return constriction.stack.AnsCoder(words)

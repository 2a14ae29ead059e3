"""Where constriction codes runs of tokens, each run with one fixed table.

constriction holds the GIL and charges by the symbol. So in a run that is mostly one token, only
the others are coded, with the gaps between them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from constriction import stream as constriction

from serlic_ros.codec.frame.wire import Reader, Writer, require

_SPARSE_SHARE = 0.75
_SPARSE_SIZE = 1024
_LONG_GAP = 63  # stands for this many usual tokens, with no other after them


class Run(NamedTuple):
    tokens: np.ndarray  # a view to read from, or to fill
    weights: np.ndarray  # float64, by token
    usual: int  # the first token of the highest weight
    share: float  # its part of all the weight


def split_runs(tokens: np.ndarray, sizes: np.ndarray, roots: np.ndarray) -> Iterator[Run]:
    """`roots` is [runs, TOKENS]: the square root of each weight."""
    weights = roots.astype(np.float64) ** 2
    shares = (weights.max(axis=1) + 1e-9) / (weights.sum(axis=1) + 1e-9)
    alphabets = roots.shape[1] - (roots[:, ::-1] > 0).argmax(axis=1)
    columns = np.cumsum(sizes), sizes, alphabets, weights.argmax(axis=1), shares
    for row, end, size, alphabet, usual, share in zip(
        weights, *(c.tolist() for c in columns), strict=True
    ):
        yield Run(tokens[end - size : end], row[:alphabet], usual, share)


def encode_runs(runs: Iterator[Run]) -> bytes:
    writer, pieces = Writer(), []
    for run in runs:
        if run.share == 1:
            continue
        if not _is_sparse(run):
            pieces.append((run.tokens, _table(run.weights)))
            continue
        places = np.flatnonzero(run.tokens != run.usual)
        long_gaps, rest = np.divmod(places - np.concatenate([[-1], places[:-1]]) - 1, _LONG_GAP)
        ends = np.cumsum(long_gaps + 1)
        gaps = np.full(ends[-1], _LONG_GAP, np.int32)
        gaps[ends - 1] = rest
        writer.number(len(gaps))
        pieces += zip((gaps, run.tokens.take(places)), _sparse_tables(run), strict=True)
    coder = constriction.stack.AnsCoder()
    for symbols, table in reversed(pieces):
        coder.encode_reverse(symbols, table)
    return coded_bytes(coder) + writer.finish()


def decode_runs(runs: Iterator[Run], reader: Reader) -> None:
    coder = read_coder(reader)
    for run in runs:
        if run.share < 1 and not _is_sparse(run):
            run.tokens[:] = coder.decode(_table(run.weights), len(run.tokens))
            continue
        run.tokens[:] = run.usual
        if run.share < 1:
            gap_table, token_table = _sparse_tables(run)
            gaps = coder.decode(gap_table, reader.number(len(run.tokens)))
            is_short = gaps < _LONG_GAP
            places = np.cumsum(gaps + is_short)[is_short] - 1
            require(len(places) and places[-1] < len(run.tokens), "a run of tokens overflows")
            run.tokens[places] = coder.decode(token_table, len(places))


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


def _is_sparse(run: Run) -> bool:
    return run.share >= _SPARSE_SHARE and len(run.tokens) >= _SPARSE_SIZE


def _table(weights: np.ndarray) -> Any:
    return constriction.model.Categorical(weights, perfect=False)


def _sparse_tables(run: Run) -> tuple[Any, Any]:
    """For the gaps, which are geometric, and for the unusual tokens."""
    gaps = np.cumprod(np.full(_LONG_GAP + 1, run.share))
    gaps[:-1] *= 1 - run.share
    others = run.weights.copy()
    others[run.usual] = 0
    return _table(gaps), _table(others)

"""Writes and reads `Residuals`, through tables that are made for each frame.

Tokens are sorted into one run for each table, so that constriction is called once a run.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from serlic_ros.codec.entropy.ans import ALPHABET, ROOTS, SIZE, decode_runs, encode_runs
from serlic_ros.codec.entropy.golomb import (
    code_golomb,
    code_golomb_counts,
    raw_bits_of,
    to_words,
    used_bytes,
)
from serlic_ros.codec.entropy.residuals import (
    BITS,
    COUNT,
    CURSORS,
    TOKENS,
    Residuals,
    new_residuals,
    raw_bits,
)
from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.intrinsics import element
from serlic_ros.jit import inline, kernel

FindOwners = Callable[[np.ndarray], np.ndarray]  # from the contexts of a stream, to stored points

_RUN_BITS = 48.0  # what a table must save before it is worth its length, and a call
_ENTRY_BITS = 3.5
_SAMPLE_BIAS = 1.0  # bits for each distinct token: a small sample looks cheaper than it is
_MAX_TOKEN = 251


def write_residuals(writer: Writer, stream: Residuals, owners: FindOwners | None = None) -> None:
    """Does the sorting now, and leaves the entropy coding for `Writer.finish`."""
    counts = _histograms(stream)
    tables = np.empty((len(counts), ROOTS + TOKENS), np.int64)
    notes = new_residuals(2 * tables.size, len(counts))
    tokens = np.empty(stream.counters[COUNT], np.int32)
    cursors = np.empty((2, len(counts)), np.int64)
    runs, bits = _sort_into_runs(stream, counts, tables, notes, tokens, cursors)
    writer.residual_bits += bits + stream.counters[BITS]
    writer.blob(used_bytes(notes))
    writer.blob(used_bytes(stream))

    writer.later(lambda: encode_runs(tokens, tables[:runs]))
    if owners:
        stored = stream.tokens[: len(tokens)]
        writer.costs.append(
            lambda: (owners(stored >> 8), _token_bits(stored, notes.runs, tables[:runs]))
        )


def _token_bits(tokens: np.ndarray, runs: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """What each costs by its table, with its raw bits."""
    weights = np.where(np.arange(TOKENS) < tables[:, [ALPHABET]], tables[:, ROOTS:], 0) ** 2.0
    run, token = runs[tokens >> 8], tokens & 0xFF
    return (
        np.log2(weights.sum(axis=1)[run] / weights[run, token])
        + np.maximum(np.arange(TOKENS) // 4 - 1, 0)[token]
    )


def read_residuals(
    reader: Reader, points: int, contexts: int, each: tuple[int, int] = (1, 1)
) -> Residuals:
    """`each` is the least and the most residuals that a point has."""
    runs = np.zeros(contexts, np.uint8)
    tables = np.empty((contexts, ROOTS + TOKENS), np.int64)
    counters = np.zeros(CURSORS + contexts, np.int64)
    notes = raw_bits_of(reader.blob(), runs)
    tables = tables[: _code_tables(notes, tables)]
    sizes = tables[:, SIZE]
    count = int(sizes.sum())
    fits = each[0] * points <= count <= each[1] * points
    require(fits, f"it holds {count} residuals for {points} points")
    counters[CURSORS + 1 : CURSORS + len(sizes)] = np.cumsum(sizes[:-1])
    # Sorted by run. Zeros follow, for as many as a damaged frame could draw from the last run.
    tokens = np.zeros(count + each[1] * points, np.uint16)
    words = to_words(reader.blob())
    decode_runs(tokens, tables, Reader(reader.blob(), reader.version))
    return Residuals(True, tokens, words, counters, runs)


def estimate_bits(stream: Residuals) -> np.ndarray:
    """About what each context's integers would cost; for choosing between predictors."""
    bits = np.zeros(len(stream.runs))
    _estimate(stream, np.empty(len(bits) * TOKENS, np.int32), np.zeros(len(bits)), bits)
    return bits


def _histograms(stream: Residuals) -> np.ndarray:
    counts = np.zeros((len(stream.runs), TOKENS), np.int32)
    _count(stream.tokens[: stream.counters[COUNT]], counts.reshape(-1))
    return counts


@kernel
def _count(tokens: np.ndarray, counts: np.ndarray) -> None:
    for token in tokens:
        counts[token] += 1


@inline
def _alphabet(counts: np.ndarray) -> int:
    size = np.int32(0)
    for token in range(TOKENS):  # without a branch, so that it vectorises
        size = max(size, np.int32(token + 1 if counts[token] else 0))
    return int(size)


@inline
def _entropy(a: np.ndarray, b: np.ndarray, share: int) -> float:
    """The bits of the tokens counted in a + share * b, with a charge for each distinct one."""
    bits, whole = 0.0, 0
    for token in range(max(_alphabet(a), _alphabet(b))):
        count = a[token] + share * b[token]
        if count:
            bits += _ENTRY_BITS - count * np.log2(count)
            whole += count
    return bits + whole * np.log2(whole) - _ENTRY_BITS if whole else 0.0


@kernel
def _estimate(stream: Residuals, counts: np.ndarray, sizes: np.ndarray, bits: np.ndarray) -> None:
    """Only those `counts` are touched that the stream needs, since it is a small sample."""
    tokens = stream.tokens[: stream.counters[COUNT]]
    for token in tokens:
        counts[token] = 0
    for token in tokens:
        counts[token] += 1
    for token in tokens:
        count = counts[token]
        if count:
            counts[token] = 0
            sizes[token >> 8] += count
            bits[token >> 8] += count * (raw_bits(token & 0xFF) - np.log2(count)) + _SAMPLE_BIAS
    for context in range(len(bits)):
        if sizes[context]:
            bits[context] += sizes[context] * np.log2(sizes[context])


@kernel
def _sort_into_runs(
    stream: Residuals,
    counts: np.ndarray,
    tables: np.ndarray,
    notes: Residuals,
    tokens: np.ndarray,
    cursors: np.ndarray,
) -> tuple[int, float]:
    """A context joins the run before it unless a table of its own pays.

    Returns the runs made, and about the bits of their tokens.
    """
    run, run_bits, bits = 0, _entropy(counts[0], counts[0], 0), 0.0
    for context in range(1, len(counts)):
        row = counts[context]
        if _alphabet(row):
            alone, joined = _entropy(row, row, 0), _entropy(counts[run], row, 1)
            is_new = joined > run_bits + alone + _RUN_BITS
            bits += run_bits * is_new
            run, run_bits = (run + 1, alone) if is_new else (run, joined)
            for token in range(TOKENS):
                counts[run, token] = row[token] + (0 if is_new else counts[run, token])
        notes.runs[context] = run
    start, fronts, backs = 0, cursors[0], cursors[1]
    for table in range(run + 1):
        fronts[table] = start
        tables[table, SIZE], tables[table, ROOTS] = 0, 0
        tables[table, ALPHABET] = _alphabet(counts[table])
        for token in range(tables[table, ALPHABET]):
            tables[table, ROOTS + token] = int(np.sqrt(counts[table, token]) + 0.5)
            tables[table, SIZE] += counts[table, token]
        backs[table] = start = start + tables[table, SIZE]
    # From both ends at once, since each token waits for the cursor that the last one moved.
    for i in range((len(tokens) + 1) // 2):
        early, late = element(stream.tokens, i), element(stream.tokens, len(tokens) - 1 - i)
        first, second = notes.runs[early >> 8], notes.runs[late >> 8]
        front, back = fronts[first], backs[second] - 1
        fronts[first], backs[second] = front + 1, back
        tokens[np.uint64(front)], tokens[np.uint64(back)] = early & 0xFF, late & 0xFF
    return _code_tables(notes, tables), bits + run_bits


@kernel
def _code_tables(notes: Residuals, tables: np.ndarray) -> int:
    """Write or read `notes.runs` and the tables, as raw bits. Returns the number of runs."""
    run = context = 0
    while context < len(notes.runs):
        span = 1
        while context + span < len(notes.runs) and notes.runs[context + span] == run:
            span += 1
        span = min(code_golomb(notes, span - 1, 1) + 1, len(notes.runs) - context)
        for member in range(context, context + span):
            notes.runs[member] = run
        table = tables[run]
        if notes.decoding:
            table[ROOTS] = 0
        table[SIZE] = code_golomb(notes, table[SIZE], 8)
        table[ALPHABET] = min(code_golomb(notes, table[ALPHABET], 4), _MAX_TOKEN + 1)
        code_golomb_counts(notes, table[ROOTS : ROOTS + table[ALPHABET]])
        run, context = run + 1, context + span
    return run

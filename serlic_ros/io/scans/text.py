"""Read points from lines of text, as in ASCII PCD and PLY."""

import re
from collections.abc import Iterator

import numpy as np

from serlic_ros.cloud import Cloud, PointField
from serlic_ros.errors import ReadError
from serlic_ros.io.scans.parts import PointText, make_cloud, packed_fields, whole_number

_FLOAT32, _FLOAT64 = 7, 8
_BLOCK_BYTES = 1 << 20
_LINE_END = re.compile(rb"\r\n?|\n")


def parse_points(
    body: memoryview,
    fields: list[PointField],
    height: int,
    width: int,
    lists: tuple[int, ...] = (),
    has_tail: bool = False,
) -> tuple[Cloud, PointText, bytes]:
    """The cloud, its text and what follows. A field too narrow for its text becomes float64."""
    # Only 64-bit integers need more than float64 holds; "7.0" then passes for a smaller integer.
    kinds = [f.dtype() if f.dtype().itemsize == 8 else np.dtype("<f8") for f in fields]
    wide = np.dtype([("", kind, (field.count,)) for kind, field in zip(kinds, fields, strict=True)])
    count, tables, blocks, found, end = height * width, [], [], 0, 0
    for block in _blocks(body):
        lines = bytes(block).splitlines(keepends=has_tail)
        if has_tail:
            lines = _through_point(lines, count - found)
        size = sum(map(len, lines)) if has_tail else len(block)
        tables.append(_table(lines, wide, lists, found))
        blocks.append((block[:size], len(tables[-1])))
        found, end = found + len(tables[-1]), end + size
        if size < len(block):
            break
    if found != count:
        raise ReadError(f"the header counts {count} points, but {found} follow")
    return _cloud(tables, fields, height, width), PointText(blocks, lists), bytes(body[end:])


def end_of_lines(body: memoryview, count: int) -> int:
    """Where the line starts that follows `count` lines of values."""
    end = 0
    for block in _blocks(body):
        lines = _through_point(bytes(block).splitlines(keepends=True), count)
        size, count = sum(map(len, lines)), count - sum(map(_is_point, lines))
        end += size
        if size < len(block):
            break
    return end


def value_positions(words: list[bytes], lists: tuple[int, ...]) -> list[int]:
    """Which of a line's words are no part of a list."""
    positions, at = list[int](), 0
    for before in lists:
        start = at + before - len(positions)
        positions += range(at, start)
        length = b"".join(words[start : start + 1]).decode("latin-1")
        at = start + 1 + whole_number(length, "the length of a vertex's list")
        if at > len(words):
            raise ReadError(f"a vertex's list of {length} values goes past the end of its line")
    return [*positions, *range(at, len(words))]


def words_of(line: bytes) -> list[bytes]:
    return line.partition(b"#")[0].split()


def _is_point(line: bytes) -> bool:
    return line.lstrip()[:1] not in (b"", b"#")


def _blocks(body: memoryview) -> Iterator[memoryview]:
    while body:
        line_end = _LINE_END.search(body, _BLOCK_BYTES)
        end = line_end.end() if line_end else len(body)
        yield body[:end]
        body = body[end:]


def _through_point(lines: list[bytes], count: int) -> list[bytes]:
    rows = [number for number, line in enumerate(lines) if _is_point(line)]
    return lines[: rows[count]] if count < len(rows) else lines


def _table(lines: list[bytes], wide: np.dtype, lists: tuple[int, ...], before: int) -> np.ndarray:
    if not any(map(_is_point, lines)):
        return np.zeros(0, wide)
    if lists:
        rows = filter(None, map(words_of, lines))
        lines = [b" ".join(row[i] for i in value_positions(row, lists)) for row in rows]
    try:
        return np.loadtxt(lines, wide, ndmin=1, encoding="latin-1")
    except ValueError as error:
        cause = str(error).partition("; use `usecols`")[0]
        cause = re.sub(r"(?<=at row )\d+", lambda row: str(before + int(row[0])), cause)
        raise ReadError(f"its points are not plain numbers between spaces: {cause}") from None


def _cloud(tables: list[np.ndarray], fields: list[PointField], height: int, width: int) -> Cloud:
    columns = []
    for position, field in enumerate(fields):
        fits = all(_fits(table[f"f{position}"], field) for table in tables)
        columns.append((field.name, field.datatype if fits else _FLOAT64, field.count))
    fields = packed_fields(columns)
    narrow = np.dtype([("", field.dtype(), (field.count,)) for field in fields])
    data = b"".join(table.astype(narrow).tobytes() for table in tables)
    return make_cloud(fields, data, height, width)


def _fits(written: np.ndarray, field: PointField) -> bool:
    """A float32 fits if printing it with as many digits gives the number that was written."""
    if field.dtype().itemsize == 8:
        return True
    with np.errstate(all="ignore"):
        narrow = written.astype(field.dtype())
        if field.datatype != _FLOAT32:
            return bool((narrow == written).all())
        error = np.abs(written - narrow)
        written, error = written[error > 0], error[error > 0]
        digits = written / 10 ** np.ceil(np.log10(1.999 * error))  # in units of the last digit
        is_printed = np.abs(digits - np.rint(digits)) <= 1e-15 * np.abs(digits)
        return bool((is_printed & np.isfinite(error)).all())

"""How a text wrote its points, so that it comes back as it was.

The spelling is the text with a printf format in place of each value. Spaces, comments and lists
stay in it, and so does any number that no format gives. It is stored in blocks of whole lines.
"""

import re
import struct
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from serlic_ros.cloud import MAX_BYTES, Cloud
from serlic_ros.errors import ReadError
from serlic_ros.io.scans.blobs import deflate, inflate
from serlic_ros.io.scans.parts import PointText, ScanParts
from serlic_ros.io.scans.text import value_positions, words_of

MAX_SPELLING_BYTES = 4 * MAX_BYTES
_BLOCK = struct.Struct("<II")  # its points, and its compressed bytes
_SKIP = b"%.0a"  # takes a value, and prints nothing
_COMMON = [*(b"%%.%dg" % digits for digits in (6, 7, 8, 9, 10, 12, 15, 16, 17)), b"%a"]
_FOREIGN_FORMAT = re.compile(rb"%(?![ad]|\.\d\d?[aeEfg])")
_DECIMALS = re.compile(rb"\.(\d{0,99})")
_SAMPLE, _MAX_DECIMALS = 48, 30
_IS_SPACE = np.array([bytes([code]).isspace() for code in range(256)])


def spell(text: PointText, decoded: Cloud, precision: float) -> bytes:
    """The spelling under which `decoded` gives the text, but for x, y and z within `precision`."""
    columns, start, total, packed = list(_columns(decoded)), 0, 0, []
    for block, count in text.blocks:
        rows = [
            (values[start : start + count], precision * (name in ("x", "y", "z")))
            for name, values in columns
        ]
        template = _template(bytes(block), rows, text.lists)
        _check_size(total := total + len(template))
        template = deflate(template)
        packed += [_BLOCK.pack(count, len(template)), template]
        start += count
    return b"".join(packed)


def format_points(scan: ScanParts) -> list[bytes]:
    columns = [values for _, values in _columns(scan.cloud)]
    if not scan.between:
        return [_shortest(columns, scan.head)]
    blocks, at, start, total = [], 0, 0, 0
    try:
        while at < len(scan.between):
            count, size = _BLOCK.unpack_from(scan.between, at)
            at += _BLOCK.size + size
            template = inflate(scan.between[at - size : at])
            _check_size(total := total + len(template))
            if _FOREIGN_FORMAT.search(template.replace(b"%%", b"")):
                raise ValueError("it has an unknown format")
            rows = [column[start : start + count].tolist() for column in columns]
            blocks.append(template % tuple(_interleaved(rows)))
            start += count
        if start != scan.cloud.height * scan.cloud.width:
            raise ValueError(f"it has {start} points")
    except (OverflowError, TypeError, ValueError, struct.error) as error:
        raise ReadError(f"the spelling of its text does not fit its points: {error}") from None
    return blocks


def _shortest(columns: list[np.ndarray], head: bytes) -> bytes:
    """Files of version 1 have no spelling, and get the header's line ends."""
    texts = [[word.removesuffix(".0") for word in c.astype(str).tolist()] for c in columns]
    newline = next((end for end in ("\r\n", "\r") if head.endswith(end.encode())), "\n")
    return "".join(" ".join(row) + newline for row in zip(*texts, strict=True)).encode()


def _check_size(size: int) -> None:
    if size > MAX_SPELLING_BYTES:
        raise ReadError(f"its text's spelling is past the limit of {MAX_SPELLING_BYTES} bytes")


def _columns(cloud: Cloud) -> Iterator[tuple[str, np.ndarray]]:
    points = cloud.points
    for name in cloud.dtype.names or ():
        values = points[name]
        yield from ((name, column) for column in (values.T if values.ndim > 1 else [values]))


def _interleaved(columns: list[list]) -> list:
    rows = [None] * sum(map(len, columns))
    for position, column in enumerate(columns):
        rows[position :: len(columns)] = column
    return rows


def _template(
    block: bytes, columns: list[tuple[np.ndarray, float]], lists: tuple[int, ...]
) -> bytes:
    """`columns` holds each one's values, and how coarse a grid they may be on."""
    count, words = sum(len(values) for values, _ in columns), block.split()
    positions = _positions(block, lists) if lists or b"#" in block else None
    numbers = words if positions is None else [words[i].partition(b"#")[0] for i in positions]
    if len(numbers) != count or not count:  # NumPy also splits at spaces that are not ASCII
        return block.replace(b"%", b"%%") + _SKIP * count
    step = len(columns)
    pieces = _interleaved([_formats(numbers[i::step], *columns[i]) for i in range(step)])
    if positions is not None:
        formats, pieces = pieces, block.replace(b"%", b"%%").split()
        for position, number, spec in zip(positions, numbers, formats, strict=True):
            pieces[position] = spec + pieces[position][len(number) :]
    codes = np.frombuffer(block, np.uint8)
    is_space = _IS_SPACE.take(codes)
    is_kept = is_space | np.concatenate([[True], is_space[:-1]])
    return (codes * is_space)[is_kept].tobytes().replace(b"\0", b"%b") % tuple(pieces)


def _positions(block: bytes, lists: tuple[int, ...]) -> list[int]:
    """Which of the block's words are values of fields."""
    positions, start = list[int](), 0
    for line in block.splitlines():
        if words := words_of(line):
            positions += [start + position for position in value_positions(words, lists)]
        start += len(line.split())
    return positions


def _formats(words: list[bytes], values: np.ndarray, precision: float) -> list[bytes]:
    """For each of a column's words, a format that prints it from its value."""
    usual, is_good = _usual_format(words, values)
    wrong = np.arange(len(words))
    if not precision and len(set(words[:_SAMPLE])) < min(_SAMPLE, len(words)):
        # Rings and intensities repeat, and an exact value follows from its word.
        distinct = dict(zip(words, values.tolist(), strict=True))
        if (usual + b" ") * len(distinct) % tuple(distinct.values()) == b" ".join([*distinct, b""]):
            return [usual] * len(words)
    if is_good or not precision:
        printed = ((usual + b" ") * len(words) % tuple(values.tolist())).split()
        if printed == words:
            return [usual] * len(words)
        wrong = np.flatnonzero(np.array(printed, object) != np.array(words, object))
    formats = np.empty(len(words), object)
    formats.fill(usual)
    if precision:
        exponent = int(Decimal(repr(precision)).normalize().as_tuple().exponent)
        decimals = min(max(0, -exponent), _MAX_DECIMALS) if values.dtype.kind == "f" else 0
        written = np.fromiter(map(float, words), float, len(words))[wrong]
        with np.errstate(all="ignore"):
            error = np.abs(values[wrong].astype(float).round(decimals) - written)
            is_near = error <= precision / 2 + min(precision, 1e-3) * 1e-6
        if len(wrong) == len(words) and is_near.all():
            return [b"%%.%df" % decimals] * len(words)
        formats[wrong[is_near]], wrong = b"%%.%df" % decimals, wrong[~is_near]
    for row, value in zip(wrong.tolist(), values[wrong].tolist(), strict=True):
        own = _own_format(words[row], value)
        formats[row] = own if own % value == words[row] else words[row] + _SKIP
    return formats.tolist()


def _usual_format(words: list[bytes], values: np.ndarray) -> tuple[bytes, bool]:
    """The one that prints most of a sample, and whether that is all of it."""
    step = len(words) // _SAMPLE + 1
    sample = list(zip(words[::step], values[::step].tolist(), strict=True))
    misses = {}
    for spec in (_own_format(*sample[0]), *_COMMON, *(_own_format(*pair) for pair in sample)):
        if spec not in misses:
            misses[spec] = sum(spec % value != word for word, value in sample)
            if not misses[spec]:
                return spec, True
    return min(misses, key=misses.__getitem__), False


def _own_format(word: bytes, value: float) -> bytes:
    point = _DECIMALS.search(word)
    notation = b"e" if b"e" in word else b"E" if b"E" in word else b"f"
    if isinstance(value, int) and not point and notation == b"f":
        return b"%d"
    return b"%%.%d%b" % (len(point[1]) if point else 0, notation)

"""Compare a scan file with the one that `decompress` would write, without the reader of scans."""

import re
import struct
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from pathlib import Path

import lzf
import numpy as np

from serlic_ros import codec
from serlic_ros.codec.frame.container import unseal
from serlic_ros.compare import moved_too_far
from serlic_ros.convert.checks.scan_fields import narrowed
from serlic_ros.convert.checks.scan_heads import PointTable, bin_table, read_head
from serlic_ros.convert.checks.verdict import Comparison, Terms, fields_faults
from serlic_ros.errors import ReadError
from serlic_ros.io.models import decode_with
from serlic_ros.io.scans import FORMATS
from serlic_ros.io.scans.packed import read_packed
from serlic_ros.io.scans.parts import ScanParts

_BLOCK = 1 << 20
_COMMENT, _LINE_END = re.compile(rb"#[^\r\n]*"), re.compile(rb"[\r\n]|\Z")


def compare_scan(original: Path, compressed: Path, terms: Terms) -> Comparison | None:
    """None for a sound file with no cloud in it."""
    packed = read_packed(compressed)
    if not packed.frame:
        if packed.tail != original.read_bytes():
            raise ReadError(f"not a copy of {original}")
        return None
    cloud, info = (
        decode_with(packed.model, packed.frame, terms.device),
        codec.describe(packed.frame),
    )
    names, faults = [field.name for field in cloud.fields], fields_faults(info, cloud, terms)
    comparison = Comparison(info.precision, dict.fromkeys(names, 0.0), faults, info.left_out or ())
    if packed.suffix not in FORMATS:
        raise ReadError("it is a bare frame, which decompress cannot restore")
    new = FORMATS[packed.suffix].render(ScanParts(cloud, packed.head, packed.tail, packed.between))
    del cloud
    if (old := original.read_bytes()) != new and not faults:
        try:
            if packed.suffix.endswith(".bin"):
                before = bin_table(old, unseal(packed.frame)[0].source_fields or names)
                after = bin_table(new, names)
            else:
                before, after = read_head(old), read_head(new)
            if before.encoding == after.encoding == "binary_compressed" and before.rows:
                old, new = _unpacked(old, before.start), _unpacked(new, after.start)
            if terms.fields:
                old, before = narrowed(old, before, new, after, terms.fields), after
            if old[: before.start] != new[: before.start]:
                raise ValueError("its header changed")
            (_compare_text if before.encoding == "ascii" else _compare_binary)(
                old, new, before, comparison
            )
        except (InvalidOperation, LookupError, TypeError, ValueError, struct.error) as error:
            comparison.faults.append(f"it differs from {original}: {error}")
    return comparison


def _compare_binary(old: bytes, new: bytes, table: PointTable, comparison: Comparison) -> None:
    """Each byte that differs must belong to an x, y or z that moved no further than it may."""
    start, step = table.start, sum(dtype.itemsize * count for _, dtype, count in table.columns)
    by_column = table.encoding == "binary_compressed"
    if len(old) != len(new):
        raise ValueError(f"it had {len(old)} bytes, and has {len(new)}")
    changed = _changed_bytes(np.frombuffer(old, np.uint8), np.frombuffer(new, np.uint8))
    for name, dtype, count in table.columns:
        width = dtype.itemsize * count
        if (axis := table.axis(name)) and comparison.precision:
            place = start, (width if by_column else step, dtype.itemsize)
            a, b = (np.ndarray((table.rows, count), dtype, data, *place) for data in (old, new))
            for first in range(0, table.rows, _BLOCK):
                before, after = (x[first : first + _BLOCK].flatten() for x in (a, b))
                changed -= _changed_bytes(before.view(np.uint8), after.view(np.uint8))
                _note_move(axis, *moved_too_far(before, after, comparison.precision), comparison)
        start += width * (table.rows if by_column else 1)
    if changed:
        raise ValueError(f"{changed} bytes changed that may not")


def _unpacked(data: bytes, start: int) -> bytes:
    packed, size = struct.unpack_from("<II", data, start)
    end = start + 8 + packed
    points = lzf.decompress(data[start + 8 : end], min(size, 88 * packed))
    return b"".join([data[:start], points, data[end:]])


def _changed_bytes(a: np.ndarray, b: np.ndarray) -> int:
    blocks = (slice(first, first + _BLOCK) for first in range(0, len(a), _BLOCK))
    return sum(int(np.count_nonzero(a[block] != b[block])) for block in blocks)


def _compare_text(old: bytes, new: bytes, table: PointTable, comparison: Comparison) -> None:
    """Word by word. A number may be spelled anew, if it keeps the value that was written."""
    if _COMMENT.findall(old, table.start) != _COMMENT.findall(new, table.start):
        raise ValueError("its comments changed")
    names = [name for name, _, count in table.columns for _ in range(count)]
    left, streams = table.rows * len(names), [_words(data, table.start) for data in (old, new)]
    a, b = list[bytes](), list[bytes]()
    while left:
        for words, stream in zip((a, b), streams, strict=True):
            while len(words) < len(names):
                if (more := next(stream, None)) is None:
                    raise ValueError("it has too few points")
                words.extend(more)
        count = min(left, len(a), len(b)) // len(names) * len(names)
        for position, name in enumerate(names):
            column = slice(position, count, len(names))
            _compare_words(a[column], b[column], name, table.axis(name), comparison)
        a, b, left = a[count:], b[count:], left - count
    rests = (
        b" ".join(map(b" ".join, filter(None, (words, *stream))))
        for words, stream in zip((a, b), streams, strict=True)
    )
    if next(rests) != next(rests):
        raise ValueError("what follows its points changed")


def _words(data: bytes, start: int) -> Iterator[list[bytes]]:
    while start < len(data):
        line_end = _LINE_END.search(data, start + _BLOCK)
        block = data[start : line_end.end() if line_end else None]
        yield (_COMMENT.sub(b"", block) if b"#" in block else block).split()
        start += len(block)


def _compare_words(
    old: list[bytes], new: list[bytes], name: str, axis: str | None, comparison: Comparison
) -> None:
    if old == new:
        return
    if axis and comparison.precision:
        before, after = (np.fromiter(map(float, words), float, len(old)) for words in (old, new))
        # Version 1 printed a float32, and its last digit gave way as well.
        slack = np.minimum(np.nan_to_num(np.abs(before)) * 2.0**-23, comparison.precision / 2)
        _note_move(axis, *moved_too_far(before, after, comparison.precision, slack), comparison)
        return
    for a, b in zip(old, new, strict=True):
        x, y = (Decimal(word.decode()) for word in (a, b))
        if x != y and not (x.is_nan() and y.is_nan()):
            raise ValueError(f"{name} was {a.decode():.40}, and is {b.decode():.40}")


def _note_move(axis: str, largest: float, too_far: int, comparison: Comparison) -> None:
    comparison.errors[axis] = max(comparison.errors.get(axis, 0.0), largest)
    if too_far:
        raise ValueError(
            f"{axis} moved by up to {largest:.6g}, at precision {comparison.precision:g}"
        )

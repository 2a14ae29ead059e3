"""PCL's PCD files: ascii, binary and binary_compressed."""

import struct
from dataclasses import replace

import lzf
import numpy as np

from serlic_ros.cloud import DATATYPES, MAX_BYTES, PointField
from serlic_ros.errors import ReadError
from serlic_ros.io.scans.parts import (
    ScanParts,
    check_no_more_points,
    head_lines,
    make_cloud,
    packed_fields,
    split_head,
    take_points,
    whole_number,
)
from serlic_ros.io.scans.spelling import format_points
from serlic_ros.io.scans.text import parse_points

_DATATYPES = {code: number for number, code in DATATYPES.items() if code[0] in "iuf"}
_DATATYPES["b1"] = _DATATYPES["u1"]  # PCL's bool
_ENCODINGS = ("ascii", "binary", "binary_compressed")
_SIZES = struct.Struct("<II")  # of the LZF data, packed and unpacked
_MAX_LZF_RATIO = 88  # its longest copy takes 3 bytes, and gives 264
_PADDING = "_"


def parse(data: bytes) -> ScanParts:
    head, body = split_head(data, "DATA")
    entries = _entries(head)
    fields, (height, width), encoding = _fields(entries), _shape(entries), _encoding(entries)
    count, step = height * width, fields[-1].end
    if encoding == "ascii":
        cloud, text, _ = parse_points(body, fields, height, width)
        return ScanParts(cloud, head, text=text)
    is_packed = encoding == "binary_compressed" and count
    points, tail = _unpack(body, fields, count) if is_packed else take_points(body, count, step)
    check_no_more_points(tail, count, step)
    cloud = make_cloud(fields, points, height, width)
    return ScanParts(replace(cloud, fields=[f for f in fields if f.name != _PADDING]), head, tail)


def render(scan: ScanParts) -> bytes:
    entries, body = _entries(scan.head), scan.cloud.data
    if _encoding(entries) == "ascii":
        return b"".join([scan.head, *format_points(scan), scan.tail])
    if _encoding(entries) == "binary_compressed" and body:
        rows = scan.cloud.point_bytes()
        if rows.shape[1] != _fields(entries)[-1].end:
            raise ReadError("its header does not fit its points")
        plain = b"".join(_column(rows, f).tobytes() for f in filter(_has_bytes, _fields(entries)))
        packed = lzf.compress(plain, len(plain) + len(plain) // 16 + 64)  # noise grows a little
        body = _SIZES.pack(len(packed), len(plain)) + packed
    return b"".join([scan.head, body, scan.tail])


def header_fields(head: bytes) -> list[PointField]:
    """With the padding."""
    return _fields(_entries(head))


def _entries(head: bytes) -> dict[str, list[str]]:
    lines = head_lines(b"\n".join(line.partition(b"#")[0] for line in head.splitlines()))
    return {key: words for key, *words in lines}


def _encoding(entries: dict[str, list[str]]) -> str:
    encoding = " ".join(entries.get("data", ())).lower()
    if encoding not in _ENCODINGS:
        raise ReadError(f"DATA is {encoding!r}; expected one of {', '.join(_ENCODINGS)}")
    return encoding


def _fields(entries: dict[str, list[str]]) -> list[PointField]:
    names = entries.get("fields")
    if not names:
        raise ReadError("its header has no FIELDS line")
    entries = {"count": ["1"] * len(names)} | entries
    for key in ("type", "size", "count"):
        if (found := len(entries.get(key, ()))) != len(names):
            raise ReadError(f"{key.upper()} has {found} values, but FIELDS has {len(names)}")
    columns = []
    for position, name in enumerate(names):
        kind, size, count = (entries[key][position] for key in ("type", "size", "count"))
        if kind.lower() + size not in _DATATYPES:
            raise ReadError(f"field {name} has the unknown TYPE {kind} of SIZE {size}")
        columns.append((name, _DATATYPES[kind.lower() + size], whole_number(count, "COUNT")))
    return packed_fields(columns)


def _shape(entries: dict[str, list[str]]) -> tuple[int, int]:
    if "points" not in entries and "width" not in entries:
        raise ReadError("its header has neither POINTS nor WIDTH")
    height, width, points = (
        whole_number(" ".join(entries.get(key, [default])), key.upper())
        for key, default in (("height", "1"), ("width", "0"), ("points", "0"))
    )
    if not height * width:  # some writers fill in POINTS alone
        return 1, points
    if "points" in entries and points != height * width:
        raise ReadError(f"POINTS is {points}, but WIDTH times HEIGHT is {height * width}")
    return height, width


def _unpack(body: memoryview, fields: list[PointField], count: int) -> tuple[bytes, bytes]:
    """LZF data holds one field after another; returns it point after point, and the rest."""
    packed, size = _SIZES.unpack(bytes(body[: _SIZES.size]).ljust(_SIZES.size, b"\0"))
    end = _SIZES.size + packed
    if end > len(body):
        raise ReadError(f"it is cut short: its compressed points need {end} bytes of {len(body)}")
    if size != count * fields[-1].end:
        raise ReadError(f"its compressed data holds {size} bytes for {count} points")
    if size > (limit := min(MAX_BYTES, _MAX_LZF_RATIO * packed)):
        raise ReadError(f"its {packed} compressed bytes claim to be {size}; the limit is {limit}")
    try:
        unpacked = lzf.decompress(bytes(body[_SIZES.size : end]), size)
        plain = np.frombuffer(unpacked or b"", np.uint8, size)
    except ValueError:
        raise ReadError("its compressed data is damaged") from None
    rows = np.empty((count, fields[-1].end), np.uint8)
    for field in filter(_has_bytes, fields):
        column = _column(rows, field)
        column[:] = plain[count * field.offset : count * field.end].view(column.dtype)
    return rows.tobytes(), bytes(body[end:])


def _column(rows: np.ndarray, field: PointField) -> np.ndarray:
    """One item a point, which NumPy copies several times as fast as its bytes."""
    return rows[:, field.offset : field.end].view(f"V{field.end - field.offset}")[:, 0]


def _has_bytes(field: PointField) -> bool:
    return field.end > field.offset

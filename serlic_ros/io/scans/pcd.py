"""PCL's PCD files: ascii, binary and binary_compressed."""

import struct
from dataclasses import replace

import lzf
import numpy as np

from serlic_ros.cloud import DATATYPES, MAX_BYTES, PointField
from serlic_ros.errors import ReadError
from serlic_ros.io.scans.scan import (
    Scan,
    check_no_more_points,
    head_lines,
    make_cloud,
    packed_fields,
    split_head,
    take_points,
    whole_number,
)
from serlic_ros.io.scans.text import format_points, is_point, parse_points

_DATATYPES = {code: number for number, code in DATATYPES.items() if code[0] in "iuf"}
_ENCODINGS = ("ascii", "binary", "binary_compressed")
_SIZES = struct.Struct("<II")  # of the LZF data, packed and unpacked
_MAX_LZF_RATIO = 88  # its longest copy takes 3 bytes, and gives 264
_PADDING = "_"


def parse(data: bytes) -> Scan:
    head, body = split_head(data, "DATA")
    entries = _entries(head)
    fields, (height, width), encoding = _fields(entries), _shape(entries), _encoding(entries)
    count, step = height * width, fields[-1].end
    if encoding == "ascii":
        lines = list(filter(is_point, body.splitlines()))
        return Scan(parse_points(lines, fields, height, width), head)
    points, tail = take_points(body, count, step) if encoding == "binary" else (b"", body)
    if encoding == "binary_compressed" and count:
        points, tail = _unpack(body, fields, count)
    check_no_more_points(tail, count, step)
    cloud = make_cloud(fields, points, height, width)
    return Scan(replace(cloud, fields=[f for f in fields if f.name != _PADDING]), head, tail)


def render(scan: Scan) -> bytes:
    entries, body = _entries(scan.head), scan.cloud.data
    if _encoding(entries) == "ascii":
        body = format_points(scan.cloud, scan.head)
    elif _encoding(entries) == "binary_compressed" and body:
        rows = scan.cloud.point_bytes()
        plain = b"".join(rows[:, f.offset : f.end].tobytes() for f in _fields(entries))
        packed = lzf.compress(plain, len(plain) + len(plain) // 16 + 64)  # noise grows a little
        body = _SIZES.pack(len(packed), len(plain)) + packed
    return scan.head + body + scan.tail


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


def _unpack(body: bytes, fields: list[PointField], count: int) -> tuple[bytes, bytes]:
    """LZF data holds one field after another; returns it point after point, and the rest."""
    packed, size = _SIZES.unpack(body[: _SIZES.size].ljust(_SIZES.size, b"\0"))
    end = _SIZES.size + packed
    if end > len(body):
        raise ReadError(f"it is cut short: its compressed points need {end} bytes of {len(body)}")
    if size != count * fields[-1].end:
        raise ReadError(f"its compressed data holds {size} bytes for {count} points")
    if size > (limit := min(MAX_BYTES, _MAX_LZF_RATIO * packed)):
        raise ReadError(f"its {packed} compressed bytes claim to be {size}; the limit is {limit}")
    try:
        plain = np.frombuffer(lzf.decompress(body[_SIZES.size : end], size) or b"", np.uint8, size)
    except ValueError:
        raise ReadError("its compressed data is damaged") from None
    columns = [plain[count * f.offset : count * f.end].reshape(count, -1) for f in fields]
    return np.hstack(columns).tobytes(), body[end:]

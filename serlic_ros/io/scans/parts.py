"""A scan file, taken apart."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from serlic_ros.cloud import MAX_FIELDS, MAX_POINT_STEP, Cloud, Header, PointField, as_cloud
from serlic_ros.errors import ReadError

_MAX_DIGITS = 20


@dataclass(frozen=True)
class PointText:
    """The points of an ASCII file, as they were written."""

    blocks: list[tuple[memoryview, int]]  # whole lines, and the number of points in them
    lists: tuple[int, ...] = ()  # for each list of a PLY vertex, the number of values before it


@dataclass(frozen=True)
class ScanParts:
    """The bytes around the points are kept as they are: comments, a viewpoint, a mesh's faces."""

    cloud: Cloud
    head: bytes = b""
    tail: bytes = b""
    between: bytes = b""  # the values: a text's spelling, or a binary PLY's lists. Compressed
    text: PointText | None = None
    # Whether x, y and z may move: as the codec sees fit, at the user's word, or not at all.
    rounding: Literal["default", "on request", "never"] = "default"


def split_head(data: bytes, last_word: str) -> tuple[bytes, memoryview]:
    """The header, through the line that starts with `last_word`, and the rest."""
    pattern = rb"[\r\n][ \t]*%b\b[^\r\n]*(\r\n|\n|\r|\Z)" % last_word.encode()
    found = re.search(pattern, data, re.IGNORECASE)
    if not found:
        raise ReadError(f"it has no {last_word} line; the header must be ASCII or UTF-8 text")
    return data[: found.end()], memoryview(data)[found.end() :]


def head_lines(head: bytes) -> list[list[str]]:
    """The words of each line that has any, the first in lower case."""
    lines = (line.decode("utf-8-sig", "replace").split() for line in head.splitlines())
    return [[words[0].lower(), *words[1:]] for words in lines if words]


def whole_number(word: str, what: str) -> int:
    if not word.isdecimal() or len(word) > _MAX_DIGITS:
        raise ReadError(
            f"{what} is {word!r:.80}; expected a whole number of up to {_MAX_DIGITS} digits"
        )
    return int(word)


def packed_fields(columns: list[tuple[str, int, int]]) -> list[PointField]:
    """Fields without gaps, from each one's name, datatype and count."""
    if len(columns) > MAX_FIELDS:
        raise ReadError(f"it has {len(columns)} fields; the limit is {MAX_FIELDS}")
    fields: list[PointField] = []
    for name, datatype, count in columns:
        is_axis = name in ("X", "Y", "Z") and all(name.lower() != other[0] for other in columns)
        offset = fields[-1].end if fields else 0
        fields.append(PointField(name.lower() if is_axis else name, offset, datatype, count))
    if not 0 < (step := fields[-1].end) <= MAX_POINT_STEP:
        raise ReadError(f"a point has {step} bytes; expected 1 to {MAX_POINT_STEP}")
    return fields


def take_points(body: memoryview, count: int, step: int) -> tuple[bytes, bytes]:
    """The bytes of `count` points, and the rest."""
    if len(body) < count * step:
        raise ReadError(
            f"it is cut short: {count} points of {step} bytes need {count * step}, "
            f"and it has {len(body)}"
        )
    return bytes(body[: count * step]), bytes(body[count * step :])


def check_no_more_points(tail: bytes, count: int, step: int) -> None:
    """Writers pad with zeros or end with a line break; anything longer would be unread points."""
    if len(tail.strip(b"\0\r\n")) >= step:
        raise ReadError(f"{len(tail)} bytes follow the {count} points that the header counts")


def make_cloud(
    fields: list[PointField],
    data: bytes,
    height: int,
    width: int,
    is_bigendian: bool = False,
    header: Header | None = None,
) -> Cloud:
    step = fields[-1].end
    cloud = as_cloud(
        Cloud(
            header or Header(), height, width, fields, is_bigendian, step, width * step, data, False
        )
    )
    axes = [cloud.points[name] for name in ("x", "y", "z") if name in (cloud.dtype.names or ())]
    return replace(cloud, is_dense=all(np.isfinite(axis).all() for axis in axes))

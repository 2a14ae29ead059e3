"""PLY files, ASCII or binary. The vertices are the cloud, and other elements stay as they are."""

from dataclasses import dataclass, field, replace
from typing import Literal

from serlic_ros.cloud import PointField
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
from serlic_ros.io.scans.ply_lists import VertexList, put_lists, take_lists
from serlic_ros.io.scans.spelling import format_points
from serlic_ros.io.scans.text import end_of_lines, parse_points

_DATATYPES = {
    "char": 1, "uchar": 2, "short": 3, "ushort": 4, "int": 5, "uint": 6, "float": 7, "double": 8,
    "int8": 1, "uint8": 2, "int16": 3, "uint16": 4, "int32": 5, "uint32": 6,
    "float32": 7, "float64": 8, "int64": 9, "uint64": 10, "bool": 2,
}  # fmt: skip
_FORMATS = ("ascii", "binary_little_endian", "binary_big_endian")


@dataclass
class _Element:
    name: str
    count: int
    properties: list[list[str]] = field(default_factory=list)


def parse(data: bytes) -> ScanParts:
    head, body = split_head(data, "end_header")
    encoding, (earlier, vertex, later) = _format(head), _split_elements(head)
    for element in earlier:
        size = _size_of(element, body, encoding)
        head, body = head + body[:size], body[size:]
    count, (fields, lists) = vertex.count, _properties(vertex, encoding)
    step = fields[-1].end
    if encoding == "ascii":
        positions = tuple(entry.position for entry in lists)
        cloud, text, tail = parse_points(body, fields, 1, count, positions, has_tail=bool(later))
        scan = ScanParts(cloud, head, tail, text=text)
    else:
        if lists:
            points, between, tail = take_lists(body, count, step, lists)
        else:
            between, (points, tail) = b"", take_points(body, count, step)
        if not later:
            check_no_more_points(tail, count, step)
        cloud = make_cloud(fields, points, 1, count, encoding == "binary_big_endian")
        scan = ScanParts(cloud, head, tail, between)
    if lists or earlier:
        return replace(scan, rounding="never")
    # Moving a vertex by any amount can flatten or flip a face.
    return replace(scan, rounding="on request") if any(map(_joins_vertices, later)) else scan


def render(scan: ScanParts) -> bytes:
    header = split_head(scan.head, "end_header")[0]
    encoding, body = _format(header), [scan.cloud.data]
    if encoding == "ascii":
        body = format_points(scan)
    elif scan.between:
        _, lists = _properties(_split_elements(header)[1], encoding)
        body = [put_lists(scan.cloud, scan.between, lists)]
    return b"".join([scan.head, *body, scan.tail])


def header_fields(head: bytes) -> list[PointField]:
    return _properties(_split_elements(head)[1], _format(head))[0]


def _joins_vertices(element: _Element) -> bool:
    return element.name in ("face", "edge") or any(map(_is_list, element.properties))


def _is_list(words: list[str]) -> bool:
    return "".join(words[:1]).lower() == "list"


def _size_of(element: _Element, body: memoryview, encoding: str) -> int:
    """The bytes that it takes at the start of `body`."""
    if encoding == "ascii":
        return end_of_lines(body, element.count)
    _, lists, step = _columns(element, encoding)
    if lists:
        return len(body) - len(take_lists(body, element.count, step, lists)[2])
    return len(take_points(body, element.count, step)[0])


def _split_elements(head: bytes) -> tuple[list[_Element], _Element, list[_Element]]:
    """The vertices, between the elements that are not empty."""
    elements = _elements(head)
    position = next((i for i, element in enumerate(elements) if element.name == "vertex"), None)
    if position is None:
        raise ReadError("it holds no cloud: there is no vertex element")
    earlier, later = elements[:position], elements[position + 1 :]
    return [e for e in earlier if e.count], elements[position], [e for e in later if e.count]


def _format(head: bytes) -> str:
    lines = head_lines(head)
    if ["ply"] not in lines:
        raise ReadError("its header has no line `ply`")
    encoding = next((" ".join(words[1:2]).lower() for words in lines if words[0] == "format"), "")
    if encoding not in _FORMATS:
        raise ReadError(f"its format is {encoding!r}; expected one of {', '.join(_FORMATS)}")
    return encoding


def _elements(head: bytes) -> list[_Element]:
    elements = []
    for key, *words in head_lines(head):
        if key == "element":
            name, count = "".join(words[:1]).lower(), " ".join(words[1:])
            elements.append(_Element(name, whole_number(count, f"the size of element {name}")))
        elif key == "property" and elements:
            elements[-1].properties.append(words)
    return elements


def _properties(vertex: _Element, encoding: str) -> tuple[list[PointField], list[VertexList]]:
    columns, lists, _ = _columns(vertex, encoding)
    if not columns:
        raise ReadError("its vertices have no properties that are single numbers")
    return packed_fields(columns), lists


def _columns(
    element: _Element, encoding: str
) -> tuple[list[tuple[str, int, int]], list[VertexList], int]:
    """Its single numbers, its lists, and the bytes of the former."""
    order: Literal["big", "little"] = "big" if encoding == "binary_big_endian" else "little"
    columns, lists, offset = list[tuple[str, int, int]](), [], 0
    for words in element.properties:
        types = [word.lower() for word in (words[1:3] if _is_list(words) else words[:1])]
        if len(words) <= _is_list(words) + len(types) or not set(types) <= _DATATYPES.keys():
            raise ReadError(f"the property {' '.join(words)!r} lacks a name or a known type")
        sizes = [PointField("", 0, _DATATYPES[name]).end for name in types]
        if _is_list(words):
            lists.append(VertexList(len(columns), offset, sizes[0], sizes[1], order))
        else:
            columns.append((" ".join(words[1:]), _DATATYPES[types[0]], 1))
            offset += sizes[0]
    return columns, lists, offset

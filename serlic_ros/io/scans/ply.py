"""PLY files, ASCII or binary. The vertices are the cloud, and later elements stay as they are."""

from dataclasses import dataclass, field

from serlic_ros.cloud import PointField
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

_DATATYPES = {
    "char": 1, "uchar": 2, "short": 3, "ushort": 4, "int": 5, "uint": 6, "float": 7, "double": 8,
    "int8": 1, "uint8": 2, "int16": 3, "uint16": 4, "int32": 5, "uint32": 6,
    "float32": 7, "float64": 8, "int64": 9, "uint64": 10,
}  # fmt: skip
_FORMATS = ("ascii", "binary_little_endian", "binary_big_endian")


@dataclass
class _Element:
    name: str
    count: int
    properties: list[list[str]] = field(default_factory=list)


def parse(data: bytes) -> Scan:
    head, body = split_head(data, "end_header")
    encoding, elements = _format(head), _elements(head)
    position = next((i for i, element in enumerate(elements) if element.name == "vertex"), None)
    if position is None:
        raise ReadError("it holds no cloud: there is no vertex element")
    if earlier := [element.name for element in elements[:position] if element.count]:
        raise ReadError(f"the element {earlier[0]} comes before the vertices; save them first")
    count, fields = elements[position].count, _fields(elements[position])
    later = sum(element.count for element in elements[position + 1 :])
    if encoding == "ascii":
        lines = body.splitlines(keepends=True)
        rows = [number for number, line in enumerate(lines) if is_point(line)]
        end = rows[count] if later and count < len(rows) else len(lines)
        cloud = parse_points([lines[row] for row in rows if row < end], fields, 1, count)
        return Scan(cloud, head, b"".join(lines[end:]))
    points, tail = take_points(body, count, fields[-1].end)
    if not later:
        check_no_more_points(tail, count, fields[-1].end)
    return Scan(make_cloud(fields, points, 1, count, encoding == "binary_big_endian"), head, tail)


def render(scan: Scan) -> bytes:
    is_text = _format(scan.head) == "ascii"
    body = format_points(scan.cloud, scan.head) if is_text else scan.cloud.data
    return scan.head + body + scan.tail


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


def _fields(vertex: _Element) -> list[PointField]:
    if not vertex.properties:
        raise ReadError("its vertices have no properties")
    columns = []
    for words in vertex.properties:
        if len(words) < 2 or words[0].lower() not in _DATATYPES:
            raise ReadError(f"the vertex property {' '.join(words)!r} is no single, named number")
        columns.append((" ".join(words[1:]), _DATATYPES[words[0].lower()], 1))
    return packed_fields(columns)

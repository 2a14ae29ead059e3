"""A second, plain reading of the headers of PCD and PLY."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_PLY_TYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "float": "f4", "double": "f8", "bool": "u1",
}  # fmt: skip
_HEAD_END = re.compile(rb"(?i)[\r\n][ \t]*(data|end_header)\b[^\r\n]*(\r\n?|\n|$)")


class PointTable(NamedTuple):
    """Where a file says that its numbers are."""

    start: int
    encoding: str
    rows: int
    columns: list[tuple[str, np.dtype, int]]  # name, type, and numbers a point

    def axis(self, name: str) -> str | None:
        is_alias = name.lower() not in (column[0] for column in self.columns)
        return (
            name.lower()
            if name in ["x", "y", "z"] or (name in ["X", "Y", "Z"] and is_alias)
            else None
        )


def bin_table(data: bytes, names: Sequence[str]) -> PointTable:
    columns = [(name, np.dtype("<f4"), 1) for name in names]
    return PointTable(0, "binary", len(data) // (4 * len(names)), columns)


def read_head(data: bytes) -> PointTable:
    if not (found := _HEAD_END.search(data)):
        raise ValueError("the original has no header")
    head = data[: found.end()].decode("utf-8-sig", "replace")
    if found[1].lower() == b"data":
        lines = filter(None, (line.partition("#")[0].split() for line in head.splitlines()))
        entry = {key.lower(): words for key, *words in lines}
        size = [int(entry.get(key, [1])[0]) for key in ("width", "height")]
        kinds = zip(entry["type"], entry["size"], strict=True)
        types = [np.dtype(f"<{kind.lower().replace('b', 'u')}{width}") for kind, width in kinds]
        counts = map(int, entry.get("count", [1] * len(types)))
        rows = int(entry.get("points", [size[0] * size[1]])[0])
        columns = list(zip(entry["fields"], types, counts, strict=True))
        return PointTable(found.end(), entry["data"][0].lower(), rows, columns)
    encoding = re.findall(r"(?i)(?:^|[\r\n])\s*format\s+(\w+)", head)[0].lower()
    rows, vertex = re.findall(
        r"(?is)[\r\n]\s*element\s+vertex\s+(\d+)(.*?)[\r\n]\s*(?:element|end_header)\b", head
    )[0]
    order, columns = ">" if encoding == "binary_big_endian" else "<", []
    for kind, name in re.findall(r"(?i)[\r\n]\s*property\s+(\S+)\s+([^\r\n]*\S)", vertex):
        dtype = np.dtype(_PLY_TYPES.get(kind.lower(), kind.lower()))
        columns.append((name, np.dtype(order + dtype.str[1:]), 1))
    return PointTable(found.end(), encoding, int(rows), columns)

"""What a scan file must become when only some of its fields are kept."""

import re
from collections.abc import Collection
from io import BytesIO

import numpy as np

from serlic_ros.convert.checks.scan_heads import PointTable

_PCD_COLUMNS = re.compile(rb"(?im)^[ \t]*(fields|size|type|count)\s[^#\n]*")
_PLY_VERTEX = re.compile(rb"(?is)\n\s*element\s+vertex\s.*?\n\s*(?:element|end_header)\b")
_PLY_PROPERTY = re.compile(rb"(?im)^[ \t]*property\s.*")


def narrowed(
    old: bytes, before: PointTable, new: bytes, after: PointTable, names: Collection[str]
) -> bytes:
    """The named columns of `old`, under the header of `new`. Raises if that does not suit them."""
    is_kept = [(before.axis(name) or name) in names for name, _, _ in before.columns]
    columns = [column for column, kept in zip(before.columns, is_kept, strict=True) if kept]
    is_alike = _other_words(old[: before.start]) == _other_words(new[: after.start])
    if not is_alike or after != before._replace(start=after.start, columns=columns):
        raise ValueError("its header changed")
    if before.encoding == "ascii":
        mask = np.repeat(is_kept, [count for _, _, count in before.columns]).tolist()
        return new[: after.start] + _narrow_text(old[before.start :], before.rows, mask)
    widths = [dtype.itemsize * count for _, dtype, count in before.columns]
    body = np.frombuffer(old, np.uint8, before.rows * sum(widths), before.start)
    if before.encoding == "binary_compressed":
        points = body[np.repeat(is_kept, [before.rows * width for width in widths])]
    else:
        points = body.reshape(-1, sum(widths))[:, np.repeat(is_kept, widths)]
    return b"".join([new[: after.start], points.tobytes(), old[before.start + len(body) :]])


def _other_words(head: bytes) -> list[bytes]:
    """All that a header says beside its points' columns."""
    head = _PCD_COLUMNS.sub(b"", head.replace(b"\r", b"\n"))
    return _PLY_VERTEX.sub(lambda vertex: _PLY_PROPERTY.sub(b"", vertex[0]), head).split()


def _narrow_text(body: bytes, rows: int, mask: list[bool]) -> bytes:
    lines, output = BytesIO(body.replace(b"\r", b"\n")), BytesIO()
    while rows and (line := lines.readline()):
        values, mark, comment = line.partition(b"#")
        if words := values.split():
            rows -= 1
            values = b" ".join([word for word, kept in zip(words, mask, strict=True) if kept])
        output.write(b"%b %b%b\n" % (values, mark, comment))
    return output.getvalue() + lines.read()

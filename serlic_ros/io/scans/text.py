"""Points as lines of text, as in ASCII PCD and PLY."""

import numpy as np

from serlic_ros.cloud import Cloud, PointField
from serlic_ros.errors import ReadError
from serlic_ros.io.scans.scan import make_cloud, packed_fields

_FLOAT32, _FLOAT64 = 7, 8
_NEGLIGIBLE = 1e-4  # a tenth of the default precision


def is_point(line: bytes) -> bool:
    return line.lstrip()[:1] not in (b"", b"#")


def parse_points(lines: list[bytes], fields: list[PointField], height: int, width: int) -> Cloud:
    """`lines` hold a point each. A float32 field whose text holds more becomes float64."""
    if len(lines) != height * width:
        raise ReadError(f"the header counts {height * width} points, but {len(lines)} follow")
    # Only 64-bit integers need more than float64 holds; "7.0" then passes for a smaller integer.
    kinds = [f.dtype() if f.dtype().itemsize == 8 else np.dtype("<f8") for f in fields]
    wide = np.dtype([("", kind, (field.count,)) for kind, field in zip(kinds, fields, strict=True)])
    try:
        table = np.loadtxt(lines, wide, ndmin=1, encoding="latin-1") if lines else np.zeros(0, wide)
    except ValueError as error:
        cause = str(error).partition("; use `usecols`")[0]
        raise ReadError(f"its points are not plain numbers between spaces: {cause}") from None
    columns, described = [], []
    for field, name in zip(fields, wide.names or (), strict=True):
        values = _narrowed(table[name], field)
        is_widened = values.dtype != field.dtype()
        described.append((field.name, _FLOAT64 if is_widened else field.datatype, field.count))
        columns.append(np.ascontiguousarray(values).view(np.uint8))
    return make_cloud(packed_fields(described), np.hstack(columns).tobytes(), height, width)


def format_points(cloud: Cloud, head: bytes) -> bytes:
    """The shortest text that reads back as the same values, with the header's line ends."""
    points = cloud.points
    columns = [
        [text.removesuffix(".0") for text in values.astype(str).tolist()]
        for name, field in zip(cloud.dtype.names or (), cloud.fields, strict=True)
        for values in points[name].reshape(len(points), field.count).T
    ]
    newline = next((end for end in ("\r\n", "\r") if head.endswith(end.encode())), "\n")
    return "".join(" ".join(row) + newline for row in zip(*columns, strict=True)).encode()


def _narrowed(values: np.ndarray, field: PointField) -> np.ndarray:
    with np.errstate(all="ignore"):
        narrow = values.astype(field.dtype())
        if field.datatype == _FLOAT32:
            doubtful = np.unique(values[np.abs(values - narrow) > _NEGLIGIBLE])
            return narrow if all(map(_is_printed_float32, doubtful)) else values
    if narrow.dtype.kind != "f" and (wrong := np.argwhere(narrow != values)).size:
        raise ReadError(
            f"point {wrong[0, 0] + 1} has {field.name} {values[tuple(wrong[0])]}, "
            f"which its type, {narrow.dtype.name}, cannot hold"
        )
    return narrow


def _is_printed_float32(value: float) -> bool:
    nearest = float(np.float32(value))
    return any(float(f"{nearest:.{digits}g}") == value for digits in range(6, 18))

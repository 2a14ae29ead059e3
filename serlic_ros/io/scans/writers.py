"""Write any cloud as a new scan file, in the plain forms that other tools load."""

import json
import re
from collections.abc import Callable, Iterator

import numpy as np

from serlic_ros.cloud import REFLECTANCE_FIELDS, Cloud
from serlic_ros.errors import FieldError

NamedValues = list[tuple[str, np.ndarray]]  # [points], or [points, count]

_PLY_TYPES = {
    "i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint",
    "f4": "float", "f8": "double",
}  # fmt: skip
_AXES = ("x", "y", "z")
_MAX_ROUNDING = 0.0005  # of a float64 that becomes float32


def write_pcd(cloud: Cloud, names: tuple[str, ...] | None) -> bytes:
    rows = _rows(_values(cloud, names))
    kinds = [rows.dtype[name] for name in rows.dtype.names or ()]
    lines = {
        "#": [_comment(cloud)],
        "VERSION": ["0.7"],
        "FIELDS": rows.dtype.names or (),
        "SIZE": [kind.base.itemsize for kind in kinds],
        "TYPE": [kind.base.kind.upper() for kind in kinds],
        "COUNT": [kind.itemsize // kind.base.itemsize for kind in kinds],
        "WIDTH": [cloud.width if len(rows) else 0],
        "HEIGHT": [cloud.height if len(rows) else 1],
        "VIEWPOINT": [0, 0, 0, 1, 0, 0, 0],
        "POINTS": [len(rows)],
        "DATA": ["binary"],
    }
    head = "".join(f"{key} {' '.join(map(str, words))}\n" for key, words in lines.items())
    return head.encode() + rows.tobytes()


def write_ply(cloud: Cloud, names: tuple[str, ...] | None) -> bytes:
    rows = _rows([part for column in _singles(_values(cloud, names)) for part in _for_ply(*column)])
    lines = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment {_comment(cloud)}",
        f"element vertex {len(rows)}",
        *(f"property {_PLY_TYPES[rows.dtype[n].str[1:]]} {n}" for n in rows.dtype.names or ()),
        "end_header\n",
    ]
    return "\n".join(lines).encode() + rows.tobytes()


def write_bin(cloud: Cloud, names: tuple[str, ...] | None) -> bytes:
    """Rows of float32 for the returns: the named fields in that order, or else KITTI's four."""
    known = dict(_values(cloud, None))
    if not cloud.height * cloud.width:
        return b""
    if not names:
        found = [name for name in REFLECTANCE_FIELDS if name in known] or ["intensity"]
        known.setdefault(found[0], np.zeros(cloud.height * cloud.width))
        names = (*_AXES, found[0])
    if missing := [name for name in names if name not in known]:
        raise FieldError(
            f"the cloud has no field {missing[0]!r}; it has {list(cloud.dtype.names or ())}"
        )
    is_return = np.ones(cloud.height * cloud.width, bool)
    for _, values in _singles([(axis, known[axis]) for axis in _AXES if axis in known]):
        is_return &= np.isfinite(values)
    columns = _singles([(name, known[name][is_return]) for name in names])
    return _rows([(name, _as_float32(name, values)) for name, values in columns]).tobytes()


WRITERS: dict[str, Callable[[Cloud, tuple[str, ...] | None], bytes]] = {
    "pcd": write_pcd,
    "ply": write_ply,
    "bin": write_bin,
}


def _values(cloud: Cloud, names: tuple[str, ...] | None) -> NamedValues:
    """A cloud with no fields gets x, y and z, since no tool loads a file without any."""
    points = cloud.points
    kept = [n for n in points.dtype.names or () if points.dtype[n].itemsize and n in (names or [n])]
    found = [(n, points[n].view("u1") if points[n].dtype == bool else points[n]) for n in kept]
    return found or [(axis, np.zeros(0, "f4")) for axis in _AXES]


def _singles(columns: NamedValues) -> Iterator[tuple[str, np.ndarray]]:
    for name, values in columns:
        if values.ndim == 1:
            yield name, values
        else:
            yield from ((f"{name}_{n}", column) for n, column in enumerate(values.T))


def _for_ply(name: str, values: np.ndarray) -> NamedValues:
    """PLY has colours by channel, and no 64-bit integers."""
    kind = values.dtype
    if name in ("rgb", "rgba") and kind.itemsize == 4:
        packed = values.view(kind.str[0] + "u4")
        shifts = zip(("red", "green", "blue", "alpha")[: len(name)], (16, 8, 0, 24), strict=False)
        return [(channel, (packed >> shift).astype("u1")) for channel, shift in shifts]
    if kind.kind in "iu" and kind.itemsize == 8:
        high = (values >> kind.type(32)).astype(f"{kind.kind}4")
        return [(f"{name}_high", high), (f"{name}_low", values.astype("u4"))]
    return [(name, values)]


def _as_float32(name: str, values: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        narrow = values.astype("f4")
        error = np.abs(narrow.astype("f8") - values)
    if (error > _MAX_ROUNDING).any():
        raise FieldError(
            f"a .bin file holds float32, which would move {name!r} by up to "
            f"{np.nanmax(error):.3g}; pcd and ply keep it exact"
        )
    return narrow


def _rows(columns: NamedValues) -> np.ndarray:
    """Little-endian and packed, under distinct names that are single, plain words."""
    named: dict[str, np.ndarray] = {}
    for position, (name, values) in enumerate(columns):
        word = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:100]
        while word in named or word == "_":  # which PCD takes for padding
            word += f"_{position}"
        named[word] = values
    dtype = [(word, v.dtype.newbyteorder("<"), v.shape[1:]) for word, v in named.items()]
    rows = np.empty(len(columns[0][1]), dtype)
    for word, values in named.items():
        rows[word] = values
    return rows


def _comment(cloud: Cloud) -> str:
    stamp, frame_id = cloud.header.stamp, json.dumps(cloud.header.frame_id[:100])
    return f"stamp {stamp.sec}.{stamp.nanosec:09d} frame_id {frame_id}"

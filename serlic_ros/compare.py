"""Check a decoded cloud against its original. Shares no code with the codec, on purpose."""

from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from serlic_ros.cloud import Cloud, PointField, as_cloud
from serlic_ros.selection import FieldNames, checked_fields, named_fields

LAYOUT = (
    "header", "height", "width", "fields", "is_bigendian", "point_step", "row_step", "is_dense",
)  # fmt: skip
_AXES = ("x", "y", "z")
_BLOCK = 1 << 15  # values at a time, so that the work stays in the cache


def broken_promises(
    original: Any, restored: Any, precision: float, fields: FieldNames = None
) -> list[str]:
    """One sentence for each way in which `restored` differs from `original` more than it may.

    Finite x, y and z may move by `precision / 2` plus one ulp, unless `precision` is 0 or another
    field overlaps them. The header, the layout and every other byte must be the same.
    With `fields`, that holds for the named fields of `original`, packed without padding.
    """
    return compare(original, restored, precision, fields)[0]


def largest_errors(original: Any, restored: Any, fields: FieldNames = None) -> dict[str, float]:
    """Each field's largest absolute error: infinite where a NaN or an infinity changed.

    Empty if the layouts differ, which `broken_promises` reports.
    """
    before = as_cloud(original)
    return compare(before, replace(as_cloud(restored), header=before.header), 0, fields)[1]


def compare(
    original: Any, restored: Any, precision: float, fields: FieldNames = None
) -> tuple[list[str], dict[str, float]]:
    """Both of the above, in one pass."""
    before, after = as_cloud(original), as_cloud(restored)
    if names := checked_fields(fields):
        before = _packed(before, named_fields(before, names))
    broken = [
        f"{name} was {getattr(before, name)}, but came back as {getattr(after, name)}"
        for name in LAYOUT
        if getattr(before, name) != getattr(after, name)
    ]
    if len(before.data) != len(after.data):
        broken.append(f"data had {len(before.data)} bytes, but came back with {len(after.data)}")
    if broken:
        return broken, {}
    errors = dict.fromkeys((field.name for field in before.fields), 0.0)
    if before.data == after.data:
        return broken, errors

    changed = np.frombuffer(before.data, np.uint8) != np.frombuffer(after.data, np.uint8)
    sized = before.sized_fields if before.height * before.width else []
    # Mostly the axes account for every changed byte, and the other fields need no look.
    movable = [f for f in sized if precision and f.name in _AXES and not _is_overlapped(f, before)]
    for group in (movable, [field for field in sized if field not in movable]):
        for field in group:
            fault, error = _check_field(field, before, after, precision * (group is movable))
            broken += fault
            errors[field.name] = max(errors[field.name], error)
        for field in group:
            _elements(changed, field, before, f"u{field.dtype().itemsize}")[...] = 0
        if not changed.any():
            return broken, errors
    return [*broken, f"{np.count_nonzero(changed)} bytes of padding changed"], errors


def moved_too_far(
    old: np.ndarray, new: np.ndarray, precision: float, slack: np.ndarray | float = 0.0
) -> tuple[float, int]:
    """The largest move, and how many pass `precision / 2` plus one ulp and `slack`.

    Takes flat arrays of one type. A NaN or an infinity that changed has moved infinitely far.
    """
    bits = f"u{old.dtype.itemsize}"
    with np.errstate(all="ignore"):
        # float64 holds the difference of two narrower numbers well enough to pick out the doubtful.
        is_wide = old.dtype.itemsize == 8 and old.dtype.kind != "f"
        error = np.abs(np.subtract(new, old, dtype=np.longdouble if is_wide else np.float64))
        doubtful = np.flatnonzero(~(error < precision / 2))
        changed = doubtful[old[doubtful].view(bits) != new[doubtful].view(bits)]
        error[doubtful], old = 0, old[changed]
        exact = np.abs(new[changed].astype(np.longdouble) - old)
        exact[np.isnan(exact)] = np.inf
        ulp: Any = 0
        if old.dtype.kind == "f":
            # The gap below the value stands in at the largest float, whose gap above is infinite.
            ulp = np.spacing(np.minimum(np.abs(old), _below_max(old.dtype)))
        limit = np.longdouble(precision) / 2 + ulp + np.broadcast_to(slack, error.shape)[changed]
        too_far = np.count_nonzero(~(exact <= limit))
        return float(max(error.max(initial=0), exact.max(initial=0))), int(too_far)


def _packed(cloud: Cloud, fields: list[PointField]) -> Cloud:
    """The twin of the encoder's `keep_fields`, so that a fault in either shows."""
    *starts, step = accumulate((field.end - field.offset for field in fields), initial=0)
    moved = [replace(field, offset=start) for field, start in zip(fields, starts, strict=True)]
    data = bytearray(cloud.height * cloud.width * step)
    packed = replace(cloud, fields=moved, point_step=step, row_step=cloud.width * step, data=b"")
    for old, new in zip(fields, moved, strict=True) if data else ():
        bits = f"u{old.dtype().itemsize}"
        _elements(data, new, packed, bits)[...] = _elements(cloud.data, old, cloud, bits)
    return replace(packed, data=bytes(data))


def _check_field(
    field: PointField, before: Cloud, after: Cloud, precision: float
) -> tuple[list[str], float]:
    """What is wrong with it, and its largest error."""
    dtype, bits = field.dtype(before.is_bigendian), f"u{field.dtype().itemsize}"
    old, new = (_elements(cloud.data, field, cloud, dtype).ravel() for cloud in (before, after))
    differs = old.view(bits) != new.view(bits)
    if not differs.any():
        return [], 0.0
    if dtype.kind == "b":
        old, new = old.view(bits), new.view(bits)
    if not precision:
        largest, _ = moved_too_far(old[differs], new[differs], np.inf)
        return [f"field {field.name!r} changed in {np.count_nonzero(differs)} values"], largest
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(old), _BLOCK))
    moves = [moved_too_far(old[block], new[block], precision) for block in blocks]
    largest, too_far = max(move for move, _ in moves), sum(count for _, count in moves)
    if not too_far:
        return [], largest
    if lost := np.count_nonzero(differs & ~np.isfinite(old)):
        return [f"field {field.name!r} changed in {lost} non-finite values"], largest
    return [
        f"field {field.name!r} moved by up to {largest:.6g} in {too_far} values; "
        f"the limit is {precision / 2:g} plus one ulp"
    ], largest


def _below_max(dtype: np.dtype[Any]) -> Any:
    largest = np.finfo(dtype.type).max
    return np.nextafter(largest, -largest)


def _elements(buffer: Any, field: PointField, cloud: Cloud, dtype: Any) -> np.ndarray:
    """A [height, width, count] view of a field in a buffer that is laid out like `cloud.data`."""
    shape = (cloud.height, cloud.width, field.count)
    strides = (cloud.row_stride, cloud.point_step, np.dtype(dtype).itemsize)
    return np.ndarray(shape, dtype, buffer, field.offset, strides)


def _is_overlapped(field: PointField, cloud: Cloud) -> bool:
    spans = ((other.offset, other.end) for other in cloud.sized_fields)
    return sum(max(start, field.offset) < min(end, field.end) for start, end in spans) > 1

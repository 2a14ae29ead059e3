"""Check a decoded cloud against its original. Shares no code with the codec, on purpose."""

from typing import Any

import numpy as np

from serlic_ros.cloud import Cloud, PointField, as_cloud

LAYOUT = (
    "header", "height", "width", "fields", "is_bigendian", "point_step", "row_step", "is_dense",
)  # fmt: skip


def broken_promises(original: Any, restored: Any, precision: float) -> list[str]:
    """One sentence for each way in which `restored` differs from `original` more than it may.

    Finite x, y and z may move by `precision / 2` plus one ulp, unless `precision` is 0 or another
    field overlaps them. The header, the layout and every other byte must be the same.
    """
    before, after = as_cloud(original), as_cloud(restored)
    broken = [
        f"{name} was {getattr(before, name)}, but came back as {getattr(after, name)}"
        for name in LAYOUT
        if getattr(before, name) != getattr(after, name)
    ]
    if len(before.data) != len(after.data):
        broken.append(f"data had {len(before.data)} bytes, but came back with {len(after.data)}")
    if broken:
        return broken

    changed = np.frombuffer(before.data, np.uint8) != np.frombuffer(after.data, np.uint8)
    if before.height * before.width:
        for field in before.sized_fields:
            broken += _check_field(field, before, after, changed, precision)
        for field in before.sized_fields:
            _elements(changed, field, before, f"u{field.dtype().itemsize}")[...] = 0
    if changed.any():
        broken.append(f"{np.count_nonzero(changed)} bytes of padding changed")
    return broken


def largest_errors(original: Any, restored: Any) -> dict[str, float]:
    """Each field's largest absolute error: infinite where a NaN or an infinity changed.

    Empty if the layouts differ, which `broken_promises` reports.
    """
    before, after = as_cloud(original), as_cloud(restored)
    if any(getattr(before, name) != getattr(after, name) for name in LAYOUT[1:]):
        return {}
    errors = dict.fromkeys((field.name for field in before.fields), 0.0)
    for field in before.sized_fields if before.height * before.width else ():
        dtype = field.dtype(before.is_bigendian)
        old, new = (_elements(cloud.data, field, cloud, dtype) for cloud in (before, after))
        differs = old.view(f"u{dtype.itemsize}") != new.view(f"u{dtype.itemsize}")
        with np.errstate(all="ignore"):
            error = np.abs(new[differs].astype(np.longdouble) - old[differs]).max(initial=0)
        errors[field.name] = max(errors[field.name], np.inf if np.isnan(error) else float(error))
    return errors


def _check_field(
    field: PointField, before: Cloud, after: Cloud, changed: np.ndarray, precision: float
) -> list[str]:
    differs = _elements(changed, field, before, f"u{field.dtype().itemsize}") != 0
    if not differs.any():
        return []
    if not precision or field.name not in ("x", "y", "z") or _is_overlapped(field, before):
        return [f"field {field.name!r} changed in {np.count_nonzero(differs)} values"]

    dtype = field.dtype(before.is_bigendian)
    old, new = (_elements(cloud.data, field, cloud, dtype)[differs] for cloud in (before, after))
    if not np.isfinite(old).all():
        return [f"field {field.name!r} changed in {np.sum(~np.isfinite(old))} non-finite values"]
    with np.errstate(all="ignore"):
        error = np.abs(new.astype(np.longdouble) - old)
        # The gap below the value stands in at the largest float, whose gap above is infinite.
        ulp = np.spacing(np.minimum(np.abs(old), _below_max(dtype))) if dtype.kind == "f" else 0
        too_far = ~(error <= np.longdouble(precision) / 2 + np.asarray(ulp, np.longdouble))
    if too_far.any():
        return [
            f"field {field.name!r} moved by up to {float(error.max()):.6g} in "
            f"{np.count_nonzero(too_far)} values; the limit is {precision / 2:g} plus one ulp"
        ]
    return []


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

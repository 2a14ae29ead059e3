"""Keep only some of a cloud's fields."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from serlic_ros.cloud import Cloud, PointField, check_layout
from serlic_ros.errors import FieldError

FieldNames = str | Iterable[str] | None  # None keeps all; a text has commas between its names


def checked_fields(fields: FieldNames) -> tuple[str, ...] | None:
    """Sorted, since their order does not change what is kept."""
    names = ordered_fields(fields)
    return names and tuple(sorted(names))


def ordered_fields(fields: FieldNames) -> tuple[str, ...] | None:
    """As they were given, without repeats."""
    if fields is None:
        return None
    if isinstance(fields, str):
        names = [name.strip() for name in fields.split(",")]
    else:
        names = list(fields) if isinstance(fields, Iterable) else []
    if not names or not all(name and isinstance(name, str) for name in names):
        raise FieldError(f"fields is {fields!r}; expected one or more names, such as x,y,z")
    return tuple(dict.fromkeys(names))


def named_fields(cloud: Cloud, names: tuple[str, ...]) -> list[PointField]:
    """In the cloud's order. Drivers send empty clouds with no fields, and those lack none."""
    known = [field.name for field in cloud.fields]
    missing = [name for name in names if name not in known]
    if missing and (known or cloud.height * cloud.width):
        raise FieldError(
            f"the cloud has no field {', '.join(map(repr, missing))}; "
            f"it has {', '.join(map(repr, known)) or 'none'}"
        )
    return [field for field in cloud.sized_fields if field.name in names]


def keep_fields(cloud: Cloud, names: tuple[str, ...] | None) -> Cloud:
    """The named fields, packed without padding."""
    if names is None:
        return cloud
    kept, packed, step = named_fields(cloud, names), [], 0
    for field in kept:
        packed.append(replace(field, offset=step))
        step = packed[-1].end
    count = cloud.height * cloud.width
    layout = replace(cloud, fields=packed, point_step=step, row_step=cloud.width * step, data=b"")
    check_layout(layout, count * step)  # fields that overlap take more room apart
    source, target = cloud.point_bytes(), np.empty((count, step), np.uint8)
    for old, new in zip(kept, packed, strict=True):
        if count and (size := old.end - old.offset):  # as whole items, which copy faster than bytes
            items = source[:, old.offset : old.end].view(f"V{size}")
            target[:, new.offset : new.end].view(items.dtype)[:] = items
    return replace(layout, data=target.tobytes())

"""The methods by which a section can be coded. A section names its own by its place in a list.

A list only grows: frames that were stored must find their readers for good.
"""

from collections.abc import Callable
from typing import Any

from serlic_ros.codec.fields.coder import FieldCoder
from serlic_ros.codec.frame.wire import Reader
from serlic_ros.codec.geometry.coder import read_as_parts, read_as_rays, read_as_series
from serlic_ros.codec.order.point_order import read_point_order
from serlic_ros.codec.reflectance.coder import ReflectanceDecoder, SingleCoderDecoder

# For each kind of section: the format version that brought a method, and its reader.
METHODS: dict[str, list[tuple[int, Callable[..., Any]]]] = {
    "order": [(1, read_point_order)],
    "geometry": [(1, read_as_series), (1, read_as_rays), (2, read_as_parts)],
    "reflectance": [(1, SingleCoderDecoder), (2, ReflectanceDecoder)],
    "column": [
        (1, FieldCoder.read_in_stored_order),
        (1, FieldCoder.read_along_lines),
        (2, FieldCoder.read_as_word),
    ],
}


def find_reader(kind: str, section: Reader) -> Callable[..., Any]:
    """Takes the method's number from the section, unless the frame's version has only one."""
    readers = [reader for since, reader in METHODS[kind] if since <= section.version]
    return readers[section.number(len(readers) - 1) if readers[1:] else 0]

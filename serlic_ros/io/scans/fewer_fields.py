"""Take the fields that are left out from a scan file's header and text."""

import re
from dataclasses import replace
from itertools import compress
from pathlib import Path

from serlic_ros.errors import FieldError
from serlic_ros.io.scans import pcd, ply, scan_suffix
from serlic_ros.io.scans.parts import PointText, ScanParts, head_lines
from serlic_ros.selection import named_fields

_VALUES = re.compile(rb"[^\s#][^\r\n#]*(?<=\S)|(#[^\r\n]*)")  # of one line, or else a comment


def around_fields(scan: ScanParts, path: Path, names: tuple[str, ...]) -> ScanParts:
    """The parts of a file that has only these fields. The cloud is left to the encoder."""
    try:
        named_fields(scan.cloud, names)
        if scan.rounding == "never":
            raise FieldError("its vertices have lists or follow another element, so all must stay")
    except FieldError as error:
        raise FieldError(f"{path}: {error}") from None
    if not scan.head:
        return scan
    is_pcd = scan_suffix(path) == ".pcd"
    fields = pcd.header_fields(scan.head) if is_pcd else ply.header_fields(scan.head)
    is_kept = [field.name in names for field in fields]
    head = b"".join((_pcd_lines if is_pcd else _ply_lines)(scan.head, is_kept))
    if not scan.text:
        return replace(scan, head=head)
    by_value = [field.name in names for field in fields for _ in range(field.count)]
    blocks = [(memoryview(_keep_words(bytes(b), by_value)), n) for b, n in scan.text.blocks]
    return replace(scan, head=head, text=PointText(blocks))


def _pcd_lines(head: bytes, is_kept: list[bool]) -> list[bytes]:
    keys = ("fields", "size", "type", "count")
    return [
        _keep_words(line, [True, *is_kept]) if _words(line)[0] in keys else line
        for line in head.splitlines(keepends=True)
    ]


def _ply_lines(head: bytes, is_kept: list[bool]) -> list[bytes]:
    lines, remaining, element = [], iter(is_kept), ""
    for line in head.splitlines(keepends=True):
        key, *words = _words(line)
        element = "".join(words[:1]).lower() if key == "element" else element
        if (key, element) != ("property", "vertex") or next(remaining, True):
            lines.append(line)
    return lines


def _words(line: bytes) -> list[str]:
    return next(iter(head_lines(line)), [""])


def _keep_words(lines: bytes, is_kept: list[bool]) -> bytes:
    return _VALUES.sub(lambda line: line[1] or b" ".join(compress(line[0].split(), is_kept)), lines)

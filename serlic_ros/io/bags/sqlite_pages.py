"""Salvage messages from the pages of a damaged database, where SQLite finds no way to them.

The layout is that of SQLite's "Database File Format" document.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

Row = tuple[int, int, int, bytes]  # id, topic, timestamp, data

_TABLE_LEAF = b"\x0d"
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}
_ONE, _FIRST_BLOB = 9, 12
_READS_A_PAGE = 4  # a page belongs to one row, but freed pages may hold old copies of the row
_DAMAGE = (IndexError, KeyError, ValueError, struct.error)


def is_whole(path: Path) -> bool:
    """Whether the file has just the pages that its header counts."""
    with path.open("rb") as stream:
        pages = _Pages(stream)
    return pages.count * pages.size == path.stat().st_size


def salvage(path: Path, after: int) -> Iterator[Row]:
    """The complete rows of the table `messages` whose id is above `after`, in order."""
    with path.open("rb") as stream:
        pages, leaves = _Pages(stream), []
        for number in range(2, path.stat().st_size // pages.size + 1):
            if (page := pages[number]).startswith(_TABLE_LEAF):
                with suppress(*_DAMAGE):
                    _, position = _varint(page, _cells(page)[0])
                    leaves.append((_varint(page, position)[0], number))
        for _, number in sorted(leaves):
            page = pages[number]
            for cell in _cells(page):
                try:
                    row = _row(*pages.payload(page, cell))
                except _DAMAGE:  # another table's row, or an incomplete one
                    continue
                if row[0] > after:
                    after = row[0]
                    yield row


class _Pages:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        size, reserved, self.count = struct.unpack(">16xH2xB7xI", stream.read(32))
        self.size = 65536 if size == 1 else size
        self._usable, self._file_size = self.size - reserved, stream.seek(0, os.SEEK_END)
        self._reads_left = _READS_A_PAGE * self._file_size // self.size

    def __getitem__(self, number: int) -> bytes:
        if number < 1:
            raise IndexError("a chain of pages ends early")
        self._stream.seek((number - 1) * self.size)
        return self._stream.read(self._usable)

    def payload(self, page: bytes, cell: int) -> tuple[int, bytes]:
        """A cell's row id and its bytes, with those on overflow pages."""
        size, position = _varint(page, cell)
        row_id, position = _varint(page, position)
        if size > self._file_size:
            raise ValueError("the row is larger than the file")
        most, least = self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        local = size if size <= most else least + (size - least) % (self._usable - 4)
        end = position + (local if local <= most else least)
        data, link = bytearray(page[position:end]), page[end : end + 4]
        while len(data) < size:
            self._reads_left -= 1
            if self._reads_left < 0:
                raise IndexError("rows share their pages, or the pages form a ring")
            overflow = self[int.from_bytes(link, "big")]
            if len(overflow) < min(self._usable, 4 + size - len(data)):
                raise IndexError("a page is missing")
            link = overflow[:4]
            data += overflow[4:]
        return row_id, bytes(data[:size])


def _cells(page: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f">{int.from_bytes(page[3:5], 'big')}H", page, 8)


def _row(row_id: int, payload: bytes) -> Row:
    start, position = _varint(payload, 0)
    kinds = []
    while position < start:
        kind, position = _varint(payload, position)
        kinds.append(kind)
    alias, *integers, blob = kinds
    values = []
    for kind in integers:
        value = payload[start : start + _INTEGER_SIZES[kind]]
        values.append(1 if kind == _ONE else int.from_bytes(value, "big", signed=True))
        start += len(value)
    if alias or blob != _FIRST_BLOB + 2 * (len(payload) - start):
        raise ValueError("the row is no message")
    topic, timestamp = values
    return row_id, topic, timestamp, payload[start:]


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for end in range(position, position + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    return value << 8 | data[position + 8], position + 9

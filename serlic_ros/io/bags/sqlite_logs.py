"""Recover a database from the logs beside it, and tell if SQLite passed over a part of them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from serlic_ros.errors import ReadError
from serlic_ros.io.bags.records import Damage

_WAL_MAGIC, _WAL_HEADER, _PAGE_HEADER = b"\x37\x7f\x06", 32, 24


def merge_sidecars(path: Path, sidecars: dict[str, Path], plain: Path) -> list[Damage]:
    """SQLite recovers a database by writing to it, so it gets the copy `plain`."""
    for ending, file in ({"": path} | sidecars).items():
        if ending != "-shm":  # an index of the log, which SQLite builds anew
            shutil.copyfile(file, f"{plain}{ending}")
    committed = _committed_pages(Path(f"{plain}-wal")) if "-wal" in sidecars else 0
    with closing(sqlite3.connect(plain)) as database:
        try:
            database.execute("SELECT count(*) FROM sqlite_master").fetchall()
            recovered = max(database.execute("PRAGMA wal_checkpoint").fetchone()[1], 0)
            database.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error as error:
            raise ReadError(f"{path}: its journal cannot be recovered: {error}") from None
    if committed is None or recovered < committed:
        return [Damage(f"its -wal file is damaged after {recovered} pages; the rest is left out")]
    return []


def _committed_pages(log: Path) -> int | None:
    """Those up to the last commit that has the header's salt; None if it is no log."""
    committed, size = 0, log.stat().st_size
    with log.open("rb") as stream:
        header = stream.read(_WAL_HEADER)
        if not header.startswith(_WAL_MAGIC):
            return None if header else 0
        step = _PAGE_HEADER + max(int.from_bytes(header[8:12], "big"), 512)
        for number in range((size - _WAL_HEADER) // step):
            stream.seek(_WAL_HEADER + number * step)
            page = stream.read(_PAGE_HEADER)
            if any(page[4:8]) and page[8:16] == header[16:24]:
                committed = number + 1
    return committed

"""rosbag2's sqlite3 files, of any schema version. A copy gets the tables of its source."""

import errno
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from mcap.records import Metadata

from serlic_ros.errors import ReadError
from serlic_ros.io.bags.description import RECORD_NAME, RECORD_TEXT
from serlic_ros.io.bags.records import (
    SOURCE_TYPE,
    Content,
    Damage,
    Index,
    Message,
    Record,
    Topic,
    TopicFilter,
    Write,
)
from serlic_ros.io.bags.sqlite_pages import Row, is_whole, salvage

_MESSAGE_COLUMNS = ["id", "topic_id", "timestamp", "data"]
_SELECT = "SELECT id, topic_id, timestamp, CAST(data AS BLOB) FROM messages"
_TOPIC_COLUMNS = ("id", "name", "type", "serialization_format")
_DEFINITIONS = "message_definitions"
_HASH = "type_description_hash"
# The columns that are read, and what each holds. SQLite itself lets any column hold anything.
_TYPES: dict[str, dict[str, type]] = {
    "topics": {"id": int, "name": str, "type": str, "serialization_format": str},
    _DEFINITIONS: {"topic_type": str, "encoding": str, "encoded_message_definition": str},
    "metadata": {"metadata_version": int, "metadata": str},
}
_NAME = r"""(\w+|"[^"]+"|'[^']+'|`[^`]+`|\[[^]]+])"""
_PLAIN = re.compile(rf"CREATE (TABLE {_NAME}\s*\(|((UNIQUE )?INDEX|VIEW|TRIGGER) )", re.IGNORECASE)
_MARKS = ("user_version", "application_id")
_MESSAGE_TYPES = (int, int, int, bytes)
_ERRORS = (sqlite3.Error, UnicodeDecodeError)  # the second for a message that quotes damaged text


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self._path, self._damage = path, list[Damage]()
        try:
            with self._connect() as database:
                self._schema = self._read_schema(database)
                self._marks = {
                    name: database.execute(f"PRAGMA {name}").fetchone()[0] for name in _MARKS
                }
                columns = _columns(database, "messages")
                self._tables = {
                    name: self._read_table(database, name)
                    for kind, name, _ in self._schema
                    if kind == "table" and name != "messages"
                }
        except _ERRORS as error:
            raise ReadError(f"not a sqlite3 bag: {error}") from None
        except MemoryError:  # SQLite's word for a row that claims an absurd size
            raise ReadError("damaged: its small tables claim more memory than there is") from None
        if columns != _MESSAGE_COLUMNS or "topics" not in self._tables:
            raise ReadError(
                "not a sqlite3 bag of a known version: expected a table of topics, and messages "
                f"with the columns {_MESSAGE_COLUMNS}; found {columns}"
            )
        defined = {row["topic_type"]: row for row in reversed(self._tables.get(_DEFINITIONS, []))}
        self._topics = {
            row["id"]: _topic(row, defined.get(row["type"], {})) for row in self._tables["topics"]
        }

    def _read_schema(self, database: sqlite3.Connection) -> list[tuple[str, str, str]]:
        query = "SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'"
        entries = database.execute(query).fetchall()
        for entry in entries:
            if not _is_plain(*entry):
                self._damage.append(Damage(f"the {entry[0]} {entry[1]!r} cannot be copied"))
        return [entry for entry in entries if _is_plain(*entry)]

    def topics(self) -> list[Topic]:
        return list(self._topics.values())

    def records(self) -> Iterator[Record]:
        yield from self._damage
        yield from self._topics.values()
        size, done, orphans = self._path.stat().st_size, 0, 0
        for row in self._rows():
            if isinstance(row, Damage):
                yield row
            elif topic := self._topics.get(row[1]):
                row_id, _, time, data = row
                done += len(data)
                yield Message(topic, data, time, 0, row_id, min(done / size, 1), row_id)
            else:
                orphans += 1
        if orphans:
            yield Damage(f"{orphans} messages belong to a topic whose record is lost")
        for entry in self._tables.get("metadata", ()):
            version = str(entry["metadata_version"])
            yield Metadata(RECORD_NAME, {RECORD_TEXT: entry["metadata"], "version": version})

    def index(self, wants: TopicFilter) -> Index | None:
        """A row's large data lies in pages of its own, which this does not read."""
        wanted = {number: {t.name: 1} for number, t in self._topics.items() if wants(t)}
        numbers = ", ".join(f"{number:d}" for number in wanted)
        query = f"SELECT id, topic_id FROM messages WHERE topic_id IN ({numbers}) ORDER BY id"
        if not self._damage and is_whole(self._path):
            with suppress(KeyError, *_ERRORS), self._connect() as database:
                return [(row_id, wanted[number]) for row_id, number in database.execute(query)]
        return None

    def records_at(self, offset: int) -> Iterator[Record]:
        row = None
        with suppress(*_ERRORS), self._connect() as database:
            row = database.execute(f"{_SELECT} WHERE id = ?", [offset]).fetchone()
        if not (row and is_whole(self._path)):
            row = next(salvage(self._path, offset - 1), None)
        if row and all(map(isinstance, row, _MESSAGE_TYPES)) and row[0] == offset:
            yield Message(self._topics[row[1]], row[3], row[2], 0, row[0])

    def _rows(self) -> Iterator[Row | Damage]:
        last, cause = -(1 << 63), "its size differs from that in its header"
        if is_whole(self._path):
            try:
                with self._connect() as database:
                    for row in database.execute(f"{_SELECT} ORDER BY id"):
                        if all(map(isinstance, row, _MESSAGE_TYPES)):
                            last = row[0]
                            yield row
                        else:
                            yield Damage(f"the message after number {last} lacks a value")
                return
            except _ERRORS as error:
                cause = str(error)
        yield from salvage(self._path, last)
        yield Damage(f"cut short or damaged: {cause}")

    @contextmanager
    def writer(self, path: Path) -> Iterator[Write]:
        numbers: dict[Topic, int] = {}
        defined = {row["topic_type"] for row in self._tables.get(_DEFINITIONS, ())}

        def number_of(topic: Topic) -> int:
            if topic not in numbers:
                numbers[topic] = len(numbers) + 1
                values = numbers[topic], topic.name, topic.type, topic.encoding
                row = dict([*zip(_TOPIC_COLUMNS, values, strict=True), *topic.properties])
                row.pop(SOURCE_TYPE, None)  # it has no column; the table of definitions is kept
                _insert(database, "topics", row)
                if _DEFINITIONS in self._tables and topic.definition and topic.type not in defined:
                    defined.add(topic.type)
                    _insert(database, _DEFINITIONS, _definition(topic))
            return numbers[topic]

        def statements(are_tables: bool) -> list[str]:
            return [sql for *_, sql in self._schema if (sql[7:12].upper() == "TABLE") == are_tables]

        def write(item: Content) -> None:
            if isinstance(item, Message):
                row = item.sequence, number_of(item.topic), item.log_time, item.data
                database.execute("INSERT INTO messages VALUES (?, ?, ?, ?)", row)
            elif isinstance(item, Topic):
                number_of(item)
            elif isinstance(item, Metadata):
                text, version = item.metadata[RECORD_TEXT], item.metadata["version"]
                _insert(database, "metadata", {"metadata_version": version, "metadata": text})

        try:
            with closing(sqlite3.connect(path)) as database:
                # An unfinished file is thrown away, so it needs no journal.
                database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                for name, value in self._marks.items():
                    database.execute(f"PRAGMA {name} = {value:d}")
                for statement in statements(are_tables=True):
                    database.execute(statement)
                for name, rows in self._tables.items():
                    for row in () if name in ("topics", "metadata") else rows:
                        _insert(database, name, row)
                yield write
                for statement in statements(are_tables=False):  # last, so that no trigger runs
                    database.execute(statement)
                database.commit()
        except sqlite3.Error as error:
            code = errno.ENOSPC if "disk is full" in str(error) else errno.EIO
            raise OSError(code, f"cannot write the database: {error}") from None

    def _connect(self) -> closing[sqlite3.Connection]:
        # `immutable` keeps SQLite from creating files beside the input.
        uri = f"{self._path.resolve().as_uri()}?immutable=1"
        database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        database.execute("PRAGMA writable_schema = ON")  # opens a file that is cut short, too
        database.set_authorizer(_refuse_views)
        return closing(database)

    def _read_table(self, database: sqlite3.Connection, name: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        try:
            columns = _columns(database, name)
            query = f"SELECT {', '.join(map(_quoted, columns))} FROM {_quoted(name)}"
            rows.extend(dict(zip(columns, row, strict=True)) for row in database.execute(query))
        except _ERRORS as error:
            self._damage.append(Damage(f"the table {name} is damaged: {error}"))
        types = _TYPES.get(name, {}).items()
        sound = [row for row in rows if all(isinstance(row.get(key), kind) for key, kind in types)]
        if lost := len(rows) - len(sound):
            self._damage.append(Damage(f"{lost} rows of the table {name} lack a value"))
        return sound


def _is_plain(*entry: object) -> bool:
    """Whether an entry of the schema makes a table, index, view or trigger, and does no more.

    A copy runs these statements, and the file may hold any in their place.
    """
    return all(isinstance(text, str) for text in entry) and bool(_PLAIN.match(str(entry[2])))


def _refuse_views(_action: int, _a: object, _b: object, _database: object, view: object) -> int:
    """A view in place of a table is a program, which may never end."""
    return sqlite3.SQLITE_OK if view is None else sqlite3.SQLITE_DENY


def _columns(database: sqlite3.Connection, table: str) -> list[str]:
    """The stored ones: this leaves out a column that the file would have SQLite compute."""
    return [row[1] for row in database.execute(f"PRAGMA table_info({_quoted(table)})")]


def _topic(row: dict[str, Any], definition: dict[str, Any]) -> Topic:
    return Topic(
        row["name"],
        row["type"],
        row["serialization_format"],
        definition.get("encoding", ""),
        definition.get("encoded_message_definition", "").encode(),
        tuple(item for item in row.items() if item[0] not in _TOPIC_COLUMNS),
    )


def _definition(topic: Topic) -> dict[str, str]:
    return {
        "topic_type": topic.type,
        "encoding": topic.definition_encoding,
        "encoded_message_definition": topic.definition.decode(),
        _HASH: dict(topic.properties).get(_HASH, ""),
    }


def _insert(database: sqlite3.Connection, table: str, row: dict[str, Any]) -> None:
    columns, marks = ", ".join(map(_quoted, row)), ", ".join("?" * len(row))
    database.execute(f"INSERT INTO {_quoted(table)} ({columns}) VALUES ({marks})", [*row.values()])


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'

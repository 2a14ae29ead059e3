"""Open a bag file of any format, through rosbag2's own compression of files and messages."""

import io
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard

from serlic_ros.errors import ReadError
from serlic_ros.io.bags.chunks import PARSE_ERRORS, cause_of, inflate
from serlic_ros.io.bags.mcap_file import McapFile
from serlic_ros.io.bags.records import (
    BagFile,
    Content,
    Damage,
    Message,
    Record,
    Topic,
    TopicFilter,
    Write,
)
from serlic_ros.io.bags.ros1_file import Ros1File
from serlic_ros.io.bags.sqlite_file import SqliteFile
from serlic_ros.io.bags.sqlite_logs import merge_sidecars

FORMATS: dict[str, Callable[[Path], BagFile]] = {
    ".mcap": McapFile,
    ".db3": SqliteFile,
    ".bag": Ros1File,
}
_ZSTD = ".zstd"
SUFFIXES = (*FORMATS, ".mcap.zstd", ".db3.zstd")
SIDECAR_ENDINGS = ("-wal", "-journal", "-shm")


def bag_suffix(path: Path) -> str | None:
    name = path.name.lower().removesuffix(".active")  # rosbag's name while it records
    return next((suffix for suffix in SUFFIXES if name.endswith(suffix)), None)


def sidecars(path: Path) -> dict[str, Path]:
    """By their endings, the files in which SQLite keeps what it has not yet merged into `path`.

    Those of a link lie beside the file that it leads to, unless they are linked as well.
    """
    if bag_suffix(path) != ".db3":
        return {}
    bases = (os.path.realpath(path), path)
    beside = ((ending, f"{base}{ending}") for base in bases for ending in SIDECAR_ENDINGS)
    # `Path.is_file` raises for a name that the ending made too long.
    return {ending: Path(name) for ending, name in beside if os.path.isfile(name)}  # noqa: PTH113


class Storage:
    """A `BagFile`, with its messages as they were published. Damage names the file."""

    def __init__(self, path: Path, has_zstd_messages: bool = False) -> None:
        self.path, self._has_zstd_messages = path, has_zstd_messages
        suffix = bag_suffix(path)
        if suffix is None:
            raise ReadError(f"{path}: unknown storage; expected {', '.join(SUFFIXES)}")
        self._is_zstd, self._damage = suffix.endswith(_ZSTD), list[Damage]()
        with ExitStack() as stack:
            plain = path
            if self._is_zstd or any(file.stat().st_size for file in sidecars(path).values()):
                plain = Path(stack.enter_context(TemporaryDirectory(prefix="serlic-")), "plain")
                if self._is_zstd:
                    _unpack(path, plain)
                else:
                    self._damage = merge_sidecars(path, sidecars(path), plain)
            try:
                self._file = FORMATS[suffix.removesuffix(_ZSTD)](plain)
            except ReadError as error:
                raise ReadError(f"{path}: {error}") from None
            self.is_copy = plain != path
            self.close = stack.pop_all().close

    def topics(self) -> list[Topic]:
        if indexed := self._file.topics():
            return indexed
        found = [record for record in self.records() if isinstance(record, Topic | Damage)]
        topics = [record for record in found if isinstance(record, Topic)]
        if not topics and found and isinstance(found[0], Damage):
            raise ReadError(f"{found[0].cause}; no message is readable")
        return topics

    def records(self) -> Iterator[Record]:
        return self._unpacked(chain(self._damage, self._file.records()))

    def index(self, wants: TopicFilter) -> Iterator[tuple[int, dict[str, int]] | Damage]:
        """As a `BagFile`'s. A file that has none is read through."""
        if not self._damage and (index := self._file.index(wants)) is not None:
            yield from index
            return
        blocks = defaultdict[int, Counter[str]](Counter)
        for record in self.records():
            if isinstance(record, Damage):
                yield record
            elif isinstance(record, Message) and wants(record.topic):
                blocks[record.offset][record.topic.name] += 1
        yield from blocks.items()

    def records_at(self, offset: int) -> Iterator[Record]:
        try:
            yield from self._unpacked(self._file.records_at(offset))
        except PARSE_ERRORS as error:
            yield Damage(f"{self.path}: cut short or damaged at {offset}: {cause_of(error)}")

    def _unpacked(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if isinstance(record, Damage):
                yield Damage(f"{self.path}: {record.cause}")
            elif isinstance(record, Message) and self._has_zstd_messages:
                try:
                    yield record._replace(data=_unpack_message(record.data))
                except PARSE_ERRORS as error:
                    cause = cause_of(error)
                    yield Damage(f"{self.path}: a message on {record.topic.name}: {cause}")
            else:
                yield record

    @contextmanager
    def writer(self, path: Path) -> Iterator[Write]:
        def write_zstd(item: Content) -> None:
            if isinstance(item, Message):
                item = item._replace(data=zstandard.compress(item.data))
            write(item)

        plain = path.with_name(".serlic-plain") if self._is_zstd else path
        with self._file.writer(plain) as write:
            yield write_zstd if self._has_zstd_messages else write
        if self._is_zstd:
            with plain.open("rb") as source, path.open("wb") as sink:
                packer = zstandard.ZstdCompressor(write_checksum=True)
                packer.copy_stream(source, sink, plain.stat().st_size)
            plain.unlink()


def _unpack_message(data: bytes) -> bytes:
    plain, size = inflate(data, "zstd"), zstandard.frame_content_size(data)
    if len(plain) < size:
        raise ValueError(f"it is cut short, at {len(plain)} of {size} bytes")
    return plain


def is_unpacked(plain: Path, packed: Path) -> bool:
    """Whether `plain` holds nothing but what the zstd file `packed` does, or the start of that."""
    if plain.is_symlink() or not plain.is_file() or not packed.is_file():
        return False
    if any(file.stat().st_size for ending, file in sidecars(plain).items() if ending != "-shm"):
        return False
    with plain.open("rb") as copy, zstandard.open(packed) as source:
        reader = io.BufferedReader(source)
        with suppress(zstandard.ZstdError):
            pieces = iter(lambda: copy.read(1 << 20), b"")
            return all(piece == reader.read(len(piece)) for piece in pieces)
    return False


def _unpack(path: Path, plain: Path) -> None:
    """A file that is cut short unpacks to a shorter one, whose reader reports that."""
    with path.open("rb") as source, plain.open("wb") as sink:
        try:
            zstandard.ZstdDecompressor().copy_stream(source, sink)
        except zstandard.ZstdError as error:
            raise ReadError(f"{path}: damaged or not zstd: {error}") from None

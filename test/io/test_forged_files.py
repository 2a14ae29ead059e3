"""Files that are damaged where no checksum shows it, or that were made to mislead."""

import sqlite3
import struct
import tracemalloc
import zlib
from contextlib import closing

import pytest
import xxhash
from mcap.reader import SeekingReader

from fuzzing.files import Files
from fuzzing.target import sample
from samples import CLOUDS, drive, stored, write_mcap, write_rosbag2
from serlic_ros import encode, read
from serlic_ros.convert import compress
from serlic_ros.errors import ReadError
from serlic_ros.io.bags import chunks
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.description import Description
from serlic_ros.io.bags.records import Damage
from serlic_ros.io.bags.sqlite_pages import salvage
from serlic_ros.io.scans import blobs, packed
from serlic_ros.io.scans.blobs import deflate
from serlic_ros.io.scans.parts import ScanParts
from serlic_ros.io.scans.spelling import format_points

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


def test_a_seeded_sample_of_the_fuzzers_files():
    outcomes = sample(Files(), 1000)
    assert min(outcomes["read"], outcomes["refused"]) > 200


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b".pcd", b"/../", "suffix is '/../'"),
        (b".pcd", b".\xffcd", "can't decode"),
        (zlib.compress(b"head"), b"x" * 12, "incorrect header check"),
        (b"SRLC", b"SRLC+", "its parts need"),
    ],
    ids=["path", "text", "zlib", "sizes"],
)
def test_a_serlic_file_with_a_repaired_checksum(tmp_path, old, new, cause):
    data = packed.pack(packed.PackedScan(encode(CLOUDS[0]), ".pcd", b"head"))
    body = data[13:].replace(old, new)
    (tmp_path / "a.serlic").write_bytes(data[:5] + xxhash.xxh3_64_digest(body) + body)
    with pytest.raises(ReadError, match=cause):
        list(read(tmp_path / "a.serlic"))


def test_what_surrounds_a_scans_points_has_a_limit(tmp_path, monkeypatch):
    scan = packed.PackedScan(encode(CLOUDS[0]), ".ply", tail=bytes(101))
    (tmp_path / "a.serlic").write_bytes(packed.pack(scan))
    monkeypatch.setattr(blobs, "MAX_BYTES", 100)
    with pytest.raises(ReadError, match=r"101 bytes.*the limit is 100"):
        packed.pack(scan)
    with pytest.raises(ReadError, match=r"101 bytes.*the limit is 100"):
        list(read(tmp_path / "a.serlic"))


@pytest.mark.parametrize("compression", ["zstd", "lz4", "bz2"])
def test_a_chunk_is_inflated_piece_by_piece(compression, monkeypatch):
    compressors = {"zstd": chunks.zstandard, "lz4": chunks.lz4.frame, "bz2": chunks.bz2}
    data = CLOUDS[0].data * 30
    chunk = compressors[compression].compress(data)
    monkeypatch.setattr(chunks, "_PIECE", 5000)
    assert chunks.inflate(chunk, compression, len(data)) == data
    with pytest.raises(ValueError, match=f"more than {len(data) - 1} bytes"):
        chunks.inflate(chunk, compression, len(data) - 1)


def database(folder, script):
    (path,) = write_rosbag2(folder / "bag", drive(), "SQLITE3").glob("*.db3")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.mark.parametrize(
    ("script", "cause", "kept"),
    [
        ("UPDATE topics SET name = x'ff' WHERE id = 2", "1 rows of the table topics lack", 3),
        ("ALTER TABLE message_definitions RENAME topic_type TO t", "message_definitions lack", 3),
        ("UPDATE messages SET timestamp = 'noon' WHERE id = 3", "after number 2 lacks", 2),
    ],
)
def test_a_database_with_values_of_the_wrong_type(tmp_path, script, cause, kept):
    clouds = []
    with pytest.raises(ReadError, match=cause):
        clouds.extend(read(database(tmp_path, script)))
    assert len(clouds) == kept


def test_a_database_whose_messages_are_an_endless_query(tmp_path):
    view = f"messages(id, topic_id, timestamp, data) AS {ENDLESS} SELECT i, 1, i, x'' FROM n"
    with pytest.raises(ReadError, match=r"not a sqlite3 bag|prohibited|not authorized"):
        list(read(database(tmp_path, f"DROP TABLE messages; CREATE VIEW {view}")))


def test_a_copy_runs_no_other_statement_of_its_source(tmp_path):
    statement = f"VACUUM INTO ''{tmp_path / 'planted'}''"
    entry = f"INSERT INTO sqlite_master VALUES ('index', 'a', 'topics', 0, '{statement}')"
    compress(database(tmp_path, f"PRAGMA writable_schema = ON; {entry}"), tmp_path / "small.db3")
    assert not (tmp_path / "planted").exists()
    assert len(stored(tmp_path / "small.db3")) == 6


def test_pages_that_form_a_ring_cost_only_their_row(tmp_path):
    header = struct.pack(">16xH2xB7xI", 512, 0, 3)
    endless = b"\x81\xfe\x80\x84\x1b\x01" + bytes(39) + struct.pack(">I", 3)  # of 532 MB
    sound = b"\x09\x02\x05\x00\x01\x01\x10\x01\x07ok"
    leaf = struct.pack(">B2xH3xHH", 13, 2, 12, 12 + len(endless)) + endless + sound
    pages = header, leaf, struct.pack(">I", 3)  # the last goes on in itself
    (tmp_path / "a.db3").write_bytes(b"".join(page.ljust(512, b"\0") for page in pages))
    tracemalloc.start()
    rows, peak = list(salvage(tmp_path / "a.db3", 0)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (rows, peak < 1 << 20) == ([(2, 1, 7, b"ok")], True)


def test_an_index_cannot_send_the_reader_over_the_file_again_and_again(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", drive(["text"] * 100), chunk_size=9)
    data = bytearray(path.read_bytes())
    with path.open("rb") as stream:
        indexes = SeekingReader(stream).get_summary().chunk_indexes
    for index in indexes:  # each chunk and its content now claim the rest of the file
        for offset in (1, 41):
            struct.pack_into("<Q", data, index.chunk_start_offset + offset, len(data))
    path.write_bytes(data)
    assert 1 < sum(isinstance(r, Damage) for r in Bag(path).records()) < len(indexes) / 10


def test_a_forged_head_of_a_text_scan_gives_plain_lines():
    (text,) = format_points(ScanParts(CLOUDS[0], b"DATA ascii\n\xbe"))
    assert text.count(b"\n") == CLOUDS[0].width


@pytest.mark.parametrize("template", [b"%999999999d", b"%*d", b"%(a)d", b"%.3f %.3f", b"%"])
def test_a_forged_spelling_is_refused(template):
    between = struct.pack("<II", 1, len(deflate(template))) + deflate(template)
    with pytest.raises(ReadError, match="spelling"):
        format_points(ScanParts(CLOUDS[0], between=between))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- " * 1000, "RecursionError"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
            + "relative_file_paths: []\ntopics_with_message_count: []\ncompression_mode: *a60",
            "CommentedSeq for a name",
        ),
    ],
    ids=["deep", "doubling"],
)
def test_a_description_that_explodes(text, cause):
    with pytest.raises(ValueError, match=cause):
        Description(text)

"""Bags with bytes that a reader might pass over, and bags that are not finished."""

import shutil
import sqlite3
import struct
from contextlib import closing
from dataclasses import replace

import pytest
import zstandard
from archives import run, there_and_back
from mcap.stream_reader import StreamReader

import samples
from samples import (
    CLOUDS,
    MALFORMED,
    drive,
    serialize,
    stored,
    write_mcap,
    write_ros1,
    write_rosbag2,
)
from serlic_ros import read
from serlic_ros.convert import compress


def write_db3(path, messages):
    return next(write_rosbag2(path.with_suffix(""), messages, "SQLITE3").glob("*.db3")).rename(path)


def write_zstd(path, messages):
    path.write_bytes(zstandard.compress(write_mcap(path, messages).read_bytes()))
    return path


WRITERS = {"a.mcap": write_mcap, "a.bag": write_ros1, "a.db3": write_db3, "a.mcap.zstd": write_zstd}


def never_exit_0(bag):
    small = bag.with_name(f"small_{bag.name}")
    text = run("compress", bag, small, status=3).stderr
    assert "Keep the original" in run("verify", bag, small, status=3).stdout
    return text


@pytest.mark.parametrize("name", WRITERS)
def test_two_recordings_in_one_file(tmp_path, name):
    bag = WRITERS[name](tmp_path / name, drive())
    bag.write_bytes(2 * bag.read_bytes())
    never_exit_0(bag)


@pytest.mark.parametrize("more", [b"\0", b"notes", bytes(4096)], ids=len)
@pytest.mark.parametrize("name", ["a.mcap", "a.bag", "a.db3"])
def test_bytes_after_the_end(tmp_path, name, more):
    bag = WRITERS[name](tmp_path / name, drive())
    bag.write_bytes(bag.read_bytes() + more)
    never_exit_0(bag)


def with_record(path, opcode, body):
    """Ahead of the DataEnd record of a file with no index to upset."""
    write_mcap(path, drive(), use_chunking=False)
    data = path.read_bytes()
    end = data.rindex(struct.pack("<BQ", 15, 4))
    record = struct.pack("<BQ", opcode, len(body)) + body
    footer = struct.pack("<BQ20x", 2, 20) + data[:8]
    path.write_bytes(data[:end] + record + data[end : end + 13] + footer)
    return record


@pytest.mark.parametrize(
    ("opcode", "body"),
    [(0x80, b"mine"), (0xFF, b""), (3, b"\x09\0" + b"\1\0\0\0a" * 3)],
    ids=["private", "empty", "unused schema"],
)
def test_an_applications_own_record_is_sound_and_kept(tmp_path, opcode, body):
    record = with_record(bag := tmp_path / "a.mcap", opcode, body)
    for output in there_and_back(bag):
        assert (record if opcode > 3 else body[2:]) in output.read_bytes()
        assert len(stored(output)) == 6


@pytest.mark.parametrize(
    ("opcode", "body"),
    [(0x40, b"new"), (12, b"\1\0\0\0a\0\0\0\0more"), (3, b"\1\0" + b"\1\0\0\0a" * 3)],
    ids=["unknown type", "unknown field", "second definition"],
)
def test_an_mcap_record_that_cannot_be_kept(tmp_path, opcode, body):
    with_record(tmp_path / "a.mcap", opcode, body)
    never_exit_0(tmp_path / "a.mcap")


def test_ros1_records_and_fields_of_unknown_kinds(tmp_path):
    bag = write_ros1(tmp_path / "a.bag", drive())
    bag.write_bytes(bag.read_bytes().replace(b"callerid=/driver", b"tcp_nodelay=\xff123"))
    assert there_and_back(bag)[1].read_bytes().count(b"tcp_nodelay=\xff123") == 4
    bag.write_bytes(bag.read_bytes() + b"\x08\0\0\0\4\0\0\0op=\x09\2\0\0\0hi")
    (tmp_path / "small_a.bag").unlink()
    assert "unknown type 9" in never_exit_0(bag)


@pytest.mark.parametrize("encoding", ["cdr", "ros1"])
@pytest.mark.parametrize("padding", [bytes(7), bytes(500), b"\0\0left over"], ids=len)
def test_a_padded_message_is_compressed(tmp_path, monkeypatch, encoding, padding):
    def padded(*arguments):
        kind, data = serialize(*arguments)
        return kind, data + padding

    monkeypatch.setattr(samples, "serialize", padded)
    small, restored = there_and_back(
        write_mcap(tmp_path / "a.mcap", drive(), encoding), "--precision", 0
    )
    assert list(read(small, "/points/serlic")) == CLOUDS
    first = next(r for r in StreamReader(str(restored)).records if hasattr(r, "publish_time"))
    assert first.data == serialize(CLOUDS[0], encoding)[1] + (padding if any(padding) else b"")


@pytest.mark.parametrize("row_step", [0, 7, 1 << 31])
def test_a_wrong_row_step_is_compressed_and_comes_back(tmp_path, row_step):
    bag = write_mcap(tmp_path / "a.mcap", drive([replace(c, row_step=row_step) for c in CLOUDS]))
    small, restored = there_and_back(bag, "--precision", 0)
    assert {row[0] for row in stored(small)} == {"/points/serlic", "/chatter"}
    assert stored(restored) == stored(bag)


def test_a_bag_of_malformed_clouds_alone(tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", drive([MALFORMED] * 2))
    assert stored(there_and_back(bag)[1]) == stored(bag)


def record(database, count):
    rows = [(5000 + n, serialize(CLOUDS[0])[1]) for n in range(count)]
    database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", rows)
    database.commit()


def test_a_link_to_a_database_with_a_log(tmp_path):
    live = write_db3(tmp_path / "live.db3", drive(CLOUDS[:1] * 5))
    with closing(sqlite3.connect(live)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        record(database, 25)
        for ending in ("", "-wal"):
            shutil.copy(f"{live}{ending}", tmp_path / f"crashed.db3{ending}")
    (tmp_path / "link.db3").symlink_to("crashed.db3")
    restored = there_and_back(tmp_path / "link.db3")[1]
    assert [row[0] for row in stored(restored)].count("/points") == 30

    log = bytearray((tmp_path / "crashed.db3-wal").read_bytes())
    for position in (len(log) // 2, 0):
        log[position] ^= 1
        (tmp_path / "crashed.db3-wal").write_bytes(log)
        (tmp_path / "small_link.db3").unlink()
        assert "-wal file is damaged" in never_exit_0(tmp_path / "link.db3")


@pytest.mark.parametrize("journal", ["MEMORY", "WAL"])
@pytest.mark.parametrize("name", ["bag", "other"])
def test_a_bag_that_is_still_being_recorded(tmp_path, journal, name):
    bag = write_rosbag2(tmp_path / "bag", drive(), "SQLITE3").rename(tmp_path / name)
    description, small = (
        (bag / "metadata.yaml").rename(tmp_path / "later"),
        tmp_path / f"small_{name}",
    )
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.execute(f"PRAGMA journal_mode = {journal}")
        record(database, 2)
        assert "unfinished" in never_exit_0(bag)
        record(database, 2)
    if name == "bag":  # the name alone tells it, as for a recorder on another machine
        assert "unfinished" in run("compress", bag, small, "--force", status=3).stderr
    description.rename(bag / "metadata.yaml")
    assert len(list(read(there_and_back(bag)[1]))) == 7


def test_a_file_that_changes_while_it_is_read(tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", drive())
    report = compress(bag, tmp_path / "b.mcap", progress=lambda *_: bag.touch())
    assert "changed while it was read" in report.results[0].damage[0]


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_a_zstd_bag_that_has_been_played(tmp_path, storage):
    bag = write_rosbag2(tmp_path / "bag", drive(), storage, "FILE")
    (packed,) = bag.glob("*.zstd")
    with zstandard.open(packed) as stream:
        packed.with_suffix("").write_bytes(plain := stream.read())
    small, _ = there_and_back(bag)
    assert {path.name for path in small.iterdir()} == {"metadata.yaml", packed.name}

    packed.with_suffix("").write_bytes(plain + b"edited")
    run("verify", bag, small, status=4)
    compress(bag, small, force=True)
    assert (small / packed.stem).read_bytes() == plain + b"edited"

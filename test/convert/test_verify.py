import shutil
import sqlite3
from contextlib import closing

import pytest

from samples import CLOUDS, drive, write_kitti, write_mcap, write_ros1, write_rosbag2
from serlic_ros import encode
from serlic_ros.convert import compress, verify
from serlic_ros.io import scans
from serlic_ros.io.bags.mcap_file import McapFile
from serlic_ros.io.bags.ros1_file import Ros1File
from serlic_ros.io.bags.sqlite_file import SqliteFile

FRAMES = [(cloud, encode(cloud), b"") for cloud in CLOUDS]
GOOD = [(f"{t}/serlic" if t == "/points" else t, content) for t, content in drive(FRAMES)]


def problems(original, output):
    """Those of its contents."""
    shutil.copystat(original, output)
    return "\n".join(verify(original, output).problems)


@pytest.mark.parametrize("precision", [0.001, 0.05])
def test_errors_and_counts(tmp_path, precision):
    bag = write_mcap(tmp_path / "a.mcap", drive())
    compress(bag, tmp_path / "b.mcap", precision=precision)
    verdict = verify(bag, tmp_path / "b.mcap")
    points, chatter = verdict.topics["/points"], verdict.topics["/chatter"]
    assert (verdict.broken, points.precision, points.frames) == (0, precision, 3)
    assert (points.original, points.compressed, chatter.original, chatter.compressed) == (3,) * 4
    assert points.largest_error["x"] == pytest.approx(precision / 2, rel=0.03)
    assert points.largest_error["intensity"] == 0


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        (GOOD[:-1], "/chatter had 3 messages, but has 2"),
        ([*GOOD, GOOD[0]], "/points had 3 messages, but has 4"),
        ([*GOOD, ("/new", "text")], "/new is not in the original"),
        ([*GOOD[:-1], ("/chatter", "other")], "its bytes changed"),
        ([GOOD[1], GOOD[0], *GOOD[2:]], "in its place"),
        ([(GOOD[0][0], FRAMES[1]), *GOOD[1:]], "header was"),
        ([(GOOD[0][0], (CLOUDS[0], FRAMES[1][1], b"")), *GOOD[1:]], "came back as"),
        ([(GOOD[0][0], (CLOUDS[0], FRAMES[0][1][:-1], b"")), *GOOD[1:]], "damaged"),
    ],
)
def test_a_changed_bag(tmp_path, messages, problem):
    bag = write_mcap(tmp_path / "a.mcap", drive())
    assert problems(bag, write_mcap(tmp_path / "b.mcap", GOOD)) == ""
    assert problem in problems(bag, write_mcap(tmp_path / "b.mcap", messages))


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (b"pitch: 0.1", b"pitch: 0.2", "calibration.yaml"),
        (b"rover", b"other", "robot"),
        (b"\2\0\0\0me", b"\2\0\0\0us", "QoS"),
    ],
)
def test_changed_attachments_metadata_and_qos(tmp_path, old, new, problem):
    bag = write_mcap(tmp_path / "a.mcap", drive())
    small = write_mcap(tmp_path / "b.mcap", GOOD, enable_crcs=False)
    small.write_bytes(small.read_bytes().replace(old, new))
    assert problem in problems(bag, small)


def test_a_folder_with_a_wrong_or_missing_file(tmp_path):
    for number, cloud in enumerate(CLOUDS):
        write_kitti(tmp_path / f"in/{number}.bin", cloud)
    (tmp_path / "in/poses.txt").write_text("1")
    compress(tmp_path / "in", out := tmp_path / "out")
    (out / "1.bin.serlic").replace(out / "0.bin.serlic")
    (out / "poses.txt").write_text("2")
    found = problems(tmp_path / "in", out)
    assert all(name in found for name in ("0.bin", "1.bin", "poses.txt"))
    assert "2.bin" not in found


def test_a_link_to_the_original_proves_nothing(tmp_path):
    bag = write_mcap(write_kitti(tmp_path / "in/a.bin").with_name("a.mcap"), drive())
    assert "the original itself" in problems(bag, bag)
    compress(tmp_path / "in", tmp_path / "out")
    (tmp_path / "out/a.mcap").unlink()
    (tmp_path / "out/a.mcap").symlink_to(bag)
    assert "the original itself" in problems(tmp_path / "in", tmp_path / "out")


@pytest.mark.parametrize("kind", [McapFile, Ros1File, SqliteFile])
def test_a_reader_that_drops_a_message_is_caught(tmp_path, monkeypatch, kind):
    bag = {
        McapFile: lambda: write_mcap(tmp_path / "a.mcap", drive()),
        Ros1File: lambda: write_ros1(tmp_path / "a.bag", drive()),
        SqliteFile: lambda: write_rosbag2(tmp_path / "a", drive(), "SQLITE3"),
    }[kind]()
    records = kind.records
    monkeypatch.setattr(
        kind,
        "records",
        lambda self: (r for r in records(self) if getattr(r, "log_time", 0) != 1005),
    )
    compress(bag, small := tmp_path / f"small_{bag.name}")
    assert "it holds 6 messages, which are not the 5" in problems(bag, small)


@pytest.mark.parametrize("precision", [0, 0.001])
@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_a_reader_that_changes_a_scan_is_caught(tmp_path, monkeypatch, encoding, precision):
    head = f"FIELDS x t\nSIZE 4 4\nTYPE F F\nPOINTS 1\nDATA {encoding}\n".encode()
    body = b"1.5 2.25\n" if encoding == "ascii" else b"\0\0\xc0?\0\0\x10@"
    (tmp_path / "a.pcd").write_bytes(head + body)
    parse = scans._PARSERS[".pcd"]
    wrong = head + body.replace(b"25", b"26").replace(b"\x10", b"\x11")
    monkeypatch.setitem(scans._PARSERS, ".pcd", lambda _: parse(wrong))
    compress(tmp_path / "a.pcd", tmp_path / "a.serlic", precision=precision)
    assert "it differs from" in problems(tmp_path / "a.pcd", tmp_path / "a.serlic")


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("DELETE FROM notes", "a row of the table notes"),
        ("DROP VIEW recent", "the view recent"),
        ("DROP TRIGGER noting", "the trigger noting"),
        ("PRAGMA user_version = 1", "the database's version"),
    ],
)
def test_all_else_in_a_database_is_kept_and_checked(tmp_path, script, problem):
    (bag,) = write_rosbag2(tmp_path / "bag", drive(), "SQLITE3").glob("*.db3")
    with closing(sqlite3.connect(bag)) as database:
        database.executescript(
            "CREATE TABLE notes(text); INSERT INTO notes VALUES ('rain'); PRAGMA user_version = 7;"
            "CREATE VIEW recent AS SELECT max(id) FROM messages;"
            "CREATE TRIGGER noting AFTER INSERT ON messages BEGIN DELETE FROM notes; END"
        )
    compress(bag, small := tmp_path / "small.db3")
    assert problems(bag, small) == ""
    with closing(sqlite3.connect(small)) as database:
        database.executescript(script)
    assert problem in problems(bag, small)


@pytest.mark.parametrize(("old", "new"), [("site", "place"), ("depth: 7", "depth: 8")])
def test_a_changed_description(tmp_path, old, new):
    compress(bag := write_rosbag2(tmp_path / "bag", drive()), small := tmp_path / "small")
    text = (small / "metadata.yaml").read_text()
    (small / "metadata.yaml").write_text(text.replace(old, new))
    assert "rosbag2's description" in problems(bag, small)

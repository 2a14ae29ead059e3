import shutil
import sqlite3
from contextlib import closing

import pytest
from mcap.writer import CompressionType

from samples import (
    CLOUDS,
    drive,
    serialize,
    snapshot,
    stored,
    write_mcap,
    write_ros1,
    write_rosbag2,
    write_split,
)
from serlic_ros import encode, read
from serlic_ros.convert import compress, decompress, verify
from serlic_ros.errors import ReadError

MANY = drive(CLOUDS * 10)


def write_db3(path, messages=MANY):
    return next(write_rosbag2(path.with_suffix(""), messages, "SQLITE3").glob("*.db3")).rename(path)


WRITERS = {
    "one_chunk.mcap": lambda path: write_mcap(path, MANY),
    "no_chunks.mcap": lambda path: write_mcap(path, MANY, use_chunking=False),
    "one_chunk.bag": lambda path: write_ros1(path, MANY),
    "zstd.mcap": lambda path: write_mcap(
        path, MANY, compression=CompressionType.ZSTD, chunk_size=9
    ),
    "lz4.bag": lambda path: write_ros1(path, MANY, "LZ4", chunk_size=9),
    "a.db3": write_db3,
}


def rescue(bag):
    """The damage found, and the messages that come back from compressing the bag."""
    small, restored = bag.with_name(f"small_{bag.name}"), bag.with_name(f"restored_{bag.name}")
    before = snapshot(bag)
    (result,) = compress(bag, small, precision=0).results
    verdict = verify(bag, small)
    assert (verdict.broken, verdict.damage) == (0, result.damage)
    assert not decompress(small, restored).results[0].damage
    assert snapshot(bag) == before
    return result.damage, stored(restored)


@pytest.mark.parametrize("name", WRITERS)
def test_a_bag_cut_short_gives_its_whole_messages(tmp_path, name):
    bag = WRITERS[name](tmp_path / name)
    original, data = stored(bag), bag.read_bytes()
    bag.write_bytes(data[: len(data) * 6 // 10])
    damage, rescued = rescue(bag)
    assert "cut short" in damage[-1]
    assert len(rescued) > len(original) // 2
    assert rescued == original[: len(rescued)]
    if "chunk" in name:
        assert bag.read_bytes().count(CLOUDS[0].data) == [r[-1] for r in rescued].count(
            original[0][-1]
        )

    clouds = []
    with pytest.raises(ReadError, match="cut short"):
        clouds.extend(read(bag))
    assert len(clouds) == sum(row[0] == "/points" for row in rescued)


@pytest.mark.parametrize("name", ["one_chunk.mcap", "zstd.mcap", "one_chunk.bag", "a.db3"])
def test_no_cut_gives_a_wrong_cloud_or_goes_unnoticed(tmp_path, name):
    bag = WRITERS[name](tmp_path / name)
    data, size = bag.read_bytes(), bag.stat().st_size
    for end in (*range(0, 200, 7), *range(200, size, size // 41), *range(size - 200, size - 8, 7)):
        bag.write_bytes(data[:end])
        clouds = []
        with pytest.raises(ReadError):
            clouds.extend(read(bag))
        assert clouds == (CLOUDS * 10)[: len(clouds)]


def test_a_database_cut_before_its_inner_pages(tmp_path):
    messages = [("/points", CLOUDS[0]), *(("/chatter", f"{n:1500}") for n in range(3000))]
    bag = write_db3(tmp_path / "a.db3", messages)
    bag.write_bytes(bag.read_bytes()[: 300 * 4096])
    texts = [serialize(text)[1] for _, text in messages[1:]]
    expected = [text for text in texts[:700] if text in bag.read_bytes()]
    assert len(expected) > 500
    assert [row[-1] for row in rescue(bag)[1][1:]] == expected


def test_a_database_whose_last_messages_are_in_its_log(tmp_path):
    live = write_db3(tmp_path / "live.db3", drive())
    with closing(sqlite3.connect(live)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages VALUES (7, 1, 5000, ?)", [serialize(CLOUDS[0])[1]])
        database.commit()
        (tmp_path / "in").mkdir()
        for ending in ("", "-wal", "-shm"):
            shutil.copy(f"{live}{ending}", tmp_path / f"in/a.db3{ending}")
    before = snapshot(tmp_path / "in")
    (result,) = compress(tmp_path / "in", tmp_path / "out").results
    assert (result.frames, len(stored(tmp_path / "out/a.db3"))) == (4, 7)
    assert snapshot(tmp_path / "in") == before


def test_a_ros1_bag_that_was_never_closed(tmp_path):
    data = bytearray(write_ros1(tmp_path / "whole.bag", drive()).read_bytes())
    last = data.rindex(b"n2") + 2
    for key, size in ((b"index_pos=", 8), (b"size=", 8)):  # the chunk's length follows its size
        start = data.index(key) + len(key)
        data[start : start + size] = bytes(size)
    (tmp_path / "a.bag.active").write_bytes(data[:last])
    (result,) = compress(tmp_path / "a.bag.active", tmp_path / "small.bag").results
    assert (result.messages, len(stored(tmp_path / "small.bag"))) == (6, 6)
    assert "no index" in result.damage[0]


@pytest.mark.parametrize("noise", [b"\0" * 15_000, b"oops"], ids=["hole", "flip"])
def test_damage_in_the_middle_costs_only_its_chunks(tmp_path, noise):
    bag = write_mcap(tmp_path / "a.mcap", MANY, chunk_size=9)
    original, data = stored(bag), bag.read_bytes()
    start = data.index(CLOUDS[1].data) + 99
    bag.write_bytes(data[:start] + noise + data[start + len(noise) :])
    damage, rescued = rescue(bag)
    assert "fails its checksum" in damage[0]
    assert len(original) - 4 <= len(rescued) < len(original)
    assert all(row in original for row in rescued)


def test_a_ros1_topic_outlives_the_chunk_that_declared_it(tmp_path):
    bag = write_ros1(tmp_path / "a.bag", MANY, "BZ2", chunk_size=9)
    original = stored(bag)
    bag.write_bytes(bag.read_bytes().replace(b"BZh9", b"oops", 1))
    (damage,), rescued = rescue(bag)
    assert "chunk" in damage
    assert rescued == original[1:]


@pytest.mark.parametrize("loss", [lambda path: path.write_bytes(b""), lambda path: path.unlink()])
def test_a_lost_split_costs_no_other(tmp_path, loss):
    bag = write_split(tmp_path / "bag", [drive(), drive(), drive()])
    loss(bag / "bag_1.mcap")
    (damage,), rescued = rescue(bag)
    assert "bag_1.mcap" in damage
    assert len(rescued) == 12


def test_a_damaged_frame_passes_through_undecoded(tmp_path):
    frames = [encode(cloud, 0) for cloud in CLOUDS]
    frames[1] = frames[1][:-9]
    live = [("/points/serlic", (c, frame, b"")) for c, frame in zip(CLOUDS, frames, strict=True)]
    (result,) = decompress(write_mcap(tmp_path / "a.mcap", live), tmp_path / "b.mcap").results
    assert "1 on /points/serlic" in result.damage[0]
    assert [row[0] for row in stored(tmp_path / "b.mcap")] == [
        "/points",
        "/points/serlic",
        "/points",
    ]

"""rosbags writes the messages and reads them back, point by point."""

import hashlib
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from archives import run
from bag_kinds import KINDS, description

import golden
import samples
from samples import CLOUDS, LIVOX_PACKAGES, Livox, drive, serialize, stored, typestore, write_mcap
from serlic_ros import read
from serlic_ros.cloud import Header, Time
from serlic_ros.convert import compress, decompress, summarize, verify
from serlic_ros.errors import CloudError
from serlic_ros.io.bags.message_types import retyped, type_hash
from serlic_ros.io.bags.messages import parse_cloud, serialize_cloud
from serlic_ros.io.bags.records import Topic

KIND = "livox_ros_driver2/msg/CustomMsg"
EMPTY = replace(CLOUDS[0], width=0, data=b"")


def test_the_definitions_have_the_hashes_of_the_drivers_own():
    topic = Topic("", "a/B", "ros1", properties=(("md5sum", "?"),))
    assert retyped(topic, "", KIND).properties == (("md5sum", "e4d6829bdfe657cb6c21a746c86b21a6"),)
    assert type_hash("livox_interfaces/msg/CustomMsg") == (
        "RIHS01_ad971e88470fa4f49db44cbdff48ede5bb37bc9bb9b05a1dec358e912267180c"
    )


@pytest.mark.parametrize("number", range(len(KINDS)), ids=list(KINDS))
def test_every_kind_of_bag_comes_back_as_it_was(tmp_path, number):
    name, package = list(KINDS)[number], LIVOX_PACKAGES[number % 3]
    contents = [Livox(cloud, package) for cloud in (*CLOUDS, EMPTY)]
    bag, small, restored = tmp_path / name, tmp_path / "small" / name, tmp_path / "new" / name
    bag = KINDS[name](bag, drive(contents))
    (result,) = compress(bag, small, precision=0).results
    assert (result.frames, result.warnings) == (4, [])
    assert verify(bag, small).problems == []
    decompress(small, restored)
    assert stored(restored) == stored(bag)
    if bag.is_dir():
        assert description(restored / "metadata.yaml") == description(bag / "metadata.yaml")
    for path in (bag, small):
        assert [c.points.tolist() for c in read(path, "/points")] == [c.rows() for c in contents]
        assert summarize(path).topics[-1].points == sum(cloud.width for cloud in CLOUDS)


@pytest.mark.parametrize("fields", [None, "x,y,z,offset_time,reflectivity,line"])
def test_only_the_coordinates_move_and_what_is_left_out_is_zero(tmp_path, fields):
    bag = write_mcap(tmp_path / "a.mcap", [("/livox", Livox(CLOUDS[0])), ("/points", CLOUDS[0])])
    compress(bag, small := tmp_path / "b.mcap", precision=0.01, fields=fields, topics="/livox")
    assert verify(bag, small, fields=fields).problems == []
    decompress(small, tmp_path / "c.mcap")
    message = typestore().deserialize_cdr(stored(tmp_path / "c.mcap")[0][-1], KIND)
    assert (message.timebase, message.point_num) == (2**63 + 5, CLOUDS[0].width + 1)
    assert (message.lidar_id, *message.rsvd) == (192, 1, 2, 3)
    expected = np.array(Livox(CLOUDS[0]).rows()) * [1, 1, 1, 1, 1, not fields, 1]
    error = np.abs([[*vars(point).values()][:7] for point in message.points] - expected).max(axis=0)
    assert 0 < error[1:4].max() < 0.00501
    assert not error[[0, 4, 5, 6]].any()
    run("view", small, "--topic", "/livox", "-o", tmp_path / "a.png")


def test_verify_sees_another_timebase(tmp_path):
    bag, other = (
        write_mcap(tmp_path / f"{n}.mcap", drive([Livox(CLOUDS[0], timebase=n)])) for n in (1, 2)
    )
    compress(other, tmp_path / "small.mcap")
    assert "a value beside its points" in verify(bag, tmp_path / "small.mcap").problems[0]


@pytest.mark.parametrize("length", range(9))
@pytest.mark.parametrize("is_little", [True, False])
@pytest.mark.parametrize("padding", [b"", b"\7", bytes(5)])
def test_any_alignment_byte_order_and_padding(length, is_little, padding):
    content = Livox(replace(CLOUDS[0], header=Header(Time(3, 4), "é" + "f" * length), width=3))
    message = typestore().deserialize_cdr(serialize(content)[1], KIND)
    data = bytes(typestore().serialize_cdr(message, KIND, little_endian=is_little)) + padding
    cloud, *rest = parse_cloud(data, "cdr", KIND)
    assert (cloud.header, cloud.points.tolist()) == (content.cloud.header, content.rows())
    assert serialize_cloud(cloud, "cdr", *rest) == data
    if not padding:  # as after rosbags-convert
        assert serialize_cloud(cloud, "ros1", 7, *rest[1:]) == serialize(content, "ros1")[1]
    for wrong in (
        data[:-7],
        data[:30],
        data + b"more",
        data + bytes(19),
        b"",
        b"\0\1" + b"\xff" * 40,
    ):
        with pytest.raises(CloudError, match="bytes are no livox_ros_driver2"):
            parse_cloud(wrong, "cdr", KIND)


def test_a_malformed_message_and_an_empty_topic_keep_their_type(tmp_path):
    bag = KINDS["bare.db3"](tmp_path / "a", [*drive(map(Livox, CLOUDS)), ("/idle", Livox(EMPTY))])
    with closing(sqlite3.connect(bag)) as database:
        database.executescript(
            "UPDATE messages SET data = substr(data, 1, 99) WHERE id = 1;"
            "DELETE FROM messages WHERE id = 7"
        )
    (result,) = compress(bag, tmp_path / "b.db3", precision=0).results
    assert ["/idle stays" in result.warnings[0], "malformed" in result.warnings[1]] == [True, True]
    assert verify(bag, tmp_path / "b.db3").problems == []
    decompress(tmp_path / "b.db3", tmp_path / "c.db3")
    assert stored(tmp_path / "c.db3") == stored(bag)
    assert summarize(tmp_path / "c.db3").topics == summarize(bag).topics


def test_a_fork_with_another_layout_is_left_alone_with_a_warning(tmp_path):
    bag = samples.write_ros1(tmp_path / "a.bag", [("/fork", Livox(CLOUDS[0])), *drive()])
    bag.write_bytes(
        bag.read_bytes().replace(b"uint32 offset_time\nfloat32 x", b"float32 x\nuint32 offset_time")
    )
    (result,) = compress(bag, tmp_path / "b.bag").results
    assert (result.frames, len(result.warnings)) == (3, 1)
    assert "/fork stays as it is" in result.warnings[0]
    assert verify(bag, tmp_path / "b.bag").problems == []


def test_a_stored_bag_gives_its_original_message(tmp_path):
    decompress(golden.FOLDER / "bags/livox-v2.mcap", tmp_path / "restored.mcap")
    digest = hashlib.sha256(stored(tmp_path / "restored.mcap")[0][-1]).hexdigest()
    assert digest == "c498fe6c2e1c995ec5365bb8cf0d83722f6b0b93eeef054ec458cebf91dc604d"

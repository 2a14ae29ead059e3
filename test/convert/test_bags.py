import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from bag_kinds import KINDS, description
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader
from rosbags.typesys import get_types_from_msg
from ruamel.yaml import YAML

import samples
from samples import (
    CLOUD,
    CLOUDS,
    COMPRESSED,
    MALFORMED,
    drive,
    forget_models,
    snapshot,
    stored,
    typestore,
    write_mcap,
    write_own_model,
    write_rosbag2,
    write_split,
)
from serlic_ros import encode, read
from serlic_ros.compare import broken_promises
from serlic_ros.convert import compress, decompress, summarize, verify
from serlic_ros.errors import MissingModelError, ReadError
from serlic_ros.io.bags.message_types import COMPRESSED_FIELDS


def counts(info):
    return {
        e["topic_metadata"]["name"]: e["message_count"] for e in info["topics_with_message_count"]
    }


@pytest.mark.parametrize("malformed", [[], [MALFORMED]], ids=["sound", "malformed"])
@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_bag_comes_back(tmp_path, name, malformed):
    bag = KINDS[name](tmp_path / name, drive([CLOUDS[0], *malformed, *CLOUDS[1:]]))
    small, restored = tmp_path / "small é #1" / name, tmp_path / "restored" / name
    before = snapshot(tmp_path)
    (result,) = compress(bag, small, precision=0).results
    assert (result.frames, result.messages) == (3, 6 + 2 * len(malformed))
    assert ["100 bytes" in text for text in result.warnings] == [True] * len(malformed)
    assert not verify(bag, small).broken
    decompress(small, restored)
    assert before.items() <= snapshot(tmp_path).items()
    assert stored(restored) == stored(bag)

    small = small.parent.rename(tmp_path / "small") / name  # rosbags cannot open a path with "#"
    expected = Counter({("/points/serlic", COMPRESSED): 3, ("/points", CLOUD): len(malformed)})
    assert Counter(row[:2] for row in stored(small) if row[0] != "/chatter") == expected
    assert [row[3:5] for row in stored(small)] == [row[3:5] for row in stored(bag)]
    if bag.is_dir():
        assert counts(description(small / "metadata.yaml"))["/points/serlic"] == 3
        assert description(restored / "metadata.yaml") == description(bag / "metadata.yaml")
        assert snapshot(restored).keys() == snapshot(bag).keys()


@pytest.mark.parametrize("name", ["plain.mcap", "plain.bag", "sqlite"])
def test_the_messages_are_those_of_the_encoder_node(tmp_path, name):
    encoding = "ros1" if name.endswith(".bag") else "cdr"
    compress(KINDS[name](tmp_path / name, drive()), small := tmp_path / f"small_{name}")
    rows = [row for row in stored(small) if row[1] == COMPRESSED]
    assert [row[-1] for row in rows] == [
        samples.serialize((cloud, encode(cloud), b""), encoding, sequence)[1]
        for sequence, cloud in enumerate(CLOUDS, 1)
    ]
    types = typestore(encoding)
    assert rows[0][2] in (types.hash_rihs01(COMPRESSED), types.generate_msgdef(COMPRESSED)[1], "")
    for cloud, restored in zip(CLOUDS, read(small, "/points"), strict=True):
        assert not broken_promises(cloud, restored, 0.001)


def test_the_definition_is_that_of_the_msg_file():
    texts = COMPRESSED_FIELDS, (samples.ROOT / "msg/CompressedCloud.msg").read_text()
    assert get_types_from_msg(texts[0], COMPRESSED) == get_types_from_msg(texts[1], COMPRESSED)


@pytest.mark.parametrize("encoding", ["cdr", "ros1"])
@pytest.mark.parametrize("options", [{}, {"use_chunking": False, "repeat_channels": False}])
def test_mcap_keeps_its_times_attachments_and_metadata(tmp_path, encoding, options):
    def contents(path):
        with path.open("rb") as stream:
            reader = make_reader(stream, validate_crcs=True)
            messages = [
                (schema.name, schema.data, channel.metadata, vars(message) | {"channel_id": 0})
                for schema, channel, message in reader.iter_messages()
            ]
            extras = [*reader.iter_attachments(), *reader.iter_metadata()]
            return reader.get_header().profile, messages, extras

    compress(
        write_mcap(tmp_path / "a.mcap", drive(), encoding, **options),
        tmp_path / "b.mcap",
        precision=0,
    )
    decompress(tmp_path / "b.mcap", tmp_path / "c.mcap")
    expected = contents(write_mcap(tmp_path / "indexed.mcap", drive(), encoding))
    assert contents(tmp_path / "c.mcap") == expected
    assert len(expected[2]) == 2


def test_the_description_inside_a_file_follows(tmp_path):
    for storage in ("MCAP", "SQLITE3"):
        bag = write_rosbag2(tmp_path / storage, drive([*CLOUDS, MALFORMED]), storage)
        compress(bag, tmp_path / "small" / storage)
    with (tmp_path / "small/MCAP/MCAP.mcap").open("rb") as stream:
        texts = [next(make_reader(stream).iter_metadata()).metadata["serialized_metadata"]]
    with closing(sqlite3.connect(tmp_path / "small/SQLITE3/SQLITE3.db3")) as database:
        texts += database.execute("SELECT metadata FROM metadata").fetchone()
    for text in texts:
        assert counts(YAML().load(text)) == {"/points/serlic": 3, "/points": 1, "/chatter": 4}


def test_chosen_topics(tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", [("/front", CLOUDS[0]), ("/rear", CLOUDS[1])])
    compress(bag, tmp_path / "b.mcap", topics=["rear"])
    assert [row[0] for row in stored(tmp_path / "b.mcap")] == ["/front", "/rear/serlic"]
    compress(tmp_path / "b.mcap", tmp_path / "c.mcap")
    decompress(tmp_path / "c.mcap", tmp_path / "d.mcap", topics=["/front"])
    assert [row[0] for row in stored(tmp_path / "d.mcap")] == ["/front", "/rear/serlic"]
    with pytest.raises(ReadError, match="no clouds on /top; the bag has them on /front, /rear"):
        compress(bag, tmp_path / "e.mcap", topics=["/top"])
    (result,) = compress(bag, tmp_path / "e.mcap", topics=["/rear", "/top"]).results
    assert result.warnings == ["no clouds on /top"]


def test_topics_that_would_collide_stay_apart(tmp_path):
    frame = CLOUDS[0], encode(CLOUDS[0]), b""
    bag = write_mcap(tmp_path / "a.mcap", [("/a", CLOUDS[0]), ("/a/serlic", frame), ("/z", frame)])
    decompress(bag, tmp_path / "b.mcap")
    assert [row[0] for row in stored(tmp_path / "b.mcap")] == ["/a", "/a/decoded", "/z/decoded"]
    with pytest.raises(ReadError, match="/a stays as it is, since the bag has /a/serlic"):
        compress(bag, tmp_path / "c.mcap")


def test_each_split_and_scan_holds_the_users_model(tmp_path, model_folder):
    model = write_own_model(tmp_path / "own.safetensors")
    (tmp_path / "in").mkdir()
    write_split(tmp_path / "in/bag", [drive(), drive()])
    samples.write_kitti(tmp_path / "in/scan.bin")
    compress(tmp_path / "in", tmp_path / "out", model=model)
    for name, frames in (("bag/bag_0.mcap", 3), ("bag/bag_1.mcap", 3), ("scan.bin.serlic", 1)):
        forget_models(model_folder)
        assert (tmp_path / "out" / name).read_bytes().count(model.read_bytes()) == min(frames, 2)
        assert len(list(read(tmp_path / "out" / name))) == frames
    assert "your own, included" in summarize(tmp_path / "out").topics[0].models.values()


@pytest.mark.parametrize("has_description", [True, False])
def test_a_live_recording_gets_its_model_late(tmp_path, model_folder, has_description):
    model = write_own_model(tmp_path / "own.safetensors")
    live = [(cloud, encode(cloud, 0, model), b"") for cloud in CLOUDS]
    live[-1] = *live[-1][:2], model.read_bytes()
    bag = write_split(tmp_path / "bag", [[("/points/serlic", message)] for message in live])
    if not has_description:
        (bag / "metadata.yaml").unlink()
    forget_models(model_folder)
    assert list(read(bag)) == CLOUDS
    forget_models(model_folder)
    decompress(bag, tmp_path / "restored")
    assert list(read(tmp_path / "restored", "/points")) == CLOUDS

    forget_models(model_folder)
    with pytest.raises(MissingModelError, match=r"bag_0\.mcap"):
        decompress(bag / "bag_0.mcap", tmp_path / "first.mcap")
    decompress(bag / "bag_0.mcap", tmp_path / "first.mcap", model=model)
    assert list(read(tmp_path / "first.mcap")) == CLOUDS[:1]


def test_real_files(real_data, tmp_path):
    results = compress(real_data / "files", tmp_path / "small").results
    assert Counter(result.status for result in results) == {"converted": 6, "copied": 2}
    assert all("holds no clouds" in r.warnings[0] for r in results if r.status == "copied")
    assert not verify(real_data / "files", tmp_path / "small").broken
    decompress(tmp_path / "small", tmp_path / "restored")
    pairs = list(zip(read(real_data / "files"), read(tmp_path / "restored"), strict=True))
    assert [len(a.points) for a, _ in pairs] == [15258, 80787, 25572, 34108, 69792, 131072, 131072]
    assert not any(broken_promises(*pair, 0.001) for pair in pairs)


@pytest.mark.parametrize("malformed", [[], [MALFORMED]], ids=["sound", "malformed"])
@pytest.mark.parametrize("name", ["plain.bag", "plain.mcap", "sqlite"])
def test_the_definition_comes_back_word_for_word(tmp_path, monkeypatch, name, malformed):
    types = typestore("ros1" if name.endswith(".bag") else "cdr")
    generate = types.generate_msgdef

    def commented(*arguments, **options):
        text, md5 = generate(*arguments, **options)
        return f"# Größe = 1\n{text}", md5

    def definitions(path):
        with AnyReader([path]) as reader:
            return sorted((c.topic, c.msgdef.data, c.digest) for c in reader.connections)

    monkeypatch.setattr(types, "generate_msgdef", commented)
    bag = KINDS[name](tmp_path / name, drive([*CLOUDS, *malformed]))
    compress(bag, small := tmp_path / "small" / name)
    assert verify(bag, small).problems == []
    decompress(small, restored := tmp_path / "restored" / name)
    assert definitions(restored) == definitions(bag)
    assert "Größe" in definitions(bag)[1][1]
    assert all(b"serlic_source" not in data for data in snapshot(restored).values())


def test_rosbag_can_rewrite_a_ros1_header_without_harming_the_first_chunk(tmp_path):
    compress(samples.write_ros1(tmp_path / "a.bag", drive()), tmp_path / "b.bag")
    assert (tmp_path / "b.bag").read_bytes()[13 + 4104 + 4 :].startswith(b"\4\0\0\0op=\5")

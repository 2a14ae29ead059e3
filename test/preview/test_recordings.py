"""Previews in bags and files."""

import json

import pytest
from typer.testing import CliRunner

import serlic_ros
from previews import street
from samples import stored, write_mcap
from serlic_ros import convert
from serlic_ros.cli import app
from serlic_ros.errors import ReadError
from serlic_ros.io.reader import read_entries
from serlic_ros.io.scans.packed import PackedScan, pack
from serlic_ros.preview import PreviewEncoder

TOPIC = "/points/serlic_limited"
CLOUDS = [street(frame) for frame in range(7)]


@pytest.fixture(scope="module")
def frames():
    encoder = PreviewEncoder(voxel=0.3)
    return [encoder(cloud, key=number == 3) for number, cloud in enumerate(CLOUDS)]


@pytest.fixture(scope="module")
def views(frames):
    return list(serlic_ros.decode_stream(frames))


def messages(frames, topic=TOPIC):
    return [(topic, (cloud, frame, b"")) for cloud, frame in zip(CLOUDS, frames, strict=True)]


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def test_each_topic_is_a_stream_of_its_own(frames, views, tmp_path):
    others = list(serlic_ros.preview_stream(CLOUDS, voxel=1))
    pairs = zip(messages(frames), messages(others, "/rear"), strict=True)
    bag = write_mcap(tmp_path / "two.mcap", [message for pair in pairs for message in pair])
    clouds = list(serlic_ros.read(bag))
    assert clouds[::2] == views
    assert clouds[1::2] == list(serlic_ros.decode_stream(others))


def test_entries_decode_in_any_order(frames, views, tmp_path):
    entries = list(read_entries(write_mcap(tmp_path / "a.mcap", messages(frames))))
    assert [entries[n].cloud() for n in (6, 2, 2, 0, 4, 1)] == [
        views[n] for n in (6, 2, 2, 0, 4, 1)
    ]


def test_a_recording_that_starts_late_is_read_from_its_first_key_frame(frames, views, tmp_path):
    full = (TOPIC, (CLOUDS[0], serlic_ros.encode(CLOUDS[0], 0), b""))
    bag = write_mcap(tmp_path / "late.mcap", [*messages(frames)[1:5], full, *messages(frames)[5:]])
    expected = [*views[3:5], CLOUDS[0], *views[5:]]
    with pytest.warns(UserWarning, match="left out 2 previews"):
        assert list(serlic_ros.read(bag)) == expected

    (result,) = convert.decompress(bag, restored := tmp_path / "restored.mcap").results
    assert (result.frames, result.previews, result.precisions) == (5, 4, {0: 1})
    assert not result.damage
    assert "2 previews" in result.warnings[0]
    assert list(serlic_ros.read(restored, TOPIC + "/decoded")) == expected
    assert len(stored(restored)) == len(stored(bag))


def test_a_damaged_preview_is_damage(frames, tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", messages([frames[0], frames[1][:-1], *frames[2:]]))
    (result,) = convert.decompress(bag, tmp_path / "b.mcap").results
    assert result.previews == 5
    assert "1 on " + TOPIC in result.damage[0]


def test_saved_frames_are_read_in_turn(frames, views, tmp_path):
    for number, frame in enumerate(frames):
        (tmp_path / f"{number}.serlic").write_bytes(frame)
    assert list(serlic_ros.read(tmp_path)) == views
    assert list(serlic_ros.read(tmp_path / "3.serlic")) == [views[3]]
    with pytest.raises(ReadError, match="need an earlier frame"):
        list(serlic_ros.read(tmp_path / "4.serlic"))


def test_info_and_view(frames, views, tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", messages(frames))
    assert "previews: 7, with voxels of 0.3;" in run("info", bag).output
    (topic,) = convert.summarize(bag).topics
    assert topic.points == sum(view.width for view in views)
    assert sum(topic.bits_by_field.values()) * topic.points == pytest.approx(
        8 * sum(map(len, frames))
    )

    shown = json.loads(run("view", bag, "--frame", 5, "-o", tmp_path / "a.png", "--json").output)
    assert sum(shown["bits_by_field"].values()) * views[5].width == pytest.approx(
        8 * len(frames[5])
    )
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_verify_never_passes_a_preview_even_one_that_decodes_to_its_original(views, tmp_path):
    frame = PreviewEncoder(voxel=0.3)(views[0].points[["x", "y", "z"]])
    cloud = serlic_ros.decode(frame)
    original = write_mcap(tmp_path / "a.mcap", [("/points", cloud)])
    small = write_mcap(tmp_path / "b.mcap", [("/points/serlic", (cloud, frame, b""))])
    assert "is a preview" in convert.verify(original, small).problems[0]
    assert run("verify", original, small).exit_code == 4

    (scan := tmp_path / "a.bin").write_bytes(views[0].data)
    frame = PreviewEncoder(voxel=0.3)(views[0])
    (packed := tmp_path / "a.bin.serlic").write_bytes(pack(PackedScan(frame, ".bin")))
    assert "is a preview" in convert.verify(scan, packed).problems[0]

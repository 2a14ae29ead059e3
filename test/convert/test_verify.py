import pytest

from samples import CLOUDS, drive, write_kitti, write_mcap
from serlic_ros import encode
from serlic_ros.convert import compress, verify
from serlic_ros.errors import ReadError

FRAMES = [(cloud, encode(cloud), b"") for cloud in CLOUDS]
GOOD = [(f"{t}/serlic" if t == "/points" else t, content) for t, content in drive(FRAMES)]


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
    assert not verify(bag, write_mcap(tmp_path / "b.mcap", GOOD)).broken
    assert problem in "\n".join(verify(bag, write_mcap(tmp_path / "b.mcap", messages)).problems)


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
    assert problem in verify(bag, small).problems[0]


def test_a_folder_with_a_wrong_or_missing_file(tmp_path):
    for number, cloud in enumerate(CLOUDS):
        write_kitti(tmp_path / f"in/{number}.bin", cloud)
    (tmp_path / "in/poses.txt").write_text("1")
    compress(tmp_path / "in", out := tmp_path / "out")
    (out / "1.bin.serlic").replace(out / "0.bin.serlic")
    (out / "poses.txt").write_text("2")
    problems = "\n".join(verify(tmp_path / "in", out).problems)
    assert all(name in problems for name in ("0.bin", "1.bin", "poses.txt"))
    assert "2.bin" not in problems


def test_a_plain_copy_proves_nothing(tmp_path):
    with pytest.raises(ReadError, match="holds no clouds that were compressed"):
        verify(write_mcap(tmp_path / "a.mcap", drive()), write_mcap(tmp_path / "b.mcap", drive()))

from pathlib import Path

import numpy as np
import pytest

from samples import CLOUDS, MALFORMED, drive, write_mcap
from serlic_ros import encode, read
from serlic_ros.errors import ReadError


def raw_scan(columns):
    """80 points: 1,280 or 1,600 bytes, and both sizes fit both layouts."""
    points = CLOUDS[0].points[:80]
    names = ["x", "y", "z", "intensity", "ring"][:columns]
    return np.stack([points[name].astype("<f4") for name in names], axis=1).tobytes()


def write_bag(path, clouds_by_topic, encoding="cdr"):
    messages = [(topic, cloud) for topic, clouds in clouds_by_topic.items() for cloud in clouds]
    return write_mcap(path, [("/chatter", "other"), *messages], encoding)


@pytest.mark.parametrize(("name", "columns"), [("a.bin", 4), ("a.pcd.bin", 5), ("é b.PCD.BIN", 5)])
def test_raw_scans(tmp_path, name, columns):
    (tmp_path / name).write_bytes(raw_scan(columns))
    (cloud,) = read(tmp_path / name)
    assert (cloud.width, len(cloud.fields), cloud.data) == (80, columns, raw_scan(columns))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("nuscenes.bin", raw_scan(5), "no scan of x,y,z,intensity.*--columns"),
        ("kitti.pcd.bin", raw_scan(4), "no scan of x,y,z,intensity,ring.*--columns"),
        ("short.bin", raw_scan(4)[:-3], "1277 bytes are no multiple of 16"),
        ("xyz_only.bin", raw_scan(3), "negative values"),
        ("notes.txt", b"text", "unknown file type"),
        ("text.mcap", b"this is no bag", "not MCAP"),
        ("empty.mcap", b"", "not MCAP"),
        ("text.bag", b"this is no bag", "not a ROS 1 bag"),
        ("text.db3", b"this is no bag", "not a sqlite3 bag"),
        ("empty.db3", b"", "not a sqlite3 bag"),
        ("text.mcap.zstd", b"this is no bag", "not zstd"),
        ("text.serlic", b"this is no scan", "not a .serlic file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_not_what_its_name_says(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ReadError, match=f"{name}.*{cause}"):
        list(read(tmp_path / name))


def test_nothing_to_read(tmp_path):
    with pytest.raises(ReadError, match="No such file"):
        list(read(tmp_path / "absent.mcap"))
    with pytest.raises(ReadError, match="folder holds no"):
        list(read(tmp_path))
    write_bag(tmp_path / "chatter.mcap", {})
    with pytest.raises(ReadError, match="no PointCloud2"):
        list(read(tmp_path))


@pytest.mark.parametrize("encoding", ["cdr", "ros1"])
def test_bag_topics(tmp_path, encoding):
    bag = write_bag(tmp_path / "a.mcap", {"/front": CLOUDS[:2], "/rear": CLOUDS[2:]}, encoding)
    assert list(read(bag)) == CLOUDS
    assert list(read(bag, topic="/rear")) == CLOUDS[2:]
    with pytest.raises(ReadError, match=r"no clouds on /top.*/front, /rear"):
        list(read(bag, topic="/top"))


def test_a_damaged_bag_is_an_error(tmp_path):
    bag = write_bag(tmp_path / "a.mcap", {"/front": CLOUDS})
    data = bag.read_bytes()
    middle = len(data) // 2
    for damaged in (data[:middle], data[:middle] + b"oops" + data[middle + 4 :]):
        bag.write_bytes(damaged)
        with pytest.raises(ReadError, match="damaged"):
            list(read(bag))


def test_a_malformed_cloud_is_left_out_with_a_warning(tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", drive([MALFORMED, *CLOUDS]))
    with pytest.warns(UserWarning, match="malformed.*100 bytes"):
        assert list(read(bag)) == CLOUDS


def test_a_topic_that_was_recorded_both_ways_is_read_once(tmp_path):
    both = {"/a": CLOUDS[:1], "/a/serlic": [(CLOUDS[1], encode(CLOUDS[1], 0), b"")]}
    bag = write_bag(tmp_path / "a.mcap", both)
    assert list(read(bag, "/a")) == CLOUDS[:1]
    assert list(read(bag, "/a/serlic")) == CLOUDS[1:2]


def test_a_saved_frame(tmp_path):
    (tmp_path / "a.serlic").write_bytes(encode(CLOUDS[0], 0))
    assert list(read(tmp_path / "a.serlic")) == CLOUDS[:1]


def test_a_split_bag_is_read_in_order(tmp_path):
    for number, clouds in ((1, CLOUDS[:1]), (2, CLOUDS[1:2]), (3, []), (10, CLOUDS[2:])):
        write_bag(tmp_path / f"drive_{number}.mcap", {"/front": clouds})
    (tmp_path / "metadata.yaml").write_text("")
    assert list(read(tmp_path)) == CLOUDS


@pytest.mark.parametrize(
    ("path", "frames", "first_points"),
    [
        ("kitti/test", 12, 122579),
        ("nuscenes/test", 1, 34688),
        ("robots/test/hesai_pandar64_driving.mcap", 5, 80787),
        ("robots/test/ouster_os1_64_ros1_recorded.mcap", 2, 131072),
    ],
)
def test_real_scans(real_data, path, frames, first_points):
    clouds = list(read(real_data / path))
    assert (len(clouds), len(clouds[0].points)) == (frames, first_points)


def test_a_real_ros1_recording_with_other_topics(real_data):
    clouds = list(read(real_data / "files/ros1_profile_ouster_os1_64_with_other_topics.mcap"))
    assert [cloud.width for cloud in clouds] == [2048, 2048]


def test_the_readme_example(tmp_path, monkeypatch, capsys):
    readme = (Path(__file__).resolve().parents[2] / "README.md").read_text()
    write_bag(tmp_path / "drive.mcap", {"/points": CLOUDS})
    monkeypatch.chdir(tmp_path)
    exec(readme.split("```python")[1].split("```")[0], {})
    ratios = [float(line.split()[0]) for line in capsys.readouterr().out.splitlines()]
    assert len(ratios) == len(CLOUDS)
    assert min(ratios) > 1

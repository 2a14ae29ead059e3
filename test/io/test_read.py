from pathlib import Path

import numpy as np
import pytest
from mcap.writer import CompressionType, Writer
from rosbags.typesys import Stores, get_typestore

from serlic_ros import read
from serlic_ros.errors import ReadError
from serlic_ros.simulate import scan

CLOUDS = [scan(frame=frame, lines=8, columns=64) for frame in range(3)]


def raw_scan(columns):
    """80 points: 1,280 or 1,600 bytes, and both sizes fit both layouts."""
    points = CLOUDS[0].points[:80]
    names = ["x", "y", "z", "intensity", "ring"][:columns]
    return np.stack([points[name].astype("<f4") for name in names], axis=1).tobytes()


def serialize(cloud, encoding):
    store = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_JAZZY)
    types = store.types
    header = types["std_msgs/msg/Header"](
        stamp=types["builtin_interfaces/msg/Time"](**vars(cloud.header.stamp)),
        frame_id=cloud.header.frame_id,
        **({"seq": 7} if encoding == "ros1" else {}),
    )
    fields = [types["sensor_msgs/msg/PointField"](**vars(field)) for field in cloud.fields]
    parts = {"header": header, "fields": fields, "data": np.frombuffer(cloud.data, np.uint8)}
    message = types["sensor_msgs/msg/PointCloud2"](**(vars(cloud) | parts))
    write = store.serialize_ros1 if encoding == "ros1" else store.serialize_cdr
    return bytes(write(message, message.__msgtype__))


def write_bag(path, clouds_by_topic, encoding="cdr"):
    with path.open("wb") as stream:
        writer = Writer(stream, compression=CompressionType.NONE)
        writer.start()
        text = writer.register_schema("std_msgs/msg/String", "ros2msg", b"string data")
        writer.add_message(writer.register_channel("/chatter", "cdr", text), 0, b"other", 0)
        name = "sensor_msgs/PointCloud2" if encoding == "ros1" else "sensor_msgs/msg/PointCloud2"
        schema = writer.register_schema(name, "", b"")
        for topic, clouds in clouds_by_topic.items():
            channel = writer.register_channel(topic, encoding, schema)
            for cloud in clouds:
                writer.add_message(channel, 0, serialize(cloud, encoding), 0)
        writer.finish()
    return path


@pytest.mark.parametrize(("name", "columns"), [("a.bin", 4), ("a.pcd.bin", 5), ("é b.PCD.BIN", 5)])
def test_raw_scans(tmp_path, name, columns):
    (tmp_path / name).write_bytes(raw_scan(columns))
    (cloud,) = read(tmp_path / name)
    assert (cloud.width, len(cloud.fields), cloud.data) == (80, columns, raw_scan(columns))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("nuscenes.bin", raw_scan(5), "must end in .pcd.bin"),
        ("kitti.pcd.bin", raw_scan(4), "no ring numbers"),
        ("short.bin", raw_scan(4)[:-3], "1277 bytes are no multiple of 16"),
        ("xyz_only.bin", raw_scan(3), "negative values"),
        ("notes.txt", b"text", "unknown file type"),
        ("text.mcap", b"this is no bag", "not MCAP"),
        ("empty.mcap", b"", "not MCAP"),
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

import pickle
import subprocess
import sys
from dataclasses import astuple, replace

import pytest
from bag_kinds import KINDS
from mcap.writer import IndexType

from samples import CLOUDS, MALFORMED, Livox, drive, write_kitti, write_mcap, write_ros1
from serlic_ros import Recording, codec, decode_stream, encode, preview_stream, read
from serlic_ros.cloud import Header, Time
from serlic_ros.convert import compress
from serlic_ros.errors import CloudError, MissingReferenceError, ReadError
from serlic_ros.io.bags.storage import Storage

START = 1_718_000_000


def stamped(tenths):
    stamps = (Time(START + n // 10, n % 10 * 10**8) for n in tenths)
    return [replace(CLOUDS[n % 3], header=Header(s, "lidar")) for n, s in enumerate(stamps)]


DRIVE = stamped(range(9))
WRITERS = KINDS | {
    "chunks.mcap": lambda *args: write_mcap(*args, chunk_size=25_000),
    "ros1.mcap": lambda *args: write_mcap(*args, "ros1", chunk_size=100),
    "no_chunks.mcap": lambda *args: write_mcap(*args, use_chunking=False),
    "no_channels.mcap": lambda *args: write_mcap(*args, repeat_channels=False),
    "no_counts.mcap": lambda *args: write_mcap(*args, use_statistics=False, chunk_size=25_000),
    "no_message_index.mcap": lambda *args: write_mcap(*args, index_types=IndexType.CHUNK),
    "chunks.bag": lambda *args: write_ros1(*args, chunk_size=25_000),
}


def spy(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or real(*a, **k))
    return calls


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_bag_by_number_and_time(tmp_path, monkeypatch, name):
    bag = WRITERS[name](tmp_path / name, drive(DRIVE))
    compress(bag, small := tmp_path / "small" / name, precision=0, model="none")
    decoded, passes = spy(monkeypatch, codec, "decode"), spy(monkeypatch, Storage, "records")
    for path in (bag, small):
        with Recording(path, topic="/points") as recording:
            assert (len(recording), recording[7], recording[-9]) == (9, DRIVE[7], DRIVE[0])
            assert recording.at(START + 0.44) == DRIVE[4]
            assert recording[1:8][::-3][1:] == [DRIVE[4], DRIVE[1]]
            assert (recording[0].topic, recording[0].receive_time) == ("/points", 1000)
    assert len(decoded) == 7
    assert bool(passes) == (name in ("no_chunks.mcap", "no_channels.mcap", "no_message_index.mcap"))


def test_the_origin_is_no_part_of_a_cloud(tmp_path):
    cloud = list(read(bag := write_mcap(tmp_path / "a.mcap", drive())))[1]
    for same in (
        cloud,
        pickle.loads(pickle.dumps(cloud)),
        pickle.loads(pickle.dumps(Recording(bag)))[1],
    ):
        assert (same.path, same.topic, same.receive_time) == (bag, "/points", 1002)
    assert CLOUDS[1] == cloud == replace(cloud) != CLOUDS[0]
    assert (vars(cloud), astuple(cloud)) == (vars(CLOUDS[1]), astuple(CLOUDS[1]))
    with pytest.raises(IndexError, match="no frame 3 among 3"):
        Recording(bag)[3]
    with pytest.raises(ReadError, match="no clouds on /other; the bag has them on /points"):
        Recording(bag, "/other")
    with pytest.raises(ReadError, match="absent"):
        Recording(tmp_path / "absent.mcap")


def test_at_reads_few_blocks(tmp_path, monkeypatch):
    clouds = [replace(cloud, width=1, data=cloud.data[:22]) for cloud in stamped(range(600))]
    recording = Recording(write_mcap(tmp_path / "a.mcap", drive(clouds), chunk_size=1))
    blocks = spy(monkeypatch, Storage, "records_at")
    assert recording.at(START + 39.06) == clouds[391]
    assert len(blocks) < 25
    times = 0, 1e10, START + 7, clouds[5].header.stamp
    assert [recording.number_at(time) for time in times] == [0, 599, 70, 5]


@pytest.mark.parametrize("chunk_size", [1, 50_000])
@pytest.mark.parametrize(
    "tenths", [[*range(30, 60), *range(30)], [n ^ 1 for n in range(60)], range(59, -1, -1)]
)
def test_at_with_stamps_out_of_order_and_two_sensors(tmp_path, tenths, chunk_size):
    front, rear = stamped(tenths), stamped(range(100, 160))
    messages = [m for a, b in zip(front, rear, strict=True) for m in (("/f", a), ("/r", Livox(b)))]
    bag = write_mcap(tmp_path / "a.mcap", messages[::5], chunk_size=chunk_size)
    clouds = list(read(bag))
    assert list(Recording(bag)) == clouds
    for cloud in clouds:
        assert Recording(bag).at(cloud.header.stamp) == cloud


def test_a_topic_recorded_both_ways_and_a_malformed_cloud(tmp_path):
    messages = [("/points", MALFORMED), ("/points", CLOUDS[0])]
    bag = write_mcap(
        tmp_path / "a.mcap", [*messages, ("/points/serlic", (CLOUDS[1], encode(CLOUDS[1]), b""))]
    )
    assert (len(Recording(bag, "points")), len(Recording(bag, "/points/serlic"))) == (2, 1)
    with pytest.raises(CloudError, match="/points at 1000 ns is malformed"):
        Recording(bag)[0]
    with pytest.warns(UserWarning, match="left out frame 0"):
        assert [cloud.topic for cloud in Recording(bag)] == ["/points", "/points/serlic"]


@pytest.mark.parametrize("name", ["chunks.mcap", "chunks.bag", "bare.db3", "joined"])
def test_a_damaged_bag_gives_its_readable_clouds_with_a_warning(tmp_path, name):
    if name == "joined":
        bag = write_mcap(tmp_path / "a.mcap", drive(DRIVE))
        bag.write_bytes(bag.read_bytes() * 2)
    else:
        bag = WRITERS[name](tmp_path / name, drive(DRIVE))
        bag.write_bytes(bag.read_bytes()[: bag.stat().st_size * 4 // 5])
    with pytest.warns(UserWarning, match="only the readable clouds"):
        recording = Recording(bag)
    assert len(recording) > 4
    assert pickle.loads(pickle.dumps(recording))[::-1] == DRIVE[: len(recording)][::-1]


def test_a_damaged_chunk_costs_only_its_own_frames(tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", drive(), chunk_size=1)
    bag.write_bytes(bag.read_bytes().replace(CLOUDS[1].data, CLOUDS[1].data[::-1]))
    assert Recording(bag)[::2] == CLOUDS[::2]
    with pytest.raises(ReadError, match="fails its checksum"):
        Recording(bag)[1]


def test_previews_in_any_order(tmp_path):
    clouds = stamped(range(25))
    frames = list(preview_stream(clouds, voxel=0.5))
    views = list(decode_stream(frames))
    messages = [
        (topic, (cloud, frame, b""))
        for number, (cloud, frame) in enumerate(zip(clouds, frames, strict=True))
        for topic in ("/a", "/late")[: 1 + (number > 2)]
    ]
    bag = write_mcap(tmp_path / "a.mcap", messages, chunk_size=3000)
    recording, order = Recording(bag, "/a"), [17, 18, 18, 3, 24, 0, 19, 22]
    assert [recording[n] for n in order] == [views[n] for n in order]
    with pytest.raises(MissingReferenceError):
        Recording(bag, "/late")[2]
    with pytest.warns(UserWarning, match="left out"):
        assert list(Recording(bag)) == list(read(bag))


def test_a_folder_of_scans_labels_and_bags(tmp_path):
    for number in range(40):
        write_kitti(tmp_path / f"in/scans/{number}.bin", CLOUDS[number % 3])
    (tmp_path / "in/labels.bin").write_bytes(bytes(range(7)))
    with pytest.raises(ReadError, match="no stamps"):
        Recording(tmp_path / "in/scans").at(0)
    write_mcap(tmp_path / "in/drive.mcap", drive(DRIVE))
    compress(tmp_path / "in", tmp_path / "small", precision=0, model="none")
    for folder in ("in", "small"):
        with pytest.warns(UserWarning, match="left out 1 .bin"):
            recording = Recording(tmp_path / folder)
        assert (len(recording), recording.at(START + 0.3)) == (49, DRIVE[3])
        assert recording[20] == next(read(tmp_path / "in/scans/11.bin"))
        assert (recording[20].path.name[:6], recording[20].topic) == ("11.bin", None)


def test_plain_clouds_do_not_wait_for_numba(tmp_path):
    code = "import serlic_ros, sys; serlic_ros.Recording(sys.argv[1])[1]\n"
    code += "assert 'numba' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", code, write_mcap(tmp_path / "a.mcap", drive())], check=True
    )

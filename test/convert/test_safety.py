import resource
import signal
import subprocess
import time
import tracemalloc
from dataclasses import replace

import pytest

from samples import (
    CLOUDS,
    drive,
    serlic,
    serlic_command,
    snapshot,
    stored,
    write_kitti,
    write_mcap,
    write_rosbag2,
)
from serlic_ros import codec
from serlic_ros.convert import compress, decompress, verify
from serlic_ros.convert.jobs import RoundTripError
from serlic_ros.errors import ReadError
from serlic_ros.io.output import OutputError


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "archive"
    write_kitti(folder / "seq 1/0.bin")
    write_kitti(folder / "seq 1/1.pcd.bin", names=("x", "y", "z", "intensity", "ring"))
    (folder / "seq 1/times.txt").write_text("0.0")
    (write_rosbag2(folder / "bag", drive()) / "notes.txt").write_text("rain")
    write_mcap(folder / "quiet.mcap", [("/chatter", "hello")])
    return folder


def statuses(report):
    return [result.status for result in report.results]


def test_a_folder_comes_back_whole(archive, tmp_path):
    report = compress(archive, tmp_path / "small", precision=0)
    assert statuses(report) == ["converted", "copied", "converted", "converted", "copied"]
    decompress(tmp_path / "small", tmp_path / "restored")
    before, after = snapshot(archive), snapshot(tmp_path / "restored")
    assert after.keys() - before.keys() == {".serlic-done"}
    assert {name for name in before if before[name] != after[name]} <= {
        "bag/bag.mcap",
        "bag/metadata.yaml",
    }
    assert stored(tmp_path / "restored/bag") == stored(archive / "bag")


def test_a_rerun_skips_what_is_finished_and_nothing_else(archive, tmp_path):
    small = tmp_path / "small"
    compress(archive, small)
    first = snapshot(small)
    assert statuses(compress(archive, small)) == ["skipped"] * 5
    assert statuses(compress(archive, small, precision=0)) == ["failed"] * 5
    assert snapshot(small) == first

    (small / "seq 1/1.pcd.bin.serlic").unlink()
    (small / "quiet.mcap").write_bytes(b"another file")
    write_kitti(archive / "seq 1/0.bin", CLOUDS[1])
    assert statuses(compress(archive, small)) == [
        "skipped",
        "failed",
        "failed",
        "converted",
        "skipped",
    ]
    assert "failed" not in statuses(compress(archive, small, force=True))
    assert not verify(archive, small).broken


def test_one_bad_file_does_not_stop_a_folder(archive, tmp_path):
    (archive / "a.pcd").write_text("no scan")
    report = compress(archive, tmp_path / "small")
    assert "a.pcd: not a readable PCD" in report.results[0].error
    assert statuses(report).count("converted") == 3
    assert not list((tmp_path / "small").glob("*a.pcd*"))


def test_an_output_is_replaced_only_by_force(archive, tmp_path):
    (tmp_path / "a.serlic").write_bytes(b"mine")
    write_rosbag2(tmp_path / "bag", [("/chatter", "old")], "SQLITE3")
    for source, target in (("seq 1/0.bin", "a.serlic"), ("bag", "bag")):
        before = snapshot(tmp_path)
        with pytest.raises(OutputError, match="exists"):
            compress(archive / source, tmp_path / target)
        assert snapshot(tmp_path) == before
        compress(archive / source, tmp_path / target, force=True)
        assert not verify(archive / source, tmp_path / target).broken
    assert snapshot(tmp_path / "bag").keys() == snapshot(archive / "bag").keys()


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("archive", "archive", "overlap"),
        ("archive", "archive/small", "overlap"),
        ("archive", "link", "overlap"),
        ("archive/bag", ".", "overlap"),
        ("archive/bag/bag.mcap", "link/bag/bag.mcap", "overlap"),
        ("archive/bag/bag.mcap", "archive/bag", "overlap"),
        ("archive/bag", "archive/seq 1", "no bag"),
        ("archive/bag", "small.mcap", "must name a folder"),
        ("archive/bag/bag.mcap", "small.db3", "must end in .mcap"),
        ("archive/seq 1/0.bin", "small.bin", "must end in .serlic"),
    ],
)
def test_not_even_force_harms_other_data(archive, tmp_path, source, target, cause):
    (tmp_path / "link").symlink_to(archive)
    before = snapshot(tmp_path)
    with pytest.raises(OutputError, match=cause):
        compress(tmp_path / source, tmp_path / target, force=True)
    assert snapshot(tmp_path) == before


def test_input_without_clouds_is_an_error(archive, tmp_path):
    with pytest.raises(ReadError, match="holds no clouds"):
        compress(archive / "quiet.mcap", tmp_path / "small.mcap")
    with pytest.raises(ReadError, match="holds no clouds"):
        decompress(archive, tmp_path / "restored")
    assert list(tmp_path.iterdir()) == [archive]


def test_a_faulty_encoder_is_caught(archive, tmp_path, monkeypatch):
    encode = codec.Encoder.__call__
    monkeypatch.setattr(
        codec.Encoder, "__call__", lambda self, c: encode(self, replace(c, data=c.data[:-1] + b"!"))
    )
    with pytest.raises(RoundTripError, match="'time' changed"):
        compress(archive / "bag", tmp_path / "small")
    assert list(tmp_path.iterdir()) == [archive]
    compress(archive / "bag", tmp_path / "small", verify=False)
    assert verify(archive / "bag", tmp_path / "small").broken == 3


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_failed_write_leaves_nothing(tmp_path, storage):
    bag = write_rosbag2(tmp_path / "bag", [*drive(), ("/chatter", "x" * 4_000_000)], storage)
    result = serlic(
        "compress", bag, tmp_path / "small",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)),
    )  # fmt: skip
    assert (result.returncode, result.stderr[:6]) == (1, "error:")
    assert list(tmp_path.iterdir()) == [bag]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_that_looks_finished(tmp_path, number):
    bag, small = write_mcap(tmp_path / "a.mcap", drive(CLOUDS * 500)), tmp_path / "small.mcap"
    with subprocess.Popen(serlic_command("compress", bag, small), stderr=subprocess.PIPE) as run:
        while run.poll() is None and not list(tmp_path.glob(".*/unfinished*")):
            time.sleep(0.005)
        run.send_signal(number)
        assert not run.stderr.read()
    assert run.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert not small.exists()
    if number == signal.SIGKILL:
        compress(write_mcap(bag, drive()), small)
        small.unlink()
    assert list(tmp_path.iterdir()) == [bag]


def test_memory_does_not_grow_with_the_bag(tmp_path):
    compress(write_mcap(tmp_path / "warm.mcap", drive()), tmp_path / "warmed.mcap")
    bag = write_mcap(tmp_path / "a.mcap", [("/points", CLOUDS[0]), ("/big", "x" * 500_000)] * 120)
    tracemalloc.start()
    compress(bag, tmp_path / "small.mcap", threads=2, verify=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bag.stat().st_size / 3

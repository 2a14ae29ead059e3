"""What the file system holds beside the bytes: modes, times, links and folders."""

import os
import shutil
import socket
import stat
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from archives import listing, put, run, table, there_and_back

from samples import drive, snapshot, write_kitti, write_mcap, write_rosbag2
from serlic_ros.convert import compress, decompress, jobs, verify
from serlic_ros.io.output import OutputError, remove_leftovers, staged

NOBODY = 65534


def fill(folder):
    write_kitti(folder / "scans/0.bin")
    write_mcap(folder / "a.mcap", drive())
    put(write_rosbag2(folder / "bag", drive(), "SQLITE3") / "notes/a.txt", "rain")
    put(folder / "notes.serlic-partial", "mine")
    for parent in (folder, folder / "bag"):
        (parent / "empty").mkdir()
        (parent / "dangling.bin").symlink_to("../nowhere//a/")
        (parent / "up").symlink_to(".")
        os.mkfifo(parent / "pipe.pcd")
    (folder / "scans/1.bin").hardlink_to(folder / "scans/0.bin")
    for number, path in enumerate([*folder.rglob("*"), folder]):
        if not path.is_symlink():
            path.chmod(
                (0o500, 0o700, 0o2750)[number % 3] if path.is_dir() else 0o400 | number % 2 * 0o240
            )
        os.utime(path, ns=(0, 10**18 + number), follow_symlinks=False)
    return folder


@contextmanager
def as_an_ordinary_user():
    """Gives a folder. Nothing is read-only to root."""
    is_root = os.geteuid() == 0
    with TemporaryDirectory() as folder:
        there_and_back(fill(Path(folder, "warm")))  # loads all that this user may not read
        if is_root:
            os.chown(folder, NOBODY, NOBODY)
            os.setegid(NOBODY)
            os.seteuid(NOBODY)
        try:
            yield Path(folder)
        finally:
            if is_root:
                os.seteuid(0)
                os.setegid(0)


def test_modes_times_links_and_folders_are_kept_both_ways():
    with as_an_ordinary_user() as folder:
        source = fill(folder / "in")
        for _ in range(2):  # the second time into read-only folders
            small, restored = there_and_back(source)
            assert listing(restored) == listing(source)
            assert not list(small.rglob(".*.serlic-partial"))
        assert [row[:3] for row in listing(small).values()] == [
            row[:3] for row in listing(source).values()
        ]
        assert {result.status for result in compress(source, small).results} == {"skipped"}
        run("verify", source, small)


def test_a_folder_that_cannot_be_read_fails_alone():
    with as_an_ordinary_user() as folder:
        write_kitti(folder / "in/open/0.bin")
        write_kitti(folder / "in/closed/0.bin").parent.chmod(0)
        write_kitti(folder / "in/secret.bin").chmod(0)
        assert (
            "2 failed, 1 converted"
            in run("compress", folder / "in", folder / "out", status=1).stdout
        )
        run("verify", folder / "in", folder / "out", status=4)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("scans", lambda path: path.chmod(0o755)),
        ("a.mcap", lambda path: path.chmod(0o644)),
        ("bag/bag.db3", lambda path: path.chmod(0o644)),
        ("bag/notes/a.txt", lambda path: os.utime(path, ns=(0, path.stat().st_mtime_ns + 1))),
        ("empty", Path.rmdir),
        ("bag/empty", Path.rmdir),
        ("pipe.pcd", Path.unlink),
        ("up", lambda path: (path.unlink(), path.symlink_to(".."))),
        ("scans/1.bin.serlic", lambda path: shutil.copy2(path.rename(path.with_name("a")), path)),
    ],
)
def test_verify_checks_them(tmp_path, name, change):
    compress(fill(tmp_path / "in"), tmp_path / "out")
    (path := tmp_path / "out" / name).parent.chmod(0o700)
    change(path)
    assert any(
        text.startswith(f"{path}:") for text in verify(tmp_path / "in", tmp_path / "out").problems
    )


def test_drafts_and_unfinished_folders_are_private(tmp_path):
    write_mcap(write_kitti(tmp_path / "in/0.bin").with_name("a.mcap"), drive())
    modes = set()

    def look(_done, _total):
        modes.update(stat.S_IMODE(p.stat().st_mode) for p in tmp_path.glob("out/**/"))

    (tmp_path / "in").chmod(0o700)
    (tmp_path / "out").mkdir(0o755)
    compress(tmp_path / "in", tmp_path / "out", progress=look)
    assert modes == {0o700}


def test_a_folder_with_other_things_keeps_its_mode_and_takes_nothing_private(tmp_path):
    write_kitti(tmp_path / "in/0.bin")
    put(tmp_path / "shared/theirs", "").parent.chmod(0o1777)
    (tmp_path / "in").chmod(0o700)
    with pytest.raises(OutputError, match="private"):
        compress(tmp_path / "in", tmp_path / "shared")
    (tmp_path / "in").chmod(0o755)
    run("compress", tmp_path / "in", tmp_path / "shared")
    run("verify", tmp_path / "in", tmp_path / "shared")
    assert stat.S_IMODE((tmp_path / "shared").stat().st_mode) == 0o1777


@pytest.mark.skipif(os.geteuid(), reason="only root can make another user's files")
def test_no_other_group_gets_the_rights_of_the_originals(tmp_path):
    with as_an_ordinary_user() as folder:
        path = write_kitti(folder / "0.bin")
        path.chmod(0o640)
        os.seteuid(0)
        os.chown(path, NOBODY, 4321)
        assert there_and_back(path)[1].stat()[:6:5] == (0o100640, 4321)
        os.seteuid(NOBODY)
        assert there_and_back(path)[1].stat()[:6:5] == (0o100600, NOBODY)


def test_a_link_that_leaves_the_folder_stays_a_link(tmp_path, monkeypatch):
    secret = write_kitti(tmp_path / "private/secret.bin")
    write_kitti(tmp_path / "in/0.bin")
    (tmp_path / "in/1.bin").symlink_to(secret)
    (tmp_path / "in/more").symlink_to(secret.parent)
    monkeypatch.chdir(tmp_path / "in")
    with socket.socket(socket.AF_UNIX) as unix:
        unix.bind("socket")
    assert "1 more: kept as a link" in run("compress", ".", tmp_path / "out").stderr
    assert listing(there_and_back(tmp_path / "in")[1]) == listing(tmp_path / "in")

    # Nothing is written through the link, once the input has a folder in its place.
    (tmp_path / "in/more").unlink()
    write_kitti(tmp_path / "in/more/2.bin")
    run("compress", tmp_path / "in", tmp_path / "out", status=1)
    run("compress", tmp_path / "in", tmp_path / "out", "--force")
    assert list(secret.parent.iterdir()) == [secret]


@pytest.mark.parametrize(
    ("is_bag", "names"),
    [
        (False, ["metadata.yaml"]),
        (False, ["metadata.yaml", "1.tex"]),
        (False, ["a.mcap"]),
        (True, ["a/1.tex"]),
    ],
)
def test_force_deletes_no_files_of_the_user(tmp_path, is_bag, names):
    bag, target = write_rosbag2(tmp_path / "bag", drive()), tmp_path / "thesis"
    if is_bag:
        write_rosbag2(target, drive())
    for name in names:
        put(target / name, "title: mine")
    before = snapshot(target)
    with pytest.raises(OutputError, match="--force"):
        compress(bag, target, force=True)
    assert snapshot(target) == before


@pytest.mark.parametrize("other", ["a" * 60 + "2", "a" * 60 + "1"], ids=["similar", "same"])
def test_one_run_leaves_the_draft_of_another(tmp_path, other):
    with staged(target := tmp_path / ("a" * 60 + "1"), force=False) as draft:
        draft.write_text("first")
        remove_leftovers(tmp_path, other)
    assert target.read_text() == "first"


def test_a_long_name_fails_alone(tmp_path):
    write_kitti(tmp_path / f"in/{'a' * 246}.bin")
    write_kitti(tmp_path / f"in/{'é' * 100}.bin")
    (bag,) = write_rosbag2(tmp_path / "bag", drive(), "SQLITE3").glob("*.db3")
    bag.rename(tmp_path / f"in/{'b' * 251}.db3")
    result = run("compress", tmp_path / "in", tmp_path / "out", status=1)
    assert ("1 failed, 2 converted" in result.stdout, "too long" in result.stderr) == (True, True)
    assert "1 broken" in run("verify", tmp_path / "in", tmp_path / "out", status=4).stdout


def test_memory_that_runs_out_on_one_file(tmp_path, monkeypatch):
    put(tmp_path / "in/0.bin", table("intensity").tobytes())
    write_mcap(write_kitti(tmp_path / "in/1.bin").with_name("2.mcap"), drive())
    parse = jobs.parse_scan
    monkeypatch.setattr(
        jobs,
        "parse_scan",
        lambda data, *a, **k: bytes(1 << 60) if len(data) > 20_000 else parse(data, *a, **k),
    )
    results = compress(tmp_path / "in", tmp_path / "out").results
    assert [result.status for result in results] == ["failed", "converted", "converted"]
    assert "not enough memory" in results[0].error


@pytest.mark.parametrize("name", ["frames.pcd", "frames.PLY", "frames.las"])
@pytest.mark.parametrize("source", ["small", "small/bag", "small/bag/bag.mcap"])
def test_a_bag_is_not_restored_under_a_scans_name(tmp_path, source, name):
    compress(write_rosbag2(tmp_path / "in/bag", drive()).parent, tmp_path / "small")
    with pytest.raises(OutputError, match="serlic export"):
        decompress(tmp_path / source, tmp_path / name)
    assert not (tmp_path / name).exists()

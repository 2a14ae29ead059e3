import json
from dataclasses import replace

import numpy as np
import pytest
from archives import put, run, table

from samples import CLOUDS, MALFORMED, drive, write_mcap, write_ros1, write_rosbag2
from serlic_ros import read
from serlic_ros.compare import broken_promises
from serlic_ros.convert import compress, decompress, verify
from serlic_ros.errors import FieldError
from serlic_ros.io.scans import FORMATS, read_scan

KEPT = ["x", "y", "z", "ring"]
ROWS = table("intensity", "ring")[:300]
TEXT = "".join(" ".join(f"{value:.4f}" for value in row) + "\n" for row in ROWS).encode()
PCD = (
    b"# a scan\nVERSION .7\nFIELDS x y z intensity ring # five\nSIZE 4 4 4 4 4\nTYPE F F F F F\n"
    b"COUNT 1 1 1 1 1\nWIDTH 300\nHEIGHT 1\nVIEWPOINT 1 2 3 1 0 0 0\nPOINTS 300\nDATA %b\n"
)
PLY = (
    b"ply\nformat %b 1.0\nelement vertex 300\nproperty float X\nproperty float Y\n"
    b"property float Z\ncomment hello\nproperty float intensity\nproperty float ring\n"
    b"element face 1\nproperty list uchar uchar vertex_index\nend_header\n"
)
SCANS = {
    "a.pcd.bin": ROWS.tobytes(),
    "binary.pcd": PCD % b"binary" + ROWS.tobytes(),
    "packed.pcd": PCD % b"binary" + ROWS.tobytes(),
    "padded.pcd": (PCD % b"binary").replace(b"intensity", b"_") + ROWS.tobytes(),
    "ascii.pcd": PCD % b"ascii" + TEXT.replace(b"\n", b" # one two\r\n\n", 1),
    "binary.ply": PLY % b"binary_little_endian" + ROWS.tobytes() + b"\3\0\1\2",
    "ascii.ply": PLY % b"ascii" + TEXT + b"3 0 1 2\n",
}


@pytest.mark.parametrize(
    ("name", "write"), [("a.mcap", write_mcap), ("a.bag", write_ros1), ("a", write_rosbag2)]
)
def test_a_bag_verifies_only_with_the_same_fields(tmp_path, name, write):
    bag, small = write(tmp_path / name, drive([*CLOUDS, MALFORMED])), tmp_path / f"small_{name}"
    run("compress", bag, small, "--field", "x,y", "--field", "z", "--field", "ring")
    assert "left out: intensity, time" in run("info", small).stdout
    assert "left out: intensity, time" in run("verify", bag, small, "--field", "ring,x,y,z").stdout
    for others in ([], ["--field", "x,y,z"], ["--field", "x,y,z,ring,time"]):
        verdict = json.loads(run("verify", bag, small, "--json", *others, status=4).stdout)
        assert "which left out intensity, time" in verdict["problems"][0]
    decompress(small, restored := tmp_path / f"restored_{name}")
    with pytest.warns(UserWarning, match="malformed"):
        clouds = list(read(restored))
    for cloud, lean in zip(CLOUDS, clouds, strict=True):
        assert broken_promises(cloud, lean, 0.001, KEPT) == []


def test_verify_with_fields_fails_a_whole_bag_and_a_changed_one(tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", drive())
    compress(bag, whole := tmp_path / "whole.mcap")
    assert "without --field" in verify(bag, whole, fields=KEPT).problems[0]
    points = CLOUDS[2].points.copy()
    points["ring"][5] += 1
    other = write_mcap(
        tmp_path / "b.mcap", drive([*CLOUDS[:2], replace(CLOUDS[2], data=points.tobytes())])
    )
    compress(other, lean := tmp_path / "lean.mcap", fields=KEPT)
    assert "'ring' changed in 1 values" in verify(bag, lean, fields=KEPT).problems[0]


def test_a_missing_field_fails_and_writes_nothing(tmp_path):
    bag, scan = (
        write_mcap(tmp_path / "a.mcap", drive()),
        put(tmp_path / "a.ply", SCANS["ascii.ply"]),
    )
    with pytest.raises(FieldError, match="/points: the cloud has no field 'rgb'; it has 'x', "):
        compress(bag, tmp_path / "b.mcap", fields=["x", "rgb"])
    with pytest.raises(FieldError, match=r"a\.ply: the cloud has no field 'rgb'"):
        compress(scan, tmp_path / "b.serlic", fields=["x", "rgb"])
    assert sorted(tmp_path.iterdir()) == [bag, scan]


def test_a_rerun_with_other_fields_skips_nothing(tmp_path):
    put(tmp_path / "in/a.pcd", SCANS["binary.pcd"])
    runs = (compress(tmp_path / "in", tmp_path / "out", fields=f) for f in (KEPT, KEPT[::-1], None))
    assert [report.results[0].status for report in runs] == ["converted", "skipped", "failed"]


@pytest.mark.parametrize("precision", [0, 0.001])
@pytest.mark.parametrize("name", SCANS)
def test_a_scan_file_keeps_its_format(tmp_path, name, precision):
    def write(content):
        path = put(tmp_path / name, content)
        if name == "packed.pcd":
            parts = replace(read_scan(path), head=PCD % b"binary_compressed")
            put(path, FORMATS[".pcd"].render(parts))
        return path

    scan, small, restored = write(SCANS[name]), tmp_path / "a.serlic", tmp_path / f"new_{name}"
    compress(scan, small, precision=precision, fields=KEPT)
    assert verify(scan, small, fields=KEPT).problems == []
    assert verify(scan, small).broken
    decompress(small, restored)
    points = next(read(restored, columns=KEPT)).points
    assert list(points.dtype.names) == KEPT
    assert np.abs(points.tolist() - ROWS[:, [0, 1, 2, 4]]).max() < 0.0006
    for old in (b"VIEWPOINT 1 2 3", b"# five", b"hello", b"vertex_index", b"# one two", b"3 0 1 2"):
        if old in SCANS[name] and name != "a.pcd.bin":
            assert old in restored.read_bytes()
            assert verify(
                write(SCANS[name].replace(old, old[:-1] + b"9")), small, fields=KEPT
            ).broken
    moved = SCANS[name].replace(ROWS[7].tobytes(), ROWS[8].tobytes())
    moved = moved.replace(TEXT.splitlines()[7], TEXT.splitlines()[8])
    assert verify(write(moved), small, fields=KEPT).broken

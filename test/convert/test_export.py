import json
from dataclasses import replace

import numpy as np
import pytest
from archives import run

from samples import CLOUDS, MALFORMED, drive, write_mcap
from serlic_ros import Cloud, read
from serlic_ros.cloud import Header, PointField
from serlic_ros.convert import compress, export
from serlic_ros.errors import FieldError, ReadError
from serlic_ros.io.output import OutputError


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def exported(tmp_path, cloud, **options):
    bag = write_mcap(tmp_path / "a.mcap", [("/points", cloud)])
    return export(bag, tmp_path / "out", force=True, **options)[0].path


@pytest.mark.parametrize("suffix", ["pcd", "ply", "bin"])
def test_the_chosen_frames_of_a_compressed_bag(tmp_path, suffix):
    compress(write_mcap(tmp_path / "a.mcap", drive()), small := tmp_path / "b.mcap", precision=0)
    result = run(
        "export", small, out := tmp_path / "out", "--format", suffix, "--frames", "1:", "--json"
    )
    assert names_in(out) == [f"000001.{suffix}", f"000002.{suffix}"]
    first = json.loads(result.stdout)["files"][0]
    assert (first["frame"], first["topic"], first["receive_time"]) == (1, "/points", 1002)
    for cloud, found in zip(CLOUDS[1:], read(out), strict=True):
        names = list(cloud.dtype.names[: 4 if suffix == "bin" else None])
        assert found.points.tolist() == cloud.points[names].tolist()


@pytest.mark.parametrize(("frames", "numbers"), [("-1", [2]), ("0", [0]), ("::2", [0, 2])])
def test_frames(tmp_path, frames, numbers):
    run("export", bag := write_mcap(tmp_path / "a.mcap", drive()), tmp_path, "--frames", frames)
    assert names_in(tmp_path) == [*(f"00000{n}.pcd" for n in numbers), bag.name]


def test_nothing_is_replaced_or_exposed_unasked(tmp_path):
    bag, out = write_mcap(tmp_path / "a.mcap", drive([*CLOUDS, MALFORMED])), tmp_path / "out"
    for frames in ("x", "::0", "1:2:3:4", ""):
        run("export", bag, out, "--frames", frames, status=2)
    with pytest.raises(ReadError, match="has frames 0 to 3"):
        export(bag, out, frames=slice(7, 9))
    with pytest.raises(FieldError, match="frame 0: the cloud has no field 'rgb'"):
        export(bag, out, fields="x,rgb", frames=slice(1))
    assert not out.exists()
    export(bag, out, frames=slice(2, 3))
    with pytest.raises(OutputError, match=r"000002\.pcd exists"):
        export(bag, out)
    with pytest.raises(OutputError, match="keep them apart"):
        export(out, out, force=True)
    assert names_in(out) == ["000002.pcd"]
    bag.chmod(0o600)
    with pytest.warns(UserWarning, match="left out frame 3"):
        export(bag, out, force=True)
    assert [path.stat().st_mode & 0o777 for path in out.iterdir()] == [0o600] * 3


@pytest.mark.parametrize("suffix", ["pcd", "ply"])
def test_users_text_stays_text(tmp_path, suffix):
    odd = [PointField(name, 12, 7) for name in ("a b\nDATA ascii", "a_b_DATA_ascii", "_", "")]
    header = Header(frame_id="x\nend_header\nDATA ascii\n")
    cloud = replace(CLOUDS[0], header=header, fields=CLOUDS[0].fields[:3] + odd)
    bag = write_mcap(tmp_path / "a.mcap", [("/../../$(a) \x1b", cloud), ("/é" * 300, cloud)])
    export(bag, tmp_path / "out", format=suffix)
    assert names_in(tmp_path / "out") == [f"000000_a_.{suffix}", f"000001_.{suffix}"]
    assert next(read(tmp_path / "out")).points.tolist() == cloud.points.tolist()


@pytest.mark.parametrize("order", "<>")
def test_types_that_a_format_lacks(tmp_path, order):
    kinds = {"x": "f8", "y": "f4", "z": "f4", "rgb": "u4", "t": "u8", "ok": "?", "n": "2i2"}
    dtype = np.dtype(
        [(name, np.dtype(kind).newbyteorder(order)) for name, kind in kinds.items()], align=True
    )
    rows = [(1.5, 2, 3, 0x010203, 2**60 + 1, True, [4, -5]), (np.nan, 0, 0, 0, 0, False, [0, 0])]
    cloud = Cloud.from_points(np.array(rows, dtype).reshape(2, 1))
    pcd = next(read(exported(tmp_path, cloud)))
    assert (pcd.height, pcd.points["t"][0], *pcd.points["n"][0]) == (2, 2**60 + 1, 4, -5)
    ply = next(read(exported(tmp_path, cloud, format="ply"))).points
    assert ply.dtype.names[3:] == ("red", "green", "blue", "t_high", "t_low", "ok", "n_0", "n_1")
    assert ply[0].item() == (1.5, 2, 3, 1, 2, 3, 2**28, 1, 1, 4, -5)
    for fields, row in ((None, [1.5, 2, 3, 0]), ("n,z", [4, -5, 3])):
        path = exported(tmp_path, cloud, format="bin", fields=fields)
        assert np.fromfile(path, "<f4").tolist() == row


def test_a_bin_file_refuses_what_float32_would_spoil(tmp_path):
    cloud = Cloud.from_points(np.array([(4e5, 5432100.123, 3)], [(axis, "f8") for axis in "xyz"]))
    with pytest.raises(FieldError, match=r"would move 'y' by up to 0\.123"):
        exported(tmp_path, cloud, format="bin")

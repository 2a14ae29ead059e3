"""What the command rounds, and what it keeps byte for byte."""

import json
from decimal import Decimal

import numpy as np
import pytest
from archives import STREET, put, run, table, there_and_back

from samples import write_mcap
from serlic_ros import Cloud, read
from serlic_ros.convert import compress, summarize, verify
from serlic_ros.errors import CloudError, ReadError
from serlic_ros.io.output import OutputError

RANDOM = np.random.default_rng(0)
NO_SCANS = {
    "uint8 labels": RANDOM.integers(0, 32, 4000, np.uint8),
    "uint32 labels": RANDOM.integers(0, 260, 4000, np.uint32),
    "int64 indexes": np.arange(4000),
    "normal weights": RANDOM.normal(0, 0.05, 6000).astype("<f4"),
    "uniform weights": RANDOM.random(6000, np.float32),
    "float16 weights": RANDOM.normal(0, 1, 12000).astype("<f2"),
    "float64 scan": table("intensity").astype("<f8"),
    "depth image": np.linspace(1, 9, 6000, dtype="<f4"),
    "firmware": np.frombuffer(RANDOM.bytes(4001), np.uint8),
    "firmware of whole rows": np.frombuffer(RANDOM.bytes(4800), np.uint8),
    "zeros": np.zeros(4800, np.uint8),
    "text": np.frombuffer(b"P0: 7.07e+02 0.0 6.04e+02 0.0 0\n" * 150, np.uint8),
    "3 columns": table(),
    **{f"{n} columns": table("intensity", *["noise"] * (n - 4)) for n in (6, 7, 8, 12)},
}


@pytest.mark.parametrize("options", [[], ["--precision", 0.01]], ids=["default", "precision"])
@pytest.mark.parametrize("name", [*NO_SCANS, "5 columns"])
def test_a_bin_file_that_is_no_kitti_scan_keeps_every_byte(tmp_path, name, options):
    data = NO_SCANS.get(name, table("intensity", "time")).tobytes()
    small, restored = there_and_back(path := put(tmp_path / "a.bin", data), *options)
    assert restored.read_bytes() == data
    with pytest.raises(ReadError, match=r"no scan.*--columns"):
        list(read(path))
    with pytest.raises(ReadError, match="no scan"):
        list(read(small))


def test_columns_round_only_the_scans_that_have_them(tmp_path):
    for name, array in NO_SCANS.items():
        put(tmp_path / f"in/{name}.bin", array.tobytes())
    put(tmp_path / "in/kitti.bin", table("intensity").tobytes())
    small, restored = there_and_back(tmp_path / "in", "--columns", "x,y,z,intensity,a,b")
    assert {path.name for path in small.glob("*.serlic")} == {
        "6 columns.bin.serlic",
        "kitti.bin.serlic",
    }
    changed = [
        p.name
        for p in (tmp_path / "in").iterdir()
        if p.read_bytes() != (restored / p.name).read_bytes()
    ]
    assert changed == ["6 columns.bin"]


@pytest.mark.parametrize(
    "extra", [[], ["intensity", "time"], ["intensity", *["noise"] * 4]], ids=len
)
def test_a_scan_with_its_columns(tmp_path, extra):
    rows, names = (
        table(*extra),
        ["x", "y", "z", *(f"{name}{i or ''}" for i, name in enumerate(extra))],
    )
    path = put(tmp_path / "a.bin", rows.tobytes())
    small, restored = there_and_back(path, "--columns", ",".join(names))
    back = np.fromfile(restored, "<f4").reshape(rows.shape)
    assert 0 < np.abs(back - rows)[:, :3].max() < 0.00051
    assert back[:, 3:].tobytes() == rows[:, 3:].tobytes()
    assert next(read(small)).dtype.names == next(read(path, columns=names)).dtype.names == (*names,)


@pytest.mark.parametrize("columns", ["x,y", "x,y,z,x", "x,y,z,", "4"])
def test_columns_that_name_no_scan(tmp_path, columns):
    with pytest.raises(CloudError, match="x, y and z among them"):
        compress(put(tmp_path / "a.bin", table().tobytes()), tmp_path / "a.serlic", columns=columns)


def test_a_later_run_with_columns_leaves_no_copy_behind(tmp_path):
    put(tmp_path / "in/a.bin", table("intensity", "time").tobytes())
    run("compress", tmp_path / "in", tmp_path / "out")
    run("compress", tmp_path / "in", tmp_path / "out", "--columns", "x,y,z,i,t", status=1)
    run("compress", tmp_path / "in", tmp_path / "out", "--columns", "x,y,z,i,t", "--force")
    assert [path.name for path in (tmp_path / "out").glob("a*")] == ["a.bin.serlic"]
    with pytest.raises(OutputError, match=r"must end in \.serlic"):
        compress(tmp_path / "in/a.bin", tmp_path / "a.pcd")


def test_a_kitti_scan_is_exact_until_a_precision_is_given(tmp_path):
    rows = table("intensity")
    rows[::3, 3] = -1
    small, restored = there_and_back(path := put(tmp_path / "a.bin", rows.tobytes()))
    assert next(read(path)).data == restored.read_bytes() == rows.tobytes()
    assert small.stat().st_size < 0.75 * rows.nbytes
    there_and_back(path, "--precision", 0.01)
    assert 0.004 < np.abs(np.fromfile(restored, "<f4") - rows.ravel()).max() < 0.0051


DATA_SETS = {
    "SemanticKITTI": {
        "sequences/00/velodyne/000000.bin": table("intensity"),
        "sequences/00/velodyne/000001.bin": b"",
        "sequences/00/labels/000000.label": NO_SCANS["uint32 labels"],
        "sequences/00/voxels/000000.bin": np.packbits(RANDOM.random(1 << 17) < 0.03),
        "sequences/00/calib.txt": NO_SCANS["text"],
    },
    "nuScenes": {
        "samples/LIDAR_TOP/n008__1533151603547590.pcd.bin": table("intensity", "ring"),
        "samples/RADAR_FRONT/n008__1533151603555991.pcd": b"FIELDS x y z id\nSIZE 4 4 4 2\n"
        b"TYPE F F F I\nWIDTH 1\nHEIGHT 1\nPOINTS 1\nDATA binary\n" + bytes(14) + b"\n",
        "lidarseg/v1.0-mini/9d9bf11f_lidarseg.bin": NO_SCANS["uint8 labels"],
    },
    "Waymo": {
        "training/velodyne/0000000.bin": NO_SCANS["6 columns"],
        "waymo_format/gt.bin": NO_SCANS["firmware"],
    },
}


@pytest.mark.parametrize("name", DATA_SETS)
def test_a_whole_data_set(tmp_path, name):
    for file, content in DATA_SETS[name].items():
        put(tmp_path / name / file, content)
    small, restored = there_and_back(tmp_path / name)
    assert all((restored / f).read_bytes() == bytes(c) for f, c in DATA_SETS[name].items())
    run("info", small)
    if name != "Waymo":
        with pytest.warns(UserWarning, match="left out 1 .bin"):
            assert len(list(read(tmp_path / name))) == 2


@pytest.mark.parametrize("scale", [1e-5, 1e-3], ids=["degrees", "kilometres"])
def test_other_units_keep_their_shape(tmp_path, scale):
    rows = table("intensity").astype("<f8") * [scale, scale, scale, 1] + [11.5, 48.1, 0, 0]
    head = f"FIELDS x y z i\nSIZE 8 8 8 8\nTYPE F F F F\nPOINTS {len(rows)}\nDATA binary\n"
    path = put(tmp_path / "a.pcd", head.encode() + rows.tobytes())
    assert there_and_back(path)[1].read_bytes() == path.read_bytes()

    small_cloud = Cloud.from_points(rows.view([(name, "<f8") for name in "xyzi"])[:, 0])
    bag = write_mcap(
        tmp_path / "a.mcap", [("/far", small_cloud), ("/near", Cloud.from_points(STREET))]
    )
    text = run("compress", bag, tmp_path / "b.mcap").stdout
    assert "1 clouds at precision 0.001\n1 clouds at precision 0 (exact)" in text
    assert list(read(tmp_path / "b.mcap", "/far")) == [small_cloud]
    assert [topic.precisions for topic in summarize(tmp_path / "b.mcap").topics] == [[0], [0.001]]
    report = run("compress", bag, tmp_path / "c.mcap", "--precision", 0.001, "--json").stdout
    assert json.loads(report)["results"][0]["precisions"] == {"0.001": 2}


def ply(encoding, rows, more="", body=b""):
    head = f"ply\nformat {encoding} 1.0\nelement vertex {len(rows)}\n"
    head += "".join(f"property float {axis}\n" for axis in "xyz") + more + "end_header\n"
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows).encode()
    return head.encode() + (text if encoding == "ascii" else rows.tobytes()) + body


@pytest.mark.parametrize("scale", [1e-4, 1])
@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
def test_a_mesh_of_any_size_keeps_every_byte(tmp_path, encoding, scale):
    face = b"3 0 1 2\n" if encoding == "ascii" else b"\3\0\1\2"
    faces = "element face 1\nproperty list uchar uchar vertex_indices\n"
    path = put(tmp_path / "a.ply", ply(encoding, table() * np.float32(scale), faces, face))
    assert there_and_back(path)[1].read_bytes() == path.read_bytes()
    assert there_and_back(path, "--precision", 0.01)[1].read_bytes() != path.read_bytes()


def ascii_pcd(path, lines, types="F F F F F", sizes="4 4 4 4 4"):
    head = f"FIELDS x y z lon t\nSIZE {sizes}\nTYPE {types}\nPOINTS {len(lines)}\nDATA ascii\n"
    return put(path, head + "".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize("precision", [None, 0, 0.001, 0.016])
def test_text_keeps_each_value_as_written(tmp_path, precision):
    lines = [
        f"{512340.25 + i / 2} {4123456.25 + i / 2} {i / 7:.2f} "
        f"{-122.4194155 + i / 1e7:.8f} 1700000256"
        for i in range(300)
    ]
    lines[5] = "512342.7 4123458.8 +.5 -122.419415500000000000000001 1.7E9"
    path = ascii_pcd(tmp_path / "a.pcd", lines)
    assert next(read(path)).points["lon"][1] == -122.4194154
    _, restored = there_and_back(path, *([] if precision is None else ["--precision", precision]))
    limit = Decimal(str(0.001 if precision is None else precision)) / 2
    for old, new in zip(lines, restored.read_text().splitlines()[5:], strict=True):
        assert old.split()[3:] == new.split()[3:]
        assert all(
            abs(Decimal(a) - Decimal(b)) <= limit
            for a, b in zip(old.split(), new.split(), strict=True)
        )


@pytest.mark.parametrize(
    ("kind", "size", "word"),
    [
        ("F", 4, "1e50"),
        ("F", 4, "1e-50"),
        ("F", 4, "16777217"),
        ("U", 1, "256"),
        ("U", 2, "-1"),
        ("I", 4, "0.5"),
        ("U", 1, "nan"),
        ("F", 8, "1713492677464078413"),
        ("F", 8, "1e999"),
    ],
)
def test_a_number_that_its_type_cannot_hold(tmp_path, kind, size, word):
    path = ascii_pcd(tmp_path / "a.pcd", [f"1 2 3 4 {word}"], f"F F F F {kind}", f"4 4 4 4 {size}")
    assert float(next(read(path)).points["t"][0]).hex() == float(word).hex()
    assert there_and_back(path)[1].read_bytes() == path.read_bytes()


@pytest.mark.parametrize("style", ["%.6f", "%.8g", "%.18e", "%s", "%12.4f"])
def test_the_spelling_of_text_costs_little(tmp_path, style):
    rows = table("intensity", "ring")
    path = ascii_pcd(tmp_path / "a.pcd", [" ".join(style % v for v in row) for row in rows])
    assert there_and_back(path, "--precision", 0)[1].read_bytes() == path.read_bytes()
    small, _ = there_and_back(path)
    assert small.stat().st_size < 5 * len(rows)
    assert 0 < verify(path, small).topics["(scan files)"].largest_error["x"] < 0.000501


PROPERTIES = "property list uchar int views\nproperty bool seen\nproperty list ushort uchar a\n"


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("ascii", b"0.5 0 0 2 4 7 1 0\n1 2.00001 3 0 0 1 9\n"),
        ("binary_big_endian", b"?\0\0\0" + bytes(8) + b"\1abcd\1\0\0" + bytes(12) + b"\0\0\0\2ef"),
    ],
    ids=["ascii", "binary"],
)
def test_lists_and_bools_among_a_vertexs_properties(tmp_path, encoding, body):
    head = ply(encoding, np.zeros((0, 3)), PROPERTIES).replace(b"vertex 0", b"vertex 2")
    path = put(tmp_path / "a.ply", head + body)
    points = next(read(path)).points
    assert (points["x"][0], points["seen"].tolist()) == (0.5, [1, 0])
    assert there_and_back(path)[1].read_bytes() == path.read_bytes()
    with pytest.raises(ReadError, match=r"cut short|past the end"):
        list(read(put(path, head + body[:-2])))


@pytest.mark.parametrize(("encoding", "body"), [("ascii", "0 1\n"), ("binary", "\0\0\0\0\1")])
def test_pcds_bool(tmp_path, encoding, body):
    path = put(
        tmp_path / "a.pcd", f"FIELDS x ok\nSIZE 4 1\nTYPE F B\nPOINTS 1\nDATA {encoding}\n{body}"
    )
    assert next(read(path)).points.tolist() == [(0, 1)]
    assert there_and_back(path)[1].read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("encoding", "body"),
    [("ascii", b"35\n\n2 0 1\n0.25 7\n"), ("binary_big_endian", b"#\2\0\1>\x80\0\0\7")],
    ids=["ascii", "binary"],
)
def test_other_elements_ahead_of_the_vertices(tmp_path, encoding, body):
    head = (
        f"ply\nformat {encoding} 1.0\nelement camera 1\nproperty uchar lens\nelement face 1\n"
        "property list uchar uchar corners\nelement vertex 1\nproperty float x\nproperty uchar i\n"
    )
    path = put(tmp_path / "a.ply", f"{head}end_header\n".encode() + body)
    assert next(read(path)).points.tolist() == [(0.25, 7)]
    assert there_and_back(path, "--precision", 1)[1].read_bytes() == path.read_bytes()

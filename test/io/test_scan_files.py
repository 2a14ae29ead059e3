import shutil

import numpy as np
import pytest

from samples import CLOUDS
from serlic_ros import read
from serlic_ros.convert import compress, decompress, verify
from serlic_ros.errors import ReadError

PCD = """\
# .PCD v0.7
VERSION 0.7
FIELDS x y z ring stamp
SIZE 4 4 4 2 8
TYPE F F F U U
COUNT 1 1 1 1 1
WIDTH 1
HEIGHT 2
VIEWPOINT 1 2 3 1 0 0 0
POINTS 2
DATA ascii
0.1 -2 3.5 7 1713492677464078413
nan 5 6 8 1713492677464078415
"""
FORD = """\
ply
format ascii 1.0
comment frame 100
element vertex 2
property float x
property float y
property float z
property uint16 reflectance
element face 0
property list uint8 int32 vertex_index
end_header
-21456 3071 -1802 44
99887 12 560 255
"""
MESH = FORD.replace("face 0", "face 1") + "3 0 1 0\n"
AS_SAVED = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: text.replace("\n", "\n\n") + " \n\n",
    "no last newline": lambda text: text.rstrip(),
    "tabs": lambda text: text.replace(" ", " \t").replace("\n", " \n "),
    "comments": lambda text: text.replace("\n", "\n# é data\n"),
    "lower case": str.lower,
    "upper case": str.upper,
}


def round_trip(path, **options):
    restored = path.with_name(f"restored {path.name}")
    compress(path, path.with_name("packed.serlic"), **options)
    decompress(path.with_name("packed.serlic"), restored, force=True)
    return restored


@pytest.mark.parametrize("change", AS_SAVED.values(), ids=AS_SAVED)
@pytest.mark.parametrize(
    ("suffix", "text", "last_point"),
    [
        (".pcd", PCD, (np.nan, 5, 6, 8, 1713492677464078415)),
        (".PLY", FORD, (99887, 12, 560, 255)),
        (".ply", MESH, (99887, 12, 560, 255)),
    ],
    ids=["pcd", "ford", "mesh"],
)
def test_text_as_people_save_it(tmp_path, suffix, text, last_point, change):
    path = tmp_path / f"rue de l'été{suffix}"
    path.write_bytes(change(text).encode())
    (cloud,) = read(path)
    assert cloud.dtype.names[:3] == ("x", "y", "z")
    np.testing.assert_equal(cloud.points[-1].tolist(), last_point)
    assert round_trip(path, precision=0).read_bytes() == path.read_bytes()
    assert not verify(path, path.with_name("packed.serlic")).broken
    round_trip(path, precision=0.3, force=True)
    assert not verify(path, path.with_name("packed.serlic")).broken


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "text"), [("a.pcd", PCD), ("a.ply", FORD), ("b.ply", MESH)])
def test_text_comes_back_with_its_header_and_faces(tmp_path, name, text, newline):
    (tmp_path / name).write_text(text, newline=newline)
    assert round_trip(tmp_path / name).read_bytes() == (tmp_path / name).read_bytes()


def test_text_that_holds_more_than_float32_loses_nothing(tmp_path):
    (tmp_path / "a.pcd").write_text(PCD.replace("0.1 -2", "4500000.123 1.6171817e+09"))
    (cloud,) = read(round_trip(tmp_path / "a.pcd", precision=0))
    assert cloud.points["x"][0] == 4500000.123
    assert cloud.dtype["y"] == np.float32


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.pcd", PCD.replace("POINTS 2", "POINTS 3"), "POINTS is 3.*is 2"),
        ("a.pcd", PCD + "1 2 3 4 5\n", "counts 2 points, but 3 follow"),
        ("a.pcd", PCD.replace("0.1", "0,1"), "'0,1'"),
        ("a.pcd", PCD.replace(" 3.5", ""), "5 columns but 4"),
        ("a.pcd", PCD.replace("SIZE 4 4 4", "SIZE 4 4"), "SIZE has 4 values"),
        ("a.pcd", PCD.replace("F U U", "F U Q"), "TYPE Q"),
        ("a.pcd", PCD.replace("ascii", "zip"), "DATA is 'zip'"),
        ("a.pcd", PCD[:60], "no DATA line"),
        ("a.pcd", PCD.replace("ascii", "binary")[:-40], "cut short"),
        ("a.pcd", PCD.replace("ascii", "binary") + 30 * "x", "bytes follow the 2 points"),
        ("a.pcd", PCD.replace("ascii", "binary_compressed"), "cut short"),
        ("a.ply", FORD[:60], "no end_header line"),
        ("a.ply", FORD.replace("vertex 2", "vertex 3"), "counts 3 points, but 2 follow"),
        ("a.ply", FORD.replace("vertex 2", "vertex -2"), "whole number"),
        ("a.ply", FORD.replace("vertex 2", "edge 2"), "holds no cloud"),
        ("a.ply", FORD.replace("uint16", "list uint8 int32"), "past the end of its line"),
        ("a.ply", FORD.replace("uint16", "half"), "a known type"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_faulty_file_gets_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(ReadError, match=f"{name}.*{cause}"):
        list(read(tmp_path / name))


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd_of_another_library(tmp_path, encoding):
    pypcd4 = pytest.importorskip("pypcd4")
    points = CLOUDS[0].points
    names = points.dtype.names
    columns, types = [points[name] for name in names], [points.dtype[name] for name in names]
    pypcd4.PointCloud.from_points(columns, names, types).save(
        tmp_path / "a.pcd", pypcd4.Encoding(encoding)
    )
    theirs = pypcd4.PointCloud.from_path(tmp_path / "a.pcd").pc_data.tobytes()
    assert next(read(tmp_path / "a.pcd")).data == theirs
    restored = pypcd4.PointCloud.from_path(round_trip(tmp_path / "a.pcd", precision=0))
    assert (restored.pc_data.tobytes(), restored.metadata.data) == (theirs, encoding)


@pytest.mark.parametrize("binary", [False, True])
def test_ply_of_another_library(tmp_path, binary):
    meshio = pytest.importorskip("meshio")
    points = CLOUDS[0].points
    xyz, faces = np.stack([points[axis] for axis in "xyz"], 1), np.array([[0, 1, 2]], np.int32)
    mesh = meshio.Mesh(xyz, [("triangle", faces)], {"intensity": points["intensity"]})
    mesh.write(tmp_path / "a.ply", binary=binary)
    assert next(read(tmp_path / "a.ply")).points["y"].tolist() == points["y"].tolist()
    restored = meshio.read(round_trip(tmp_path / "a.ply", precision=0.001))
    assert 0 < np.abs(restored.points - xyz).max() < 0.00051
    assert restored.point_data["intensity"].tolist() == points["intensity"].tolist()
    assert restored.cells[0].data.tolist() == faces.tolist()


def test_binary_pcd_with_padding_and_an_array(tmp_path):
    head = (
        b"FIELDS x _ normal _\nSIZE 4 1 4 1\nTYPE F U F U\nCOUNT 1 4 3 4\nPOINTS 2\nDATA binary\n"
    )
    (tmp_path / "a.pcd").write_bytes(head + np.arange(12, dtype="<f4").tobytes() + bytes(4000))
    (cloud,) = read(tmp_path / "a.pcd")
    assert cloud.dtype.names == ("x", "normal")
    assert cloud.points["normal"].tolist() == [[2, 3, 4], [8, 9, 10]]
    assert round_trip(tmp_path / "a.pcd").read_bytes() == (tmp_path / "a.pcd").read_bytes()


def test_big_endian_ply(tmp_path):
    head = FORD.partition("-21456")[0].replace("ascii", "binary_big_endian")
    points = np.array([(1, 2, 3, 4), (5, 6, 7, 8)], ">f4,>f4,>f4,>u2")
    (tmp_path / "a.ply").write_bytes(head.encode() + points.tobytes())
    assert next(read(round_trip(tmp_path / "a.ply"))).points.tolist() == points.tolist()


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_no_points(tmp_path, encoding):
    text = f"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 0\nPOINTS 0\nDATA {encoding}\n"
    (tmp_path / "a.pcd").write_text(text)
    assert round_trip(tmp_path / "a.pcd").read_text() == text


def test_a_damaged_serlic_file(tmp_path):
    (tmp_path / "a.pcd").write_text(PCD)
    compress(tmp_path / "a.pcd", packed := tmp_path / "a.serlic")
    data = packed.read_bytes()
    for damaged in (data[:-1], data[:70] + bytes([data[70] ^ 1]) + data[71:]):
        packed.write_bytes(damaged)
        with pytest.raises(ReadError, match="checksum"):
            list(read(packed))


def test_a_serlic_file_of_version_1(tmp_path):
    released = (
        "53524c4601e6e64a36d3b78a2f04000000000000003c000000000000000800000000000000000000000000"
        "00005b000000000000002e706364789c73f374f5710956a850a854a85228e10af68c7255308140ae90c800"
        "57053708e40af0f7f40b095630e272710c7154482c4ececce40200d3fb0f20789c03000000000153524c43"
        "015326067bff40a4241a6410abb9d0c8c206fca9f1d24d62503f0000000102102020040178000701017904"
        "0701017a08070101740c07011f780163603860cfc0c0e0004440dc6007c4407a01101f00e2070e005661063e"
    )
    (packed := tmp_path / "a.serlic").write_bytes(bytes.fromhex(released))
    head = "FIELDS x y z t\nSIZE 4 4 4 4\nTYPE F F F F\nPOINTS 2\nDATA ascii\n"
    decompress(packed, path := tmp_path / "a.pcd")
    assert path.read_text() == head + "1.5 2 3 0.25\n4 5 6 7\n"
    for last, is_lost in (("7e0", False), ("7.0000001", True), ("7 # calibrated", True)):
        path.write_text(f"{head}1.50 2 3 0.25\n4 5 6 {last}\n")
        shutil.copystat(path, packed)
        assert verify(path, packed).broken == is_lost

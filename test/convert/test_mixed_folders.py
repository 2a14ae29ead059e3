"""Random folders through compress, verify and decompress, compared by this file's own code."""

import os
from decimal import Decimal

import numpy as np
import pytest
from archives import listing, put, table, there_and_back

from samples import (
    CLOUD,
    CLOUDS,
    MALFORMED,
    drive,
    stored,
    typestore,
    write_mcap,
    write_ros1,
    write_rosbag2,
)

NAMES = ["a", "drive 1", "é#?%", "-x", "[1]", ".hidden", "a.b", "line\nbreak"]


def same_bytes(old, new, _limit):
    assert new.read_bytes() == old.read_bytes()


def near_rows(old, new, limit):
    assert old.shape == new.shape
    assert (np.abs(old[:, :3].astype(float) - new[:, :3]) <= limit + (limit > 0) * 1e-5).all()
    assert old[:, 3:].tobytes() == new[:, 3:].tobytes()


def binary_scan(head, width):
    def compare(old, new, limit):
        assert new.read_bytes().startswith(head)
        near_rows(
            *(np.fromfile(p, "<f4", offset=len(head)).reshape(-1, width) for p in (old, new)), limit
        )

    return compare


def same_text(old, new, limit):
    for a, b in zip(old.read_text().splitlines(), new.read_text().splitlines(), strict=True):
        if a != b:
            assert a.split()[3:] == b.split()[3:]
            moves = [
                abs(Decimal(x) - Decimal(y)) for x, y in zip(a.split(), b.split(), strict=True)
            ]
            assert max(moves) <= Decimal(str(limit))


def same_bag(old, new, limit):
    encoding = "ros1" if old.suffix == ".bag" else "cdr"
    for before, after in zip(stored(old), stored(new), strict=True):
        assert before[:-1] == after[:-1]
        if before != after:
            parse = getattr(typestore(encoding), f"deserialize_{encoding}")
            a, b = (parse(row[-1], CLOUD) for row in (before, after))
            rows = [cloud.data.reshape(-1, cloud.point_step) for cloud in (a, b)]
            near_rows(*(part[:, :12].copy().view("<f4") for part in rows), limit)
            assert rows[0][:, 12:].tobytes() == rows[1][:, 12:].tobytes()
            assert vars(a) | {"data": 0} == vars(b) | {"data": 0}


def add_entry(stem, random, kind):
    """Returns its path, how to compare it, and whether the defaults may round it."""
    rows = table("intensity", "noise", seed=random.integers(99))[: random.integers(200, 900)]
    rows[:, :3] *= random.choice([1, 1, 1e-3])
    pcd = f"FIELDS x y z i t\nSIZE 4 4 4 4 4\nTYPE F F F F F\nPOINTS {len(rows)}\nDATA "
    messages = drive([*CLOUDS, MALFORMED][random.integers(3) :])
    if kind == "kitti":
        return put(stem(".bin"), rows[:, :4].tobytes()), binary_scan(b"", 4), False
    if kind == "bytes":
        suffix = random.choice([".bin", ".pcd.bin", ".txt", ""])
        return put(stem(suffix), random.bytes(random.choice([0, 7, 320, 1600]))), same_bytes, False
    if kind == "binary":
        head = f"{pcd}binary\n".encode()
        return put(stem(".pcd"), head + rows.tobytes()), binary_scan(head, 5), True
    if kind == "text":
        styles = random.choice(["%g", "%.4f", "%.9f", "%e", "%s"], 5).tolist()
        lines = (
            " ".join(style % value for style, value in zip(styles, row, strict=True))
            for row in rows
        )
        return put(stem(".pcd"), f"{pcd}ascii\n" + "\n".join(lines) + "\n# end"), same_text, True
    if kind == "mesh":
        axes = "".join(f"property float {axis}\n" for axis in "xyz")
        head = f"ply\nformat ascii 1.0\nelement vertex {len(rows)}\n{axes}element face 1\n"
        head += "property list uchar int vertex_indices\nend_header\n"
        text = "".join("{} {} {}\n".format(*row) for row in rows)
        return put(stem(".ply"), f"{head}{text}3 0 1 2\n"), same_text, False
    if kind == "rosbag2":
        return write_rosbag2(stem(""), messages), same_bag, True
    return {"mcap": write_mcap, "bag": write_ros1}[kind](stem(f".{kind}"), messages), same_bag, True


KINDS = ["kitti", "bytes", "bytes", "binary", "text", "mesh", "rosbag2", "mcap", "bag"]


@pytest.mark.parametrize("seed", range(12))
def test_a_mixed_folder(tmp_path, seed):
    random, source = np.random.default_rng(seed), tmp_path / "in"
    folders, entries = [source], []
    source.mkdir()
    for number, kind in enumerate(["kitti", *random.choice(KINDS, 9)]):

        def stem(suffix, number=number):
            return (
                folders[random.integers(len(folders))] / f"{random.choice(NAMES)}{number}{suffix}"
            )

        entries.append(add_entry(stem, random, kind))
        path, extra = entries[-1][0], random.integers(6)
        if extra == 0:
            folders.append(stem("_folder"))
            folders[-1].mkdir()
        elif extra == 1:
            stem("_link.bin").symlink_to(random.choice([str(path), path.name, "..", "gone"]))
        elif extra == 2 and path.is_file():
            stem("_twin" + "".join(path.suffixes)).hardlink_to(path)
    for path in [*source.rglob("*"), source]:
        if not path.is_symlink():
            path.chmod(int(random.integers(0o400)) | (0o500 if path.is_dir() else 0o400))
        os.utime(path, ns=(0, int(random.integers(2 * 10**18))), follow_symlinks=False)

    precision, before = [None, None, 0, 0.02][seed % 4], listing(source)
    _, restored = there_and_back(source, *([] if precision is None else ["--precision", precision]))
    assert listing(restored) == listing(source) == before
    for path, compare, is_rounded in entries:
        limit = 0.0005 * is_rounded if precision is None else precision / 2
        (compare if limit or compare is same_bag else same_bytes)(
            path, restored / path.relative_to(source), limit
        )

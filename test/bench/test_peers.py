import csv

import numpy as np
import pytest

from serlic_ros import Cloud, read
from serlic_ros.bench.peers import PEERS
from serlic_ros.bench.tally import CodecTally
from serlic_ros.bench.workload import UnsuitedError
from serlic_ros.simulate import scan

SMALL = {"lines": 16, "columns": 128}


def measure(peer, clouds, precision=0.001):
    tally = CodecTally(repeat=1)
    for cloud in clouds:
        tally.add(PEERS[peer](cloud, precision))
    return tally.result(peer, True, sum(len(cloud.points) for cloud in clouds), 1)


@pytest.mark.parametrize("peer", PEERS)
def test_a_dense_cloud_loses_nothing(peer):
    result = measure(peer, [scan(**SMALL)])
    assert result.loses == []
    assert 0 < result.bits_per_point < 8 * 22


@pytest.mark.parametrize("peer", PEERS)
def test_missing_returns_are_kept_or_reported(peer):
    expected = ["points without a return"] if peer in ("LAZ", "Draco") else []
    assert measure(peer, [scan(organised=True, **SMALL)]).loses == expected


@pytest.mark.parametrize("peer", ["pcodec", "LAZ", "Draco"])
def test_awkward_fields_survive_and_padding_is_reported(peer):
    names = ["x", "y", "z", "intensity", "rgb", "t", "ring"]
    formats = [">f8", ">f4", ">f4", ">f4", ">f4", ">u4", "i1"]
    layout = np.dtype({"names": names, "formats": formats, "itemsize": 32})
    points = np.frombuffer(bytearray(np.random.default_rng(0).bytes(3200)), layout)
    for axis in "xyz":
        points[axis] = np.linspace(-50, 50, 100)
    assert measure(peer, [Cloud.from_points(points)]).loses == ["padding"]


@pytest.mark.parametrize("peer", PEERS)
def test_the_check_notices_a_wrong_cloud(peer):
    points = scan(**SMALL).points
    workload, other = (
        PEERS[peer](Cloud.from_points(p), 0.001) for p in (points, points[::-1].copy())
    )
    assert workload.losses(other.decode[0](other.encode[0](other.source)))


def test_exact_mode():
    assert measure("pcodec", [scan(organised=True, **SMALL)], precision=0).loses == []
    with pytest.raises(UnsuitedError, match="no exact mode"):
        measure("LAZ", [scan(**SMALL)], precision=0)


@pytest.mark.parametrize(
    ("peer", "published"),
    [
        ("zstd", "zstd-7"),
        ("pcodec", "pcodec-1mm"),
        ("LAZ", "laz-1mm"),
        ("Draco", "draco-sequential-1mm"),
    ],
)
def test_sizes_agree_with_the_baselines(real_data, peer, published):
    with (real_data / "baselines.tsv").open() as table:
        rows = {(row["files"], row["peer"]): row for row in csv.DictReader(table, delimiter="\t")}
    clouds = [next(read(path)) for path in real_data.glob("kitti/test/odom_*")]
    expected = float(rows["kitti/test/odom_*", published]["bpp"])
    assert measure(peer, clouds).bits_per_point == pytest.approx(expected, rel=0.02)

"""The promises and the size targets, on real scans. Every size is of a frame that was decoded."""

import csv
import functools
from collections import Counter
from statistics import geometric_mean

import pytest

from serlic_ros import decode, encode, read
from serlic_ros.codec import describe
from serlic_ros.compare import broken_promises

PEERS = ("cloudini-1mm", "pcodec-1mm", "laz-1mm")
CAMERA = "robots/test/kinect_tabletop_rgb.mcap"


@pytest.fixture(scope="module")
def peers(real_data):
    """Other codecs' results: by pattern of files, then by codec."""
    results = {}
    with (real_data / "baselines.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            results.setdefault(row["files"], {})[row["peer"]] = row
    return results


@pytest.fixture(scope="module")
def bits(real_data):
    """Bits a point of the files that match a pattern: by field, "all", and "modelled"."""

    @functools.cache
    def measure(pattern, precision=0.001, model="general"):
        sizes, points = Counter(), 0
        for cloud in (cloud for path in sorted(real_data.glob(pattern)) for cloud in read(path)):
            frame = encode(cloud, precision, model)
            assert broken_promises(cloud, decode(frame), precision) == [], pattern
            info = describe(frame)
            sizes.update(info.bytes_by_field, all=len(frame))
            sizes["modelled"] += info.bytes_by_field.get(info.modelled_field, 0)
            points += info.points
        return {name: 8 * size / points for name, size in sizes.items()}

    return measure


def lidar_bags(peers):
    return [files for files in peers if files.startswith("robots") and files != CAMERA]


@pytest.mark.parametrize(("precision", "peer"), [(0, "pcodec-exact"), (0.001, "pcodec-1mm")])
def test_every_file_keeps_the_promises_in_fewer_bytes_than_pcodec(bits, peers, precision, peer):
    assert len(peers) >= 18
    for files, results in peers.items():
        assert bits(files, precision)["all"] < float(results[peer]["bpp"]), files


@pytest.mark.parametrize(
    ("files", "model", "field", "limit"),
    [
        ("kitti/test/*", "kitti", "all", 15.0),
        ("kitti/test/*", "kitti", "intensity", 3.71),
        ("kitti/test/*", "general", "all", 15.8),
        ("kitti/test/*", "none", "all", 0.75 * 24.7),
        ("kitti/test/*", "paper-light", "intensity", 4.03),
        ("nuscenes/test/*", "nuscenes", "intensity", 2.93),
    ],
)
def test_size_targets(bits, files, model, field, limit):
    assert bits(files, model=model)[field] <= limit


def test_robot_bags_take_half_the_bytes_of_the_best_real_time_peer(bits, peers):
    gains = [
        min(float(peers[bag][peer]["bpp"]) for peer in PEERS) / bits(bag)["all"]
        for bag in lidar_bags(peers)
    ]
    assert geometric_mean(gains) >= 2
    assert min(gains) >= 1.3


def test_their_reflectance_takes_a_tenth_less_than_with_gpcc(bits, peers):
    shares = []
    for bag in lidar_bags(peers):
        modes = [row["reflectance_bpp"] for peer, row in peers[bag].items() if "gpcc" in peer]
        if all(modes):
            shares.append(bits(bag)["modelled"] / min(map(float, modes)))
    assert len(shares) == 13
    assert geometric_mean(shares) <= 0.9

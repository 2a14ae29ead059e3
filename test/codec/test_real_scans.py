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
    def measure(pattern, precision, model):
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
        assert bits(files, precision, "general")["all"] < float(results[peer]["bpp"]), files


@pytest.mark.parametrize(
    ("files", "model", "field", "known"),
    [
        ("kitti/test/*", "kitti", "all", 12.65),
        ("kitti/test/*", "kitti", "intensity", 3.70),
        ("kitti/test/*", "general", "all", 13.30),
        ("kitti/test/*", "none", "all", 13.84),
        ("kitti/test/*", "paper-light", "intensity", 4.01),
        ("nuscenes/test/*", "general", "all", 15.46),
        ("nuscenes/test/*", "nuscenes", "intensity", 2.76),
        ("robots/test/argoverse2_2xvlp32c_street.mcap", "general", "all", 15.55),
        ("robots/test/hesai_ot128_xyzonly.mcap", "general", "all", 7.66),
        ("robots/test/hesai_pandar64_driving.mcap", "general", "all", 14.75),
        ("robots/test/hesai_xt32.mcap", "general", "all", 5.02),
        ("robots/test/innoviz_raven.mcap", "general", "all", 13.22),
        ("robots/test/kinect_tabletop_rgb.mcap", "general", "all", 13.68),
        ("robots/test/livox_horizon_road.mcap", "general", "all", 18.88),
        ("robots/test/ouster_os1_128_lowdata_moving.mcap", "general", "all", 11.68),
        ("robots/test/ouster_os1_64_ros1_recorded.mcap", "general", "all", 12.68),
        ("robots/test/ouster_os2_128.mcap", "general", "all", 28.03),
        ("robots/test/pandaset_pandargt_street.mcap", "general", "all", 16.99),
        ("robots/test/robosense_helios32.mcap", "general", "all", 10.37),
        ("robots/test/velodyne_hdl32e.mcap", "general", "all", 8.69),
        ("robots/test/velodyne_vlp16.mcap", "general", "all", 4.94),
        ("robots/test/velodyne_vls128_street.mcap", "general", "all", 14.08),
    ],
)
def test_sizes_are_within_a_hundredth_of_the_known_ones(bits, files, model, field, known):
    assert bits(files, 0.001, model)[field] <= 1.01 * known


def test_every_lidar_gets_a_millimetre_by_default(real_data):
    patterns = ("kitti/test", "nuscenes/test", "robots/*/*.mcap")
    for path in (path for pattern in patterns for path in real_data.glob(pattern)):
        expected = 0 if path == real_data / CAMERA else 0.001
        assert describe(encode(next(read(path)), model="none")).precision == expected, path


def test_robot_bags_take_a_third_of_the_bytes_of_the_best_real_time_peer(bits, peers):
    gains = [
        min(float(peers[bag][peer]["bpp"]) for peer in PEERS) / bits(bag, 0.001, "general")["all"]
        for bag in lidar_bags(peers)
    ]
    assert geometric_mean(gains) >= 3.27 / 1.01
    assert min(gains) >= 1.91 / 1.01


def test_their_reflectance_takes_a_tenth_less_than_with_gpcc(bits, peers):
    shares = []
    for bag in lidar_bags(peers):
        modes = [row["reflectance_bpp"] for peer, row in peers[bag].items() if "gpcc" in peer]
        if all(modes):
            shares.append(bits(bag, 0.001, "general")["modelled"] / min(map(float, modes)))
    assert len(shares) == 13
    assert geometric_mean(shares) <= 0.88 * 1.01

"""The preview's geometry on real scans, against G-PCC's best for each frame alone."""

import csv

import numpy as np
import pytest

import serlic_ros
from previews import assert_voxels
from serlic_ros.preview import PreviewEncoder, describe_preview

VOXEL = 0.2


@pytest.fixture(scope="module")
def baselines(real_data):
    with ((real_data / "robots").resolve().parent / "voxel_baselines.tsv").open() as table:
        rows = csv.DictReader(table, delimiter="\t")
        return {row["files"].removesuffix("/*"): row for row in rows if row["voxel"] == str(VOXEL)}


def geometry_bytes(path, key):
    clouds, encoder = list(serlic_ros.read(path)), PreviewEncoder(VOXEL)
    frames = [encoder(cloud, key=key) for cloud in clouds]
    assert_voxels(list(serlic_ros.decode_stream(frames))[-1], clouds[-1], VOXEL)
    return np.array([describe_preview(frame).bytes_by_field["xyz"] for frame in frames])


def test_key_frames(real_data, baselines):
    shares = []
    for name, row in baselines.items():
        size = geometry_bytes(real_data / name, key=True).mean()
        assert size < int(row["draco_bytes"]), name
        shares.append(size / int(row["gpcc_bytes"]))
    assert np.exp(np.log(shares).mean()) < 0.95


@pytest.mark.parametrize(
    ("name", "first", "share"),
    [("kitti/sequence", 0, 0.8), ("robots/test/hesai_pandar64_driving.mcap", 1, 0.45)],
)
def test_streams(real_data, baselines, name, first, share):
    sizes = geometry_bytes(real_data / name, key=False)[first:]
    assert sizes.mean() < share * int(baselines[name]["gpcc_bytes"])

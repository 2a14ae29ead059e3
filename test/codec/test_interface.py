import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from serlic_ros import Cloud, SerlicError, decode, decode_stream, encode, encode_stream
from serlic_ros.cloud import MAX_POINTS, PointField
from serlic_ros.codec import describe
from serlic_ros.codec.frame.container import checksum
from serlic_ros.errors import FrameError
from serlic_ros.simulate import scan

CLOUD = scan(lines=16, columns=300)
BODY = 13  # the magic, the version and the checksum come before it
WITHOUT_CUDA = """
import sys
sys.modules.update(dict.fromkeys(["numba.cuda", "cuda", "torch", "mamba_ssm"]))  # not importable
from serlic_ros import decode, encode, simulate
cloud = simulate.scan(lines=4, columns=100)
print(decode(encode(cloud, 0)) == cloud)
"""


def test_a_cloud_a_look_alike_and_an_array_give_the_same_points():
    message = SimpleNamespace(**{**vars(CLOUD), "data": bytearray(CLOUD.data)})
    assert encode(message) == encode(CLOUD)
    assert decode(encode(CLOUD.points)).data == decode(encode(CLOUD)).data


def test_an_organised_array_keeps_its_shape():
    points = scan(lines=8, columns=64, organised=True).points.reshape(8, 64)
    restored = decode(encode(points, precision=0))
    assert (restored.height, restored.width, restored.is_dense) == (8, 64, False)
    assert restored.data == points.tobytes()


def test_a_coarser_precision_gives_fewer_bytes_and_larger_errors():
    frames = [encode(CLOUD, precision) for precision in (0, 0.001, 0.01, 0.1)]
    errors = [np.abs(decode(frame).points["x"] - CLOUD.points["x"]).max() for frame in frames]
    assert np.all(np.diff([len(frame) for frame in frames]) < 0)
    assert np.all(np.diff(errors) > 0)


def test_a_cloud_in_whole_millimetres_needs_no_precision_of_its_own():
    points = CLOUD.points.copy()
    for axis in "xyz":
        points[axis] = np.rint(points[axis] * 1000)
    assert len(encode(points)) < 1.01 * len(encode(points, precision=1))


def test_the_loss_of_any_frames_costs_no_other():
    clouds = [scan(frame=frame, lines=4, columns=100) for frame in range(5)]
    frames = list(encode_stream(clouds, precision=0))
    assert list(decode_stream(frames[:0:-2])) == clouds[:0:-2]


def test_the_codec_needs_no_cuda_and_no_compiler():
    environment = {key: value for key, value in os.environ.items() if "CUDA" not in key}
    command = [sys.executable, "-c", WITHOUT_CUDA]
    assert subprocess.check_output(command, env=environment | {"PATH": ""}) == b"True\n"


def test_coding_a_decoded_cloud_again_changes_nothing():
    once = decode(encode(CLOUD))
    assert decode(encode(once)) == once


def test_the_network_saves_bytes_and_describe_accounts_for_all():
    cloud = scan()
    frame = encode(cloud)
    modelled, plain = describe(frame), describe(encode(cloud, model="none"))
    assert (modelled.modelled_field, plain.modelled_field, plain.model_hash) == (
        "intensity",
        None,
        None,
    )
    assert modelled.bytes_by_field["intensity"] < plain.bytes_by_field["intensity"]
    assert sum(modelled.bytes_by_field.values()) == len(frame)
    assert (modelled.precision, modelled.points) == (0.001, cloud.width)


def test_a_field_that_repeats_the_range_costs_little():
    points = np.zeros(CLOUD.width, [(name, "f4") for name in "xyz"] + [("range", "u4")])
    points[["x", "y", "z"]] = CLOUD.points[["x", "y", "z"]]
    points["range"] = np.sqrt(sum(points[axis].astype(float) ** 2 for axis in "xyz")) * 200
    sizes = describe(encode(points)).bytes_by_field
    assert sizes["range"] < 0.3 * sizes["xyz"]


@pytest.mark.parametrize(
    ("cloud", "options", "cause"),
    [
        (replace(CLOUD, data=CLOUD.data[:100]), {}, f"100 bytes.*need {len(CLOUD.data)}"),
        (replace(CLOUD, fields=[PointField("x", 900, 7)]), {}, f"904.*is {CLOUD.point_step}"),
        (replace(CLOUD, fields=[PointField("x", 0, 77)]), {}, "datatype 77"),
        (replace(CLOUD, height=2, width=8, row_step=5), {}, "row_step is 5"),
        (replace(CLOUD, width=MAX_POINTS + 1), {}, f"limit is {MAX_POINTS}"),
        (np.zeros((9, 3)), {}, "structured array"),
        ("scan.bin", {}, "expected a PointCloud2"),
        (CLOUD, {"precision": -1}, "precision is -1"),
        (CLOUD, {"precision": float("nan")}, "precision is nan"),
        (CLOUD, {"precision": "1"}, "precision is '1'"),
        (CLOUD, {"model": "absent"}, "no model 'absent'.*general"),
        (CLOUD, {"device": "tpu"}, "device is 'tpu'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cloud, options, cause):
    with pytest.raises(SerlicError, match=cause):
        encode(cloud, **options)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a serlic frame"),
        (b"\x89MCAP0\r\n", "not a serlic frame"),
        ("text", "got str"),
        (b"SRLC", "only 4 bytes"),
        (b"SRLC\x03" + bytes(40), "version 3.*upgrade"),
    ],
)
def test_foreign_data_is_refused_with_its_cause(data, cause):
    with pytest.raises(FrameError, match=cause):
        decode(data)


def test_every_flipped_bit_and_every_cut_is_noticed():
    frame = encode(Cloud.from_points(CLOUD.points[:400]))
    for place in range(len(frame)):
        flipped = bytearray(frame)
        flipped[place] ^= 1 << place % 8
        for damaged in (flipped, frame[:place], frame + bytes(place + 1)):
            with pytest.raises(FrameError):
                decode(damaged)


def test_damage_behind_a_repaired_checksum_never_gives_wrong_points():
    frame, random = encode(CLOUD), np.random.default_rng(0)
    expected, refused = decode(frame).data, 0
    for _ in range(600):
        body = bytearray(frame[BODY:])
        body[int(len(body) * random.random() ** 2)] = random.integers(256)
        try:
            assert decode(frame[:5] + checksum(body) + body).data == expected
        except SerlicError:
            refused += 1
    assert refused > 400

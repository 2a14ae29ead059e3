"""Frames whose checksum is right and whose content is not."""

import os
import struct
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pcodec import ChunkConfig, DeltaSpec, ModeSpec, standalone

from fuzzing.frames import Frames, repaired
from fuzzing.target import sample
from serlic_ros import decode, encode
from serlic_ros.cloud import Header, PointField, Time
from serlic_ros.codec import describe
from serlic_ros.codec.entropy.pco import pack, unpack
from serlic_ros.codec.frame.container import seal, unseal
from serlic_ros.errors import CloudError, FrameError
from serlic_ros.simulate import scan

CLOUD = scan(lines=4, columns=90)
EMPTY = replace(CLOUD, width=0, row_step=0, data=b"")
CHECKED = """
import numpy as np
from serlic_ros import intrinsics as i, jit

@jit.kernel
def touch(way, array, at):
    if way == 0:
        return array[at]
    if way == 1:
        return i.element(array, at)
    if way == 2:
        return i.total(i.load_at(array, at))
    if way == 3:
        return i.total(i.gather(array, i.lane_numbers() + at))
    i.store_at(array, at, 1.0)
    return 0.0

inside, call = np.zeros(48)[16:32], jit.unchecked(touch)
for way, last in enumerate([15, 15, 8, 8, 8]):
    for at in (0, last, last + 1, -1 if way else -17):
        try:
            print(call(way, inside, at) >= 0 and "read")
        except IndexError:
            print("caught")
"""


def test_a_seeded_sample_of_the_fuzzers_frames():
    outcomes = sample(Frames(), 2000)
    assert outcomes["checksum as it was: refused"] > 1900
    assert outcomes["checksum repaired: refused"] > 1500
    assert outcomes["checksum repaired: the original's bytes"] > 50


def test_bounds_checks_reach_the_intrinsics_though_an_unchecked_build_is_cached(tmp_path):
    (script := tmp_path / "touch.py").write_text(CHECKED)

    def run(checks):
        settings = {"NUMBA_BOUNDSCHECK": checks, "SERLIC_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, script]
        return subprocess.check_output(command, env=os.environ | settings, text=True).split()

    assert run("0") == ["read"] * 20
    assert run("1") == ["read", "read", "caught", "caught"] * 5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": Header(Time(2**31))}, "sec is 2147483648; expected -2147483648 to 2147483647"),
        ({"header": Header(Time(-(2**31) - 1))}, "sec is -2147483649"),
        ({"header": Header(Time(0, -1))}, "nanosec is -1; expected 0 to 4294967295"),
        ({"header": Header(Time(0, 2**32))}, "nanosec is 4294967296"),
        ({"header": Header(frame_id="a\0b")}, "frame_id is .* without NUL"),
        ({"fields": [PointField("x\0", 0, 7)]}, "name is .* without NUL"),
        ({"fields": [PointField("x", 2**32, 7)]}, "spans bytes 4294967296 to"),
        ({"fields": [PointField("x", 0, 7, 2**32)]}, "spans bytes 0 to 17179869184"),
        ({"fields": [PointField("x", 0, 256 + 7)]}, "datatype 263"),
        ({"height": 2**32}, "4294967296 rows|points; the limit"),
        ({"height": 0, "width": 2**32}, "4294967296 columns"),
        ({"point_step": 2**32}, "4294967296 bytes a point"),
        ({"row_step": 2**32}, "4294967296 bytes a row"),
    ],
)
@pytest.mark.parametrize("cloud", [CLOUD, EMPTY], ids=["points", "empty"])
def test_what_no_ros_message_holds_is_refused_both_ways(cloud, change, cause):
    with pytest.raises(CloudError, match=cause):
        encode(replace(cloud, **change))
    envelope, sections = unseal(encode(cloud))
    forged = seal(replace(envelope, cloud=replace(envelope.cloud, **change)), sections)
    for reader in (decode, describe):
        with pytest.raises(FrameError, match=cause):
            reader(forged)


@pytest.mark.parametrize("text", [b"lid\xff\xfe", b"li\xed\xa0\x80"], ids=["stray", "surrogate"])
def test_text_that_is_not_utf8(text):
    with pytest.raises(FrameError, match="'utf-8' codec can't decode"):
        decode(repaired(encode(CLOUD).replace(b"lidar", text)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": Header(frame_id="\ud800")}, "expected UTF-8 text"),
        ({"header": Header(frame_id=None)}, "frame_id is None"),
        ({"data": 1 << 40}, "data is of type int"),
        ({"data": None}, "expected a PointCloud2"),
        ({"width": float("nan")}, "expected a PointCloud2"),
    ],
)
def test_a_look_alike_with_values_of_the_wrong_type(change, cause):
    with pytest.raises(CloudError, match=cause):
        encode(replace(CLOUD, **change))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"precision": float("nan")}, "precision is nan"),
        ({"precision": float("inf")}, "precision is inf"),
        ({"precision": -1.0}, "precision is -1.0"),
        ({"is_opaque": True}, "opaque, yet names a model"),
        ({"is_opaque": True, "model_hash": None}, "bytes follow section 1"),
        ({"modelled_column": 3}, "no field to code"),
    ],
)
def test_a_header_that_no_encoder_writes(change, cause):
    envelope, sections = unseal(encode(CLOUD))
    with pytest.raises(FrameError, match=cause):
        decode(seal(replace(envelope, **change), sections))


@pytest.mark.parametrize("scale", [0.0, -1000.0, float("nan"), float("inf")])
def test_a_grid_without_a_size(scale):
    frame = encode(CLOUD).replace(struct.pack("<f", 1000.0), struct.pack("<f", scale), 1)
    with pytest.raises(FrameError, match=f"scale is {scale}"):
        decode(repaired(frame))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_all_that_pcodec_writes_is_read(dtype):
    random = np.random.default_rng(0)
    noise = np.frombuffer(random.bytes(5000 * np.dtype(dtype).itemsize), dtype)
    multiples = random.integers(0, 10, 5000) * (0.1 if dtype[0] == "f" else 12)
    coarse = random.normal(50, 9, 5000).astype("f2")
    two_chunks, repeating = np.arange((1 << 18) + 1) % 100, np.tile(noise[:70], 70)
    for values in (noise, noise[:25], multiples, coarse, two_chunks, repeating):
        data = pack(typed := values.astype(dtype))
        assert unpack(memoryview(data), len(typed), typed.dtype).tobytes() == typed.tobytes()


def packed(**settings):
    values = np.tile(np.arange(50) ** 5, 6)
    return standalone.simple_compress(values, ChunkConfig(**settings))


def looking_far_back():
    data = bytearray(packed(mode_spec=ModeSpec.classic(), delta_spec=DeltaSpec.try_lookback()))
    data[15] = data[15] & ~31 | 23  # the chunk's settings start at byte 14
    return data


@pytest.mark.parametrize(
    ("data", "count", "cause"),
    [
        (packed(), 299, "300 numbers of type 4; expected 299"),
        (packed()[:11] + b"\xff\xff\xff" + packed()[14:], 300, "16777216 numbers"),
        (packed()[:-1] + packed()[10:], 300, "in place of its end"),
        (packed()[:-9], 300, "pco error"),
        (pack(np.arange(300.0)), 300, "of type 6; expected 300 of type 4"),
        (packed(mode_spec=ModeSpec.try_dict()), 300, "mode 4; expected at most 3"),
        (looking_far_back(), 300, "looks back 16777216 numbers; the limit is 32768"),
        (b"", 300, "starts with b''"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_pcodec_gets_no_chunk_that_it_would_not_write(data, count, cause):
    with pytest.raises(ValueError, match=cause):
        unpack(memoryview(data), count, np.dtype("i8"))

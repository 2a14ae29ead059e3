from dataclasses import replace

import numpy as np
import pytest

import golden
from serlic_ros import Cloud, decode, encode, encode_stream
from serlic_ros.cloud import PointField
from serlic_ros.codec import Encoder, describe, encode_plain, self_test
from serlic_ros.compare import broken_promises
from serlic_ros.errors import FieldError
from serlic_ros.simulate import scan

CLOUD = scan(lines=8, columns=64, organised=True)
NAMES = CLOUD.dtype.names


def padded(order):
    dtype = np.dtype([(n, CLOUD.dtype[n].newbyteorder(order)) for n in NAMES], align=True)
    cloud = Cloud.from_points(CLOUD.points.astype(dtype).reshape(8, 64))
    rows = np.pad(np.frombuffer(cloud.data, np.uint8).reshape(8, -1), ((0, 0), (0, 3)))
    return replace(cloud, row_step=cloud.row_step + 3, data=rows.tobytes() + b"end")


@pytest.mark.parametrize("cloud", [padded("<"), padded(">"), Cloud.from_points(CLOUD.points[:5])])
@pytest.mark.parametrize("fields", [("time", "z", "x", "y", "x"), ("ring",), NAMES])
def test_the_named_fields_come_back_packed_in_the_clouds_order(cloud, fields):
    kept = [name for name in NAMES if name in fields]
    expected = cloud.points[kept].astype([(name, cloud.dtype[name]) for name in kept])
    for frame in (encode(cloud, 0, fields=fields), encode_plain(cloud, fields=fields)):
        restored = decode(frame)
        assert (restored.dtype, restored.data) == (expected.dtype, expected.tobytes())
        assert (restored.height, restored.row_step) == (
            cloud.height,
            expected.nbytes // cloud.height,
        )
        assert describe(frame).left_out == tuple(name for name in NAMES if name not in fields)
        assert broken_promises(cloud, restored, 0, fields) == []
    assert broken_promises(cloud, replace(restored, data=b"\7" * len(restored.data)), 0, fields)


def test_the_default_keeps_all_and_streams_take_fields():
    assert describe(encode(CLOUD)).left_out is None
    (frame,) = encode_stream([CLOUD], fields="x, y, z")
    assert frame == encode(CLOUD, fields=iter("xyz"))
    assert broken_promises(CLOUD, decode(frame), 0.001, "x,y,z") == []
    assert broken_promises(CLOUD, decode(frame), 0.001)
    self_test(Encoder(fields=["ambient"]))


def test_fields_that_overlap_or_have_counts():
    more = [PointField("xy", 0, 7, 2), PointField("low", 0, 2, 0)]
    cloud = replace(CLOUD, fields=CLOUD.fields + more)
    points = decode(encode(cloud, 0, fields=["y", "xy", "low"])).points
    assert points.tobytes() == b"".join(
        p[4:8] + p[:8] + p[:1] for p in map(bytes, cloud.point_bytes())
    )


@pytest.mark.parametrize("fields", [[], CLOUD.fields])
def test_empty_clouds_pass(fields):
    empty = replace(CLOUD, width=0, fields=fields, point_step=0, row_step=0, data=b"")
    assert broken_promises(empty, decode(encode(empty, fields="x")), 0, "x") == []


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        (["x", "ambient"], "no field 'ambient'; it has 'x', 'y', 'z', 'intensity', 'ring', 'time'"),
        *((bad, "expected one or more names") for bad in ((), "", "x,", [1], 3)),
    ],
)
def test_bad_names(fields, text):
    with pytest.raises(FieldError, match=text):
        encode(CLOUD, fields=fields)


def test_the_golden_frame_tells_what_it_lacks():
    assert describe(golden.load_frame("some-fields-v2")).left_out == ("intensity", "time")

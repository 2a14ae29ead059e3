from dataclasses import replace

import numpy as np
import pytest

from serlic_ros.cloud import Cloud, Header, PointField
from serlic_ros.compare import broken_promises, largest_errors


def cloud_of(order="<", **changes):
    """Two points with four bytes of padding each; `changes` set the first point's values."""
    formats = [f"{order}f4"] * 4
    layout = {"names": ["x", "y", "z", "intensity"], "formats": formats, "itemsize": 20}
    points = np.zeros(2, np.dtype(layout))
    first = {"x": 1.0, "y": np.nan, "z": np.inf, "intensity": 0.5} | changes
    for name, value in first.items():
        points[name] = value, 2.0
    return Cloud.from_points(points)


@pytest.mark.parametrize("order", "<>")
def test_a_coordinate_may_move_by_half_a_step(order):
    assert broken_promises(cloud_of(order), cloud_of(order, x=1.0005), 0.001) == []
    assert "'x' moved" in broken_promises(cloud_of(order), cloud_of(order, x=1.000501), 0.001)[0]


@pytest.mark.parametrize(
    ("change", "precision"),
    [
        ({"x": np.nan}, 0.001),
        ({"x": 1.0000001}, 0),
        ({"y": 0.0}, 0.001),
        ({"y": -np.nan}, 0.001),
        ({"z": -np.inf}, 0.001),
        ({"intensity": 0.5001}, 0.001),
    ],
)
def test_other_changes_name_their_field(change, precision):
    (problem,) = broken_promises(cloud_of(), cloud_of(**change), precision)
    assert repr(*change) in problem


def test_the_largest_float_has_a_finite_tolerance():
    assert broken_promises(cloud_of(x=np.finfo("f4").max), cloud_of(x=0), 0.001)


def test_an_overlapped_coordinate_must_be_exact():
    fields = [*cloud_of().fields, PointField("last_byte_of_x", 3, 2)]
    before, after = (replace(cloud_of(x=x), fields=fields) for x in (1.0, 1.0001))
    assert broken_promises(before, after, 0.001) == ["field 'x' changed in 1 values"]


@pytest.mark.parametrize("position", [16, 40, 43], ids=["point", "row", "tail"])
def test_padding(position):
    before = replace(cloud_of(), row_step=42, data=cloud_of().data + bytes(4))
    after = replace(before, data=before.data[:position] + b"!" + before.data[position + 1 :])
    assert broken_promises(before, after, 0.001) == ["1 bytes of padding changed"]


@pytest.mark.parametrize(
    "change",
    [{"header": Header(frame_id="a")}, {"is_dense": True}, {"width": 1}, {"data": bytes(41)}],
)
def test_header_and_layout(change):
    (problem,) = broken_promises(cloud_of(), replace(cloud_of(), **change), 0.001)
    assert problem.startswith(*change)


def test_point_order():
    cloud = cloud_of()
    assert broken_promises(cloud, replace(cloud, data=cloud.data[20:] + cloud.data[:20]), 0.001)


def test_an_empty_cloud():
    empty = replace(cloud_of(), width=0, row_step=0, data=b"")
    assert broken_promises(empty, empty, 0.001) == []


@pytest.mark.parametrize("order", "<>")
def test_largest_errors(order):
    errors = largest_errors(cloud_of(order), cloud_of(order, x=1.25, z=0))
    assert errors == {"x": 0.25, "y": 0, "z": np.inf, "intensity": 0}
    assert largest_errors(cloud_of(order), cloud_of(order, y=1))["y"] == np.inf

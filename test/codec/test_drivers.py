"""Clouds whose description is off, as real drivers send them."""

from dataclasses import replace

import numpy as np
import pytest

from serlic_ros import Cloud, decode, encode
from serlic_ros.compare import broken_promises
from serlic_ros.errors import CloudError
from serlic_ros.simulate import scan

GRID = scan(lines=16, columns=450, organised=True).points.reshape(16, 450)
POINTS = np.rec.fromarrays([GRID[n] for n in ("x", "y", "z", "intensity")], names="x,y,z,intensity")
CLOUD = Cloud.from_points(POINTS)


def size_of(cloud):
    frame = encode(cloud)
    assert broken_promises(cloud, decode(frame), 0.001) == []
    return len(frame)


@pytest.mark.parametrize("row_step", [0, 1, 16, 450, 16 * 16, 16 * 450 * 16, 2**32 - 1])
def test_a_wrong_row_step_comes_back_as_it_was(row_step):
    cloud = replace(CLOUD, row_step=row_step)
    assert size_of(cloud) <= size_of(CLOUD) + 4
    assert decode(encode(cloud)).row_step == row_step
    assert cloud.points.tobytes() == CLOUD.data


@pytest.mark.parametrize("row_step", [0, 16 * 450 * 16 + 2, 2**31])
def test_one_row_needs_no_row_step_though_bytes_follow_it(row_step):
    cloud = replace(CLOUD, height=1, width=16 * 450, row_step=row_step, data=CLOUD.data + b"end")
    assert size_of(cloud) < 1.1 * size_of(CLOUD)


def test_rows_that_may_start_anywhere_are_refused():
    with pytest.raises(CloudError, match="row_step is 0"):
        encode(replace(CLOUD, row_step=0, data=CLOUD.data + bytes(64)))


@pytest.mark.parametrize("names", ["x y z intensity", "intensity", "z"])
def test_a_count_of_zero_is_read_as_one(names):
    fields = [replace(f, count=0) if f.name in names.split() else f for f in CLOUD.fields]
    cloud = replace(CLOUD, fields=fields)
    assert size_of(cloud) == size_of(CLOUD)
    assert decode(encode(cloud)).fields == fields
    assert cloud.points.dtype == CLOUD.points.dtype


@pytest.mark.parametrize("shape", [(16, 450), (450, 16)])
@pytest.mark.parametrize("points", [POINTS, POINTS.T], ids=["by rows", "by columns"])
def test_the_stated_shape_need_not_be_the_stored_one(points, shape):
    stored = np.ascontiguousarray(points).ravel()
    assert size_of(Cloud.from_points(stored.reshape(shape))) < 1.03 * size_of(stored)

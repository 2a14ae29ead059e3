"""Any valid cloud keeps the promises. The examples are seeded, so every run is the same."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serlic_ros import Cloud, decode, encode
from serlic_ros.cloud import DATATYPES, Header, PointField, Time
from serlic_ros.codec import warmup
from serlic_ros.compare import broken_promises
from serlic_ros.simulate import scan

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SEEDED = settings(max_examples=250, derandomize=True, deadline=None, database=None)
PRECISIONS = st.sampled_from([0.001, 0, 0.01, 1 / 3, 1e-7, 50.0, 1e-300, 1e300])
MODELS = st.sampled_from(["general", "none"])
SEEDS = st.integers(0, 2**32)
SPECIALS = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-42, 3e38, -1e13, 5e6]
NAMES = ["intensity", "ring", "rgb", "t", "x", "", "reflectivity", "höhe"]


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    warmup()


def check(cloud, precision, model):
    frame = encode(cloud, precision, model)
    assert broken_promises(cloud, decode(frame), precision) == []
    assert len(frame) <= 1.01 * len(cloud.data) + 1024


def numbers(random, count):
    """One of several kinds of series, with some special values mixed in."""
    steps = np.arange(count)
    kinds = [
        np.full(count, random.normal()),
        steps % random.integers(1, 40),
        random.integers(0, random.choice([3, 300, 70_000]), count),
        random.normal(0, 10 ** random.uniform(-4, 7), count),
        random.normal(0, 0.05, count).cumsum() + random.choice([0, 10, 4e6]),
        np.round(10 * np.sin(steps / 50 + random.normal()), 3),
    ]
    values = kinds[random.integers(len(kinds))].astype(float)
    odd = random.random(count) < random.choice([0, 0, 0.01, 0.5])
    return np.where(odd, random.choice(SPECIALS, count), values)


@st.composite
def clouds(draw):
    kinds = st.sampled_from(list(DATATYPES))
    axis_type = draw(st.sampled_from([7, 7, 7, 8, 3, 5, 10, None]))
    plans = [(name, axis_type, 1) for name in "xyz" if axis_type]
    plans += draw(
        st.lists(
            st.tuples(st.sampled_from(NAMES), kinds, st.sampled_from([1, 1, 1, 0, 3])), max_size=4
        )
    )
    fields, end = [], 0
    for name, datatype, count in draw(st.permutations(plans)):
        gap = draw(st.sampled_from([0, 0, 0, 0, 0, 1, 4, -2]))
        fields.append(PointField(name, max(end + gap, 0), datatype, count))
        end = max(end, fields[-1].end)
    step = end + draw(st.sampled_from([0, 0, 3, 8]))
    height, width = (
        draw(st.sampled_from([1, 1, 2, 9, 40, 0])),
        draw(st.sampled_from([700, 130, 17, 1, 0])),
    )
    row_step = width * step + draw(st.sampled_from([0, 0, 5]))
    is_bigendian, random = draw(st.booleans()), np.random.default_rng(draw(SEEDS))
    size = height * row_step + draw(st.sampled_from([0, 0, 7]))
    data = random.integers(0, random.choice([1, 256]), size, np.uint8)
    for field in fields if height * width and random.random() < 0.9 else ():
        dtype = field.dtype(is_bigendian)
        for offset in range(field.offset, field.end, dtype.itemsize):
            column = np.ndarray((height, width), dtype, data, offset, (row_step, step))
            with np.errstate(all="ignore"):
                column[...] = numbers(random, height * width).reshape(height, width)
    header = Header(
        Time(draw(st.integers(-(2**31), 2**31 - 1)), 999_999_999), draw(st.text(max_size=9))
    )
    return Cloud(
        header,
        height,
        width,
        fields,
        is_bigendian,
        step,
        row_step,
        data.tobytes(),
        draw(st.booleans()),
    )


@SEEDED
@given(clouds(), PRECISIONS, MODELS)
def test_any_layout_and_any_values(cloud, precision, model):
    check(cloud, precision, model)


CHANGES = {
    "shuffled": lambda p, r: r.permutation(p),
    "shuffled nearby": lambda p, r: p[np.argsort(np.arange(len(p)) + r.uniform(0, 40, len(p)))],
    "line after line": lambda p, r: p[np.argsort(p["ring"], kind="stable")],
    "backwards": lambda p, r: p[::-1],
    "thinned": lambda p, r: p[r.random(len(p)) < 0.4],
    "dual returns": lambda p, r: p.repeat(r.integers(1, 3, len(p))),
    "merged": lambda p, r: np.concatenate([p, moved(p, 1, r.normal(0, 2, 3))]),
    "on a map": lambda p, r: moved(p, 1, r.normal(0, 1e6, 3)),
    "in millimetres": lambda p, r: moved(p, 1000, np.zeros(3)),
    "tiny": lambda p, r: moved(p, 1e-38, np.zeros(3)),
    "flat": lambda p, r: moved(p, np.array([1, 1, 0]), np.zeros(3)),
    "holed": lambda p, r: moved(
        p, 1, np.where(r.random((len(p), 3)) < 0.05, r.choice(SPECIALS, (len(p), 3)), 0)
    ),
}


def moved(points, scale, shift):
    result = points.copy()
    with np.errstate(all="ignore"):
        xyz = np.stack([points[axis] for axis in "xyz"], axis=1) * scale + shift
        result["x"], result["y"], result["z"] = xyz.T
    return result


@SEEDED
@given(
    st.lists(st.sampled_from(sorted(CHANGES)), max_size=3), st.booleans(), SEEDS, PRECISIONS, MODELS
)
def test_scans_as_drivers_and_filters_leave_them(changes, has_rings, seed, precision, model):
    points, random = scan(seed % 5, lines=8, columns=400).points, np.random.default_rng(seed)
    for change in changes:
        points = CHANGES[change](points, random)
    cloud = Cloud.from_points(points)
    fields = [field for field in cloud.fields if has_rings or field.name != "ring"]
    check(replace(cloud, fields=fields), precision, model)

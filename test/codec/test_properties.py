"""Any valid cloud keeps the promises. The examples are seeded, so every run is the same."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samples import serialize
from serlic_ros import Cloud, decode, encode
from serlic_ros.cloud import DATATYPES, MAX_FIELDS, Header, PointField, Time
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
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=9)


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    warmup()


def check(cloud, precision, model):
    frame = encode(cloud, precision, model)
    restored = decode(frame)
    assert broken_promises(cloud, restored, precision) == []
    assert len(restored.points) == cloud.height * cloud.width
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


def mixed(random, count, _dtype):
    return numbers(random, count)


def any_bits(random, count, dtype):
    return np.frombuffer(random.bytes(count * dtype.itemsize), dtype)


def denormals(random, count, dtype):
    smallest = np.finfo(dtype).smallest_subnormal if dtype.kind == "f" else 1
    return random.integers(-900, 900, count) * float(smallest)


def on_a_map(random, count, _dtype):
    return random.uniform(1e6, 9e6) + random.normal(0, 0.05, count).cumsum()


def one_value(random, count, _dtype):
    return np.full(count, numbers(random, 1)[0])


# What a cloud is drawn from. A kind below narrows some of these.
ANY = {
    "axis_type": [7, 7, 7, 8, 3, 5, 10, None],
    "extras": [0, 1, 2, 3, 4],
    "name": NAMES,
    "count": [1, 1, 1, 0, 3],
    "gap": [0, 0, 0, 0, 0, 1, 4, -2],
    "point_padding": [0, 0, 3, 8],
    "height": [1, 1, 2, 9, 40, 0],
    "width": [700, 130, 17, 1, 0],
    "row_padding": [0, 0, 5],
    "after": [0, 0, 7],
    "is_bigendian": [False, True],
    "values": [mixed] * 9 + [any_bits],
}
FILLED = {"height": [1, 2, 9], "width": [300, 130, 17], "extras": [1, 2, 4]}
KINDS = {
    "big-endian": {"is_bigendian": [True]},
    "row padding": {"height": [2, 9], "row_padding": [1, 5, 64]},
    "count above 1": {"count": [2, 3, 16]},
    "float64 xyz": {"axis_type": [8]},
    "integer xyz": {"axis_type": [1, 2, 3, 4, 5, 6, 9, 10]},
    "no xyz": {"axis_type": [None]},
    "overlapping fields": {"gap": [-1, -2, -4, -8], "count": [1, 3]},
    "duplicate fields": {"name": ["x", "intensity"], "extras": [3, 4]},
    "unnamed fields": {"name": [""]},
    "map coordinates": {"axis_type": [7, 8], "values": [on_a_map]},
    "denormals": {"axis_type": [7, 8], "values": [denormals]},
    "all points equal": {"values": [one_value], "gap": [0], "point_padding": [0]},
    "pure noise": {"values": [any_bits]},
    "no points": {"height": [0, 1], "width": [0]},
    "one point": {"height": [1], "width": [1]},
}


@st.composite
def clouds(draw, choices=ANY):
    def pick(what):
        return draw(st.sampled_from(choices[what]))

    axis_type, datatypes = pick("axis_type"), st.sampled_from(list(DATATYPES))
    plans = [(name, axis_type, 1) for name in "xyz" if axis_type]
    plans += [(pick("name"), draw(datatypes), pick("count")) for _ in range(pick("extras"))]
    fields, end = [], 0
    for name, datatype, count in draw(st.permutations(plans)):
        fields.append(PointField(name, max(end + pick("gap"), 0), datatype, count))
        end = max(end, fields[-1].end)
    step, height, width = end + pick("point_padding"), pick("height"), pick("width")
    row_step, is_bigendian = width * step + pick("row_padding"), pick("is_bigendian")
    values, random = pick("values"), np.random.default_rng(draw(SEEDS))
    size = height * row_step + pick("after")
    data = random.integers(0, 256 if values is any_bits else random.choice([1, 256]), size, "u1")
    for field in fields if height * width else ():
        dtype = field.dtype(is_bigendian)
        for offset in range(field.offset, field.end, dtype.itemsize):
            column = np.ndarray((height, width), dtype, data, offset, (row_step, step))
            with np.errstate(all="ignore"):
                column[...] = values(random, height * width, dtype).reshape(height, width)
    stamp = Time(draw(st.integers(-(2**31), 2**31 - 1)), draw(st.integers(0, 2**32 - 1)))
    layout = height, width, fields, is_bigendian, step, row_step
    return Cloud(Header(stamp, draw(TEXTS)), *layout, data.tobytes(), draw(st.booleans()))


@SEEDED
@given(clouds(), PRECISIONS, MODELS)
def test_any_layout_and_any_values(cloud, precision, model):
    check(cloud, precision, model)


@pytest.mark.parametrize("kind", KINDS)
@settings(SEEDED, max_examples=25)
@given(st.data(), PRECISIONS, MODELS)
def test_each_awkward_kind(kind, data, precision, model):
    check(data.draw(clouds(ANY | FILLED | KINDS[kind])), precision, model)


@pytest.mark.parametrize("point_step", [0, 12])
def test_a_cloud_without_points_may_leave_its_steps_unset(point_step):
    check(replace(scan(lines=1, columns=9), width=0, point_step=point_step, data=b""), 0, "none")


@pytest.mark.parametrize("constant", [0, 930, 950, 970, 1000])
def test_the_sizes_of_many_sections_do_not_make_a_frame_grow(constant):
    """Columns of noise grow a little and constant ones shrink, so some mix just breaks even."""
    points = np.zeros(16, [("spectrum", "u1", 2048)])
    noise = points["spectrum"][:, constant:]
    noise[:] = np.random.default_rng(0).integers(0, 256, noise.shape)
    check(Cloud.from_points(points), 0.001, "none")


def test_the_most_fields_with_long_names_do_not_outgrow_their_message():
    kinds = [(f"{number:060}", "u1") for number in range(MAX_FIELDS)]
    cloud = Cloud.from_points(any_bits(np.random.default_rng(0), 16, np.dtype(kinds)))
    frame = encode(cloud)
    assert decode(frame) == cloud
    assert len(frame) <= len(serialize(cloud)[1])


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

"""What comparable tools lose: every byte beside the finite coordinates must come back."""

import numpy as np
import pytest

from serlic_ros import Cloud, decode, encode
from serlic_ros.simulate import scan

POINTS = scan(lines=8, columns=200).points
COUNT = len(POINTS)

pytestmark = pytest.mark.parametrize(
    ("precision", "model"), [(0.001, "general"), (0.5, "none")], ids=["default", "coarse"]
)


def comes_back_exact(name, values, precision, model):
    columns = {axis: POINTS[axis] for axis in ("x", "y", "z", "intensity")} | {name: values}
    points = np.rec.fromarrays(list(columns.values()), names=list(columns))
    restored = decode(encode(points, precision, model)).points
    return restored[name].tobytes() == values.tobytes()


@pytest.mark.parametrize("name", ["rgb", "rgba", "colour"])
@pytest.mark.parametrize("alpha", [0x00, 0x7F, 0xFF])
def test_colour_packed_in_a_float(name, alpha, precision, model):
    """As floats these are denormals, or NaNs that arithmetic would change."""
    packed = np.random.default_rng(0).integers(0, 1 << 24, COUNT, np.uint32) | alpha << 24
    assert comes_back_exact(name, packed.view(np.float32), precision, model)


@pytest.mark.parametrize(
    ("name", "dtype", "start", "span"),
    [
        ("time", "f4", -0.1, 0.1),
        ("timestamp", "f8", 1.7e9, 0.1),
        ("timestamp", "f8", 1.7e18, 1e8),
        ("t", "u4", 0, 1e8),
        ("offset_time", "u4", 2**32 - 5e7, 1e8),  # wraps round
        ("stamp", "u8", 1.7e18, 1e8),
    ],
)
def test_time_of_any_type(name, dtype, start, span, precision, model):
    times = start + span * (np.arange(COUNT) + np.random.default_rng(0).random(COUNT)) / COUNT
    times = times.astype(dtype) if dtype[0] == "f" else times.astype("u8").astype(dtype)
    assert comes_back_exact(name, times, precision, model)


@pytest.mark.parametrize("share", [0.05, 0.6, 1.0])
@pytest.mark.parametrize("shape", [(8, 200), (200, 8)], ids=["rows", "columns"])
def test_an_organised_cloud_keeps_its_nans_and_infinities(shape, share, precision, model):
    points = scan(lines=8, columns=200, organised=True).points.reshape(8, 200)
    points, random = (points if shape == (8, 200) else points.T).copy(), np.random.default_rng(0)
    odd = np.uint32([0x7FC00000, 0xFFC00000, 0x7F800001, 0x7FC12345, 0x7F800000, 0xFF800000])
    for name in ("x", "y", "z", "intensity"):
        chosen = random.random(shape) < share
        points[name].view(np.uint32)[chosen] = random.choice(odd, chosen.sum())
    restored = decode(encode(Cloud.from_points(points), precision, model))
    assert (restored.height, restored.width, restored.is_dense) == (*shape, False)
    for name in ("x", "y", "z", "intensity"):
        before, after = points[name].ravel(), restored.points[name]
        finite = np.isfinite(before)
        assert after[~finite].tobytes() == before[~finite].tobytes()
        assert np.all(np.abs(after[finite] - before[finite]) <= 0.51 * precision)

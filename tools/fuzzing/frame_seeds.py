"""Frames of small simulated clouds that between them use every way of coding."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from fuzzing.models import CONFIGS, random_model
from serlic_ros import Cloud, encode
from serlic_ros.simulate import scan


def make_frames() -> dict[str, bytes]:
    random = np.random.default_rng(0)
    small = scan(lines=4, columns=90)
    points, long = small.points, scan(lines=2, columns=2200).points
    organised = scan(lines=4, columns=90, organised=True)
    rows = np.frombuffer(organised.data, np.uint8).reshape(organised.height, -1)
    nearby = np.argsort(np.arange(len(points)) + random.uniform(0, 30, len(points)))
    columns = {name: points[name] for name in points.dtype.names}
    x, y, z = (columns[axis] for axis in "xyz")
    distance, count = np.sqrt(x * x + y * y + z * z), len(points)
    noise = dict(zip("xyz", random.normal(0, 9, (3, 200)).astype("f4"), strict=True))
    fields = {
        "range": np.rint(distance * 500).astype("u4"),
        "distance": np.rint(distance).astype("f4"),
        "azimuth": np.rint(np.arctan2(y, x) * 9000).astype("i2"),
        "ambient": (40 * np.sin(x) + random.normal(300, 3, count)).astype("u2"),
        "rgb": random.integers(0, 1 << 24, count).astype("u4").view("f4"),
        "noise": random.normal(0, 1, count),
        "stamp": np.arange(count) // 4 * 55_296 + np.arange(count) % 4 * 2304,
        "unused": np.zeros(count, "u1"),
    }
    cases = {
        "no points": (points[:0], 0.001, "none"),
        "opaque": (points[:9], 0.001, "none"),
        "few points": (points[:20], 0.001, "none"),
        "interleaved lines": (small, 0.001, "general"),
        "no network": (small, 0.01, "none"),
        "exact": (small, 0, "general"),
        "organised, with holes": (organised, 0.001, "general"),
        "padded rows": (
            replace(
                organised,
                row_step=organised.row_step + 3,
                data=np.pad(rows, ((0, 0), (0, 3))).tobytes() + b"after",
            ),
            0.001,
            "none",
        ),
        "shuffled nearby": (scan(lines=1, columns=count + 40).points[nearby], 0.001, "none"),
        "dual returns": (points.repeat(random.integers(1, 3, count)), 0.001, "general"),
        "two passes, sparse runs": (long, 0.001, "general"),
        "no scan": (_array(noise), 0.01, "none"),
        "no scan, exact": (_array({k: v.astype("f8") for k, v in noise.items()}), 0, "none"),
        "no xyz": (_array(fields), 0.001, "general"),
        "many fields": (_array(columns | fields), 0.001, "general"),
        "fields that follow": (_followers(random), 0.001, "general"),
        "uncounted steps": (_fan(), 0.001, "none"),
        "camera": (_array({"x": x / 9, "y": z / 9, "z": distance}), 0.001, "none"),
        "big-endian doubles": (_array({k: v.astype(">f8") for k, v in columns.items()}), 0, "none"),
        "integers": (_array({k: (v * 100).astype("i2") for k, v in columns.items()}), 1, "general"),
    }
    frames = {name: encode(*case) for name, case in cases.items()}
    with tempfile.TemporaryDirectory(prefix="serlic-") as folder:
        for name in ("softmax", "paper"):
            (path := Path(folder, name)).write_bytes(random_model(CONFIGS[name]))
            frames[f"{name} model"] = encode(small, 0.001, path)
    return frames


def _followers(random: np.random.Generator) -> Cloud:
    """Fields that are best predicted from the angles, and by the adaptive filter."""
    points = scan(lines=4, columns=400).points
    points = points[random.random(len(points)) < 0.7]
    x, y, z = (points[axis] + random.normal(0, 0.02, len(points)).astype("f4") for axis in "xyz")
    shimmer = random.normal(0, 200, len(points))
    return _array(
        {
            "x": x,
            "y": y,
            "z": z,
            "intensity": points["intensity"],
            "ring": points["ring"],
            "azimuth": np.rint(np.arctan2(y, x) * 1e4).astype("i4"),
            "elevation": np.rint(np.arctan2(z, np.hypot(x, y)) * 1e5).astype("i4"),
            "range": np.rint(np.sqrt(x * x + y * y + z * z) * 20).astype("f4"),
            "red": (3000 + shimmer).astype("u2"),
            "green": (2000 + shimmer + random.normal(0, 2, len(points))).astype("u2"),
        }
    )


def _fan() -> Cloud:
    """One line that never turns, so that it has no steps to count."""
    angle = np.linspace(-0.6, 0.6, 300, dtype="f4")
    return _array({"x": 9 * np.cos(angle), "y": 4 * np.cos(angle), "z": 9 * np.sin(angle)})


def _array(columns: dict[str, np.ndarray]) -> Cloud:
    return Cloud.from_points(np.rec.fromarrays(list(columns.values()), names=list(columns)))

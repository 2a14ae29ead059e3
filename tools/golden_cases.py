"""The simulated clouds behind the golden frames. A case runs once: its frame is then kept."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from moving import move, rotation

from serlic_ros.cloud import Cloud, Header, PointField, Time
from serlic_ros.codec.frame.wire import VERSION
from serlic_ros.model.config import PRESETS, Config
from serlic_ros.model.files import Calibration, to_bytes
from serlic_ros.model.store import load_model, shipped_files
from serlic_ros.simulate import scan

# The cloud, the precision, and the model: a name, a path, or a file that travels with the frame.
# Last, the fields to keep, unless all are.
Case = tuple[Cloud, float, str | Path | bytes] | tuple[Cloud, float, str, tuple[str, ...]]


def cases() -> dict[str, Callable[[], Case]]:
    """Each shipped model gets one frame, and each coding mode one in every format version."""
    modes = [
        some_fields,
        empty, few_points, noise, lossless, float64, integers, no_lattice, rough_beams, camera,
        nodding, walk, no_scan, no_scan_lossless, no_axes, dual_returns, shuffled, big_endian,
        many_fields, own_softmax, own_paper_range, own_paper_position, many_lines, odd_layout,
        on_lattices, palette, no_rings, radar,
        own_mixture, own_few_classes, own_tables, moved, merged,
    ]  # fmt: skip
    shipped = {file.stem: partial(_shipped, file) for file in shipped_files()}
    return shipped | {f"{mode.__name__}_v{VERSION}".replace("_", "-"): mode for mode in modes}


def _shipped(file: Path) -> Case:
    """With enough points for all of the model's passes."""
    config = load_model(file).config
    columns = 40 if config.is_paper else 140 * config.passes
    return scan(len(file.stem), frame=3, lines=16, columns=columns), 0.001, file


def _random() -> np.random.Generator:
    return np.random.default_rng(0)


def _sector(seed: int, lines: int = 8, columns: int = 80) -> dict[str, np.ndarray]:
    """Fields [lines, columns], from a part of a turn, so that points are as close as a sensor's."""
    points = scan(seed, lines=lines, columns=1800, organised=True).points.reshape(lines, -1)
    return {name: points[name][:, 190 : 190 + columns].copy() for name in points.dtype.names}


def _fired(fields: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """In firing order, without the missing returns."""
    return {name: values.T[np.isfinite(fields["x"].T)] for name, values in fields.items()}


def _cloud(fields: dict[str, np.ndarray], align: bool = False) -> Cloud:
    dtype = np.dtype([(name, values.dtype) for name, values in fields.items()], align=align)
    points = np.zeros(next(iter(fields.values())).shape, dtype)
    for name, values in fields.items():
        points[name] = values
    return Cloud.from_points(points, Header(Time(1_700_000_000, 123_456_789), "lidar"))


def _with_axes(fields: dict[str, np.ndarray], change: Callable[[np.ndarray], np.ndarray]) -> Cloud:
    return _cloud(
        fields | dict(zip("xyz", change(np.stack([fields[a] for a in "xyz"])), strict=True))
    )


def empty() -> Case:
    return Cloud(Header(Time(-1, 0), "línea"), 0, 0, [], False, 0, 0, b"", True), 0.001, "none"


def some_fields() -> Case:
    return _cloud(_sector(16, 4, 50), align=True), 0.001, "none", ("x", "y", "z", "ring")


def few_points() -> Case:
    return _cloud(_sector(1, 2, 5)), 0.001, "none"


def noise() -> Case:
    """Opaque, since columns would take more than the cloud's bytes."""
    return _cloud({name: _random().integers(0, 256, 40, np.uint8) for name in "ab"}), 0, "none"


def lossless() -> Case:
    return _cloud(_sector(2, 16, 80)), 0, "general"


def float64() -> Case:
    wobble = 1 + _random().normal(0, 1e-3, (8, 60))
    return _with_axes(_sector(3, 8, 60), lambda xyz: xyz * wobble), 0, "none"


def integers() -> Case:
    return _with_axes(_fired(_sector(4)), lambda xyz: (1000 * xyz).astype("i4")), 0.001, "none"


def no_lattice() -> Case:
    wobble = 1 + _random().normal(0, 1e-3, (16, 150))
    return _with_axes(_sector(5, 16, 150), lambda xyz: np.float32(xyz * wobble)), 0.001, "none"


def rough_beams() -> Case:
    """A sensor off the origin, whose points stray from their beams, and some lie at its feet."""
    shrink = np.where(np.arange(120) % 50 == 49, 0.001, 1)
    strays = _random().standard_t(2, (3, 16, 120)) * 0.002 + [[[0.1]], [[0.0]], [[0.4]]]
    return (
        _with_axes(_sector(6, 16, 120), lambda xyz: np.float32(shrink * (xyz + strays))),
        0.002,
        "none",
    )


def _moved(fields: dict[str, np.ndarray], lean: float, *shift: float) -> dict[str, np.ndarray]:
    xyz = move(np.stack([fields[axis] for axis in "xyz"]), rotation(1.0, lean, 2.0), shift)
    return fields | dict(zip("xyz", np.float32(xyz), strict=True))


def moved() -> Case:
    """Far out, and tilted so that each axis is the closest to some beams."""
    points = scan(17, lines=6, columns=500).points
    fields = {name: points[name] for name in points.dtype.names}
    return _cloud(_moved(fields, 0.78, 300, -200, 20)), 0.001, "general"


def merged() -> Case:
    """A sensor at the origin, and a moved one whose ranges lie on no lattice."""
    first, second = (_fired(_sector(seed, 6, 400)) for seed in (18, 19))
    wobble = 1 + _random().normal(0, 1e-3, len(second["x"]))
    second = _moved(second | {axis: second[axis] * wobble for axis in "xyz"}, 0.5, 2, 1, 0.5)
    return _cloud({name: np.append(first[name], second[name]) for name in first}), 0.001, "none"


def camera() -> Case:
    rows, columns = np.indices((16, 48)) - np.array([8, 24])[:, None, None]
    depth = np.round(2 + 0.01 * columns + (columns > 9) + _random().normal(0, 0.002, rows.shape), 3)
    colour = 0x010101 * _random().integers(100, 120, rows.shape) + 0x0400 * (rows + 8)
    xyz = np.float32([columns * depth / 200, rows * depth / 200, depth])
    fields = dict(zip("xyz", xyz, strict=True)) | {"rgb": colour.astype("u4").view("f4")}
    return _cloud(fields), 0.001, "none"


def nodding() -> Case:
    """A nodding laser that misses returns, with fields that repeat its range and its angles."""
    random = _random()
    azimuth = 0.002 * random.integers(1, 6, 900).cumsum() - 2
    elevation = 0.3 * np.sin(3 * azimuth)
    distance = random.integers(160, 164, 900) / 4
    level = np.cos(elevation)
    xyz = distance * [level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)]
    fields = dict(zip("xyz", np.float32(xyz), strict=True)) | {"distance": np.float32(distance)}
    angles = {"azimuth": np.int32(1e4 * azimuth), "elevation": np.int32(1e5 * elevation)}
    return _cloud(fields | angles), 0.001, "none"


def no_scan() -> Case:
    xyz = np.float32(_random().uniform(-1, 1, (3, 300)).cumsum(axis=1) * [[0.02], [50], [0.02]])
    fields = dict(zip("xyz", xyz, strict=True)) | {"intensity": np.uint8(np.arange(300) // 9)}
    return _cloud(fields), 0.001, "general"


def walk() -> Case:
    """In map coordinates."""
    path = _random().normal(0, 0.05, (3, 300)).cumsum(axis=1) + np.array([[4e5], [5e6], [30]])
    fields = dict(zip("xyz", path, strict=True))
    return _cloud(fields | {"intensity": _random().integers(0, 9, 300, np.uint8)}), 0.01, "general"


def no_scan_lossless() -> Case:
    return _cloud(_sector(7, 2, 50)), 0, "none"


def no_axes() -> Case:
    fields = _sector(8)
    del fields["z"]
    return _cloud(fields), 0.001, "none"


def dual_returns() -> Case:
    """Repeats, missing returns of several sorts, a laser that sees nothing, and many values."""
    random = _random()
    fields = {name: values.repeat(2, axis=1) for name, values in _sector(9, 8, 100).items()}
    shape = fields["x"].shape
    further = np.float32(1 + 0.1 * (random.random(shape) < 0.1))
    for axis in "xyz":
        fields[axis] *= further
        fields[axis][3], fields[axis][5, 20:60] = np.nan, 0
    fields["x"][6, :30] = [np.inf, -1e30, np.nan] * 10
    fields["intensity"] = np.uint16(3 * fields["intensity"] + random.integers(0, 3, shape))
    return _cloud(fields), 0.001, "general"


def shuffled() -> Case:
    """Points that are close in time come in any order."""
    order = np.argsort(np.arange(400) // 6 + _random().random(400))
    return _cloud(_fired({k: v[:, order] for k, v in _sector(10, 3, 400).items()})), 0.001, "none"


def big_endian() -> Case:
    """Also padding in points, after rows and at the end, and fields that overlap or have counts."""
    fields = {k: v.astype(v.dtype.newbyteorder(">")) for k, v in _sector(11, 8, 40).items()}
    cloud = _cloud(fields | {"flag": fields["intensity"] > 20}, align=True)
    rows = np.frombuffer(cloud.data, np.uint8).reshape(cloud.height, -1)
    data = np.pad(rows, ((0, 0), (0, 5)), constant_values=7).tobytes() + b"end"
    more = [PointField("overlap", 14, 4), PointField("", 25, 1, 2)]
    cloud = replace(cloud, fields=cloud.fields + more, row_step=cloud.row_step + 5, data=data)
    return cloud, 0.001, "general"


def many_fields() -> Case:
    """Fields for most rules."""
    random, fields = _random(), _fired(_sector(12, 8, 180))
    x, y, z = (fields[axis].astype(float) for axis in "xyz")
    count, distance, ring = len(x), np.sqrt(x * x + y * y + z * z), fields["ring"]
    shine = fields["intensity"] + random.normal(0, 1, count)
    fields |= {
        "range": np.uint32(np.rint(1000 * distance)),
        "ambient": np.uint16(500 + 10 * shine),
        "signal": np.int16(-4 * shine),
        "stamp": np.uint64(2**63 - 10**6) + np.uint64(1e8 * fields["time"] + 55 * ring**2),
        "packet": np.uint16(np.arange(count) // 37),
        "rare": np.uint8(random.random(count) < 0.02) * random.integers(1, 4, count, np.uint8),
        "code": random.integers(-(2**20), 2**20, count, np.int32),
    }
    return _cloud(fields), 0.001, "general"


def many_lines() -> Case:
    """Enough for the filter to run in lanes, and for a run with an escape."""
    random, fields = _random(), _fired(_sector(14, 64, 75))
    noise = random.normal(0, 1, len(fields["x"])) + 50 * (random.random(len(fields["x"])) < 0.02)
    fields["ambient"] = np.uint16(500 + 3 * fields["intensity"] + noise)
    return _cloud(fields), 0.001, "general"


def on_lattices() -> Case:
    """Floats that are multiples of a step, and a second reflectance that follows the first."""
    random, fields = _random(), _fired(_sector(16, 8, 180))
    x, y, z = (fields[axis].astype(float) for axis in "xyz")
    distance, places = np.sqrt(x * x + y * y + z * z), np.arange(len(x))
    starts = np.float32(0.05 + 1.3217e-3 * (places // 384))  # each packet has a lattice of its own
    fields["time"] = starts + np.float32(2.304e-6 * (places % 384))
    fields["time"][100] = np.nan
    fields["stamp"] = 1.7e9 + 5.5296e-5 * (places // 2)
    fields["distance"] = np.float32(np.rint(distance / 0.0017)) * np.float32(0.0017)
    fields["intensity"] = np.uint8(random.integers(0, 200, len(x)))
    fields["reflectivity"] = np.uint16(fields["intensity"] * distance**2 / 20)
    fields["signal"] = np.uint16(fields["intensity"] * (3.3 + places / 900))
    return _cloud(fields), 0.001, "general"


def palette() -> Case:
    fields, colours = _sector(17, 8, 60), _random().integers(0, 1 << 24, 16, np.uint32)
    return _cloud(fields | {"rgba": colours[_random().integers(0, 16, (8, 60))]}), 0.001, "none"


def no_rings() -> Case:
    fields = _fired(_sector(18, 8, 100))
    return _cloud({axis: fields[axis] for axis in "xyz"}), 0.001, "none"


def radar() -> Case:
    """A few points, in no order but that of their strength."""
    random = _random()
    fields = dict(zip("xyz", np.float32(random.uniform(-5, 5, (3, 30))), strict=True))
    strength = np.float32(np.sort(random.integers(60, 300, 30)) * 0.1)
    return _cloud(fields | {"intensity": strength}), 0.001, "none"


def odd_layout() -> Case:
    """A wrong `row_step`, and counts of 0."""
    cloud = _cloud(_sector(15, 4, 50))
    fields = [replace(field, count=0) for field in cloud.fields]
    return replace(cloud, fields=fields, row_step=0), 0.001, "none"


def _own(config: Config, levels: int = 0) -> Case:
    """An untrained model, of a shape that no shipped one has."""
    random = _random()
    tensors = {name: random.integers(-8, 9, shape) / 32 for name, shape in config.shapes().items()}
    extent = np.array([-0.4, 0.1, 2.0, 30.0] * config.is_paper)
    model = to_bytes(config, Calibration(2.0 * np.arange(levels), extent), tensors)
    fields = _fired(_sector(13, 8, 60))
    fields["intensity"] = random.integers(0, 256, len(fields["x"]), np.uint8)
    return _cloud(fields), 0.001, model


def own_softmax() -> Case:
    return _own(Config(head="softmax", classes=160, mix=0, hidden=4, states=3, lines=5))


def own_paper_range() -> Case:
    return _own(Config(head="softmax", context="paper-range", classes=32, mix=4, hidden=0, lines=6))


def own_paper_position() -> Case:
    return _own(Config(head="softmax", context="paper-position", classes=32, mix=0, lines=6))


def own_mixture() -> Case:
    return _own(replace(PRESETS["general"], lines=5), levels=100)


def own_few_classes() -> Case:
    return _own(replace(PRESETS["general"], classes=32))


def own_tables() -> Case:
    return _own(replace(PRESETS["sensor"], classes=32, lines=2, pairs=2))

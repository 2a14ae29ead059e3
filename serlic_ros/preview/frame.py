"""A preview frame's sections, and the cloud that it stands for. See docs/format/preview.md."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from serlic_ros.cloud import Cloud, Header, PointField
from serlic_ros.codec.frame.container import Envelope, checksum, seal, unseal
from serlic_ros.codec.frame.wire import Reader, Writer, require
from serlic_ros.errors import FrameError
from serlic_ros.preview.editions import NAME_BYTES
from serlic_ros.preview.grid import (
    DOUBLINGS,
    MAX_INDEX,
    MAX_SENSOR,
    MAX_VOXEL,
    MIN_VOXEL,
    VoxelGrid,
)
from serlic_ros.preview.morton import MAX_DEPTH
from serlic_ros.preview.motion import MAX_STEPS, EgoMotion
from serlic_ros.preview.shading import Kind, Shading
from serlic_ros.preview.strays import Strays

_REFERENCE_BYTES = 8
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


class FrameSettings(NamedTuple):
    """The first section."""

    edition: bytes
    grid: VoxelGrid
    shading: Shading
    is_wide: bool  # x, y and z are float64
    reference: bytes | None  # the checksum of the frame before; None in a key frame
    motion: EgoMotion


class Sections(NamedTuple):
    """The others."""

    octree: bytes
    shades: bytes
    strays: bytes


@dataclass(frozen=True)
class PreviewInfo:
    is_key: bool
    voxel: float  # its size near the sensor
    points: int
    data_size: int  # of the decoded cloud
    bytes_by_field: dict[str, int]  # adds up to the frame's size


def is_preview(frame: bytes) -> bool:
    try:
        return unseal(frame)[0].is_preview
    except FrameError:
        return False


def describe_preview(frame: bytes) -> PreviewInfo:
    """What a preview holds, without decoding it."""
    envelope, settings, sections = read_frame(frame)
    sizes = {"xyz": len(sections.octree) + len(sections.strays)}
    sizes |= {field.name: len(sections.shades) for field in envelope.cloud.fields[3:]}
    sizes["(header)"] = len(frame) - sum(sizes.values())
    is_key, points = settings.reference is None, envelope.cloud.width
    return PreviewInfo(is_key, settings.grid.voxel, points, envelope.data_size, sizes)


def to_cloud(
    header: Header, settings: FrameSettings, xyz: np.ndarray, levels: np.ndarray, strays: Strays
) -> Cloud:
    if strays.xyz.size:
        xyz, levels = np.hstack([xyz, strays.xyz]), np.hstack([levels, strays.levels])
    cloud = _without_data(header, settings, xyz.shape[1])
    points = np.empty(cloud.width, cloud.dtype)
    if not settings.is_wide and strays.xyz.size:
        xyz = xyz.clip(-_LARGEST_SINGLE, _LARGEST_SINGLE)
    points["x"], points["y"], points["z"] = xyz
    for field in cloud.fields[3:]:
        points[field.name] = settings.shading.values(levels)
    return replace(cloud, data=points.tobytes())


def write_frame(cloud: Cloud, settings: FrameSettings, sections: Sections) -> bytes:
    grid, shading, writer = settings.grid, settings.shading, Writer()
    writer.raw(settings.edition)
    writer.number(settings.reference is not None, settings.is_wide, shading.kind)
    writer.number(grid.depth, grid.near)
    writer.signed(*(index >> DOUBLINGS for index in grid.corner))
    writer.signed(*np.add(grid.corner, grid.sensor))
    if shading.kind == Kind.INTENSITY:
        writer.raw(np.array([shading.low, shading.high], "<f4").tobytes())
    if settings.reference is not None:
        writer.raw(settings.reference)
        writer.signed(*settings.motion.turn, *settings.motion.shift)
    envelope = Envelope(cloud, len(cloud.data), checksum(cloud.data), grid.voxel, is_preview=True)
    return seal(envelope, [writer.finish(), *sections])


def read_frame(frame: bytes) -> tuple[Envelope, FrameSettings, Sections]:
    envelope, sections = unseal(frame)
    if not envelope.is_preview:
        raise FrameError("expected a preview; got a full frame")
    require(len(sections) == 4, f"it is a preview of {len(sections)} sections; expected 4")
    voxel, cloud = envelope.precision, envelope.cloud
    require(MIN_VOXEL <= voxel <= MAX_VOXEL, f"its voxels have a size of {voxel}")
    settings = _read_settings(Reader(sections[0]), voxel)
    expected = _without_data(cloud.header, settings, cloud.width)
    plain = Envelope(expected, expected.row_step, envelope.data_checksum, voxel, is_preview=True)
    require(envelope == replace(plain, version=envelope.version), "its layout is not a preview's")
    return envelope, settings, Sections(*map(bytes, sections[1:]))


def _read_settings(reader: Reader, voxel: float) -> FrameSettings:
    edition = bytes(reader.take(NAME_BYTES))
    is_predicted, is_wide, kind = reader.number(1), reader.number(1), Kind(reader.number(max(Kind)))
    depth, near = reader.number(MAX_DEPTH), reader.number(MAX_SENSOR)
    x, y, z = corner = [_signed(reader, MAX_INDEX >> DOUBLINGS) << DOUBLINGS for _ in range(3)]
    i, j, k = sensor = [_signed(reader, MAX_INDEX) - index for index in corner]
    require(max(map(abs, sensor)) <= MAX_SENSOR, "its sensor is too far from its voxels")
    limits = np.frombuffer(reader.take(8), "<f4").tolist() if kind == Kind.INTENSITY else []
    require(all(map(math.isfinite, limits)), f"its intensities span {limits}")
    reference, motion = None, EgoMotion()
    if is_predicted:
        reference = bytes(reader.take(_REFERENCE_BYTES))
        motion = EgoMotion(*(tuple(_signed(reader, MAX_STEPS) for _ in range(3)) for _ in range(2)))
    require(not reader.left, f"{reader.left} bytes follow its settings")
    grid = VoxelGrid(voxel, depth, (x, y, z), (i, j, k), near)
    return FrameSettings(edition, grid, Shading(kind, *limits), bool(is_wide), reference, motion)


def _signed(reader: Reader, limit: int) -> int:
    value = reader.signed()
    require(abs(value) <= limit, f"it holds {value} where the limit is {limit}")
    return value


def _without_data(header: Header, settings: FrameSettings, count: int) -> Cloud:
    size, datatype = (8, 8) if settings.is_wide else (4, 7)
    fields = [PointField(axis, size * number, datatype) for number, axis in enumerate("xyz")]
    if settings.shading.kind:
        name = "rgb" if settings.shading.kind == Kind.COLOUR else "intensity"
        fields.append(PointField(name, 3 * size, 7))
    step = fields[-1].end
    return Cloud(header, 1, count, fields, False, step, count * step, b"", True)

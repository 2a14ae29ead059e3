"""The preview's bytes against its error, beside Draco on the same voxels."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import DracoPy
import numpy as np

from serlic_ros.bench.peers.draco import grid_encoder
from serlic_ros.bench.peers.laz import laz_workload
from serlic_ros.bench.workload import UnsuitedError
from serlic_ros.cloud import Cloud
from serlic_ros.errors import ReadError
from serlic_ros.preview import PreviewDecoder, PreviewEncoder, describe_preview, warmup
from serlic_ros.preview.returns import find_returns

STREAM, ALONE, DRACO = "stream", "key frames", "Draco"
_DRACO_LEVEL, _LAZ_PRECISION = 10, 0.001


@dataclass
class Row:
    """One codec at one size of voxel. Each figure is a mean over the frames."""

    codec: str
    voxel: float
    is_exact: bool  # every frame decoded to its cloud's voxels
    voxels: float
    rms_error: float  # from each return to its voxel
    geometry_bytes: float
    frame_bytes: float  # with intensity or colour, and the header; Draco's have none
    encode_ms: float
    decode_ms: float


@dataclass
class PreviewResult:
    input: str
    frames: int
    laz_encode_ms: float | None = None
    rows: list[Row] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # peer: reason


@dataclass
class PreviewBenchmark:
    machine: str
    inputs: list[PreviewResult] = field(default_factory=list)


def measure_preview(
    name: str, clouds: list[Cloud], voxels: list[float], repeat: int
) -> PreviewResult:
    scans = [(cloud, xyz.T) for cloud in clouds if (xyz := find_returns(cloud).xyz).size]
    if not scans:
        raise ReadError(f"{name}: the clouds hold no returns")
    warmup()
    result = PreviewResult(name, len(scans))
    for voxel in voxels:
        for codec in (STREAM, ALONE, DRACO):
            try:
                runs = [_run(codec, scans, voxel) for _ in range(repeat)]
            except UnsuitedError as reason:
                result.skipped[f"{codec} at {voxel:g}"] = str(reason)
                continue
            figures = np.median(runs, axis=0).mean(axis=0)[1:].tolist()
            result.rows.append(Row(codec, voxel, bool(np.all(np.array(runs)[..., 0])), *figures))
    try:
        peers = (laz_workload(cloud, _LAZ_PRECISION) for cloud, _ in scans)
        times = [[_timed(laz.encode[0], laz.source)[1] for _ in range(repeat)] for laz in peers]
        result.laz_encode_ms = float(np.median(times, axis=1).mean())
    except UnsuitedError as reason:
        result.skipped["LAZ"] = str(reason)
    return result


def _run(codec: str, scans: list[tuple[Cloud, np.ndarray]], voxel: float) -> list[list[float]]:
    """For each frame, the fields of a `Row` from `is_exact` on."""
    encode, decode = partial(PreviewEncoder(voxel), key=codec == ALONE), PreviewDecoder()
    figures = []
    for cloud, xyz in scans:
        indices = np.rint(xyz / voxel)
        error = np.sqrt(np.square(indices * voxel - xyz).sum(axis=1).mean())
        expected = _distinct(indices)
        found, *costs = _draco(expected) if codec == DRACO else _ours(cloud, encode, decode)
        is_exact = len(found) == len(expected) and np.array_equal(_distinct(found), expected)
        figures.append([is_exact, len(found), error, *costs])
    return figures


def _ours(
    cloud: Cloud, encode: Callable[[Cloud], bytes], decode: PreviewDecoder
) -> tuple[Any, ...]:
    frame, encode_ms = _timed(encode, cloud)
    view, decode_ms = _timed(decode, frame)
    info = describe_preview(frame)
    xyz = np.stack([view.points[axis] for axis in "xyz"], axis=1).astype(np.float64)
    return np.rint(xyz / info.voxel), info.bytes_by_field["xyz"], len(frame), encode_ms, decode_ms


def _draco(indices: np.ndarray) -> tuple[Any, ...]:
    """Its kd-tree. Finding the voxels is not on its clock."""
    origin = indices.min(axis=0)
    encode = grid_encoder(indices - origin, compression_level=_DRACO_LEVEL)
    data, encode_ms = _timed(encode, (indices - origin).astype(np.float32))
    decoded, decode_ms = _timed(DracoPy.decode, data)
    return np.rint(decoded.points) + origin, len(data), len(data), encode_ms, decode_ms


def _distinct(rows: np.ndarray) -> np.ndarray:
    """`np.unique` of the rows, but faster."""
    rows = rows[np.lexsort(rows.T)]
    return rows[np.concatenate([[True], (rows[1:] != rows[:-1]).any(axis=1)])]


def _timed(work: Callable[[Any], Any], source: Any) -> tuple[Any, float]:
    start = time.process_time()
    return work(source), 1000 * (time.process_time() - start)

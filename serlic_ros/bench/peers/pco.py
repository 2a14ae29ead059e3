"""pcodec on each field, with x, y and z on the grid."""

import numpy as np
from pcodec import ChunkConfig, standalone

from serlic_ros.bench.peers.columns import AXES, Columns, as_uint16, has_xyz, losses, on_grid, split
from serlic_ros.bench.workload import Workload
from serlic_ros.cloud import Cloud

CONFIG = ChunkConfig(enable_8_bit=True)
MISSING = "missing returns"


def pcodec_workload(cloud: Cloud, precision: float) -> Workload:
    source = {k: v.view(np.uint8) if v.dtype == bool else v for k, v in split(cloud).items()}
    # pcodec takes a bit a point less for KITTI's reflectance as hundredths than as floats.
    scales = {}
    for name, values in source.items():
        if name not in AXES and values.dtype.kind == "f" and (whole := as_uint16(values)):
            source[name], scales[name] = whole
    gridded = bool(precision) and has_xyz(source)
    if gridded:
        finite = np.all([np.isfinite(source[axis]) for axis in AXES], axis=0)
        source |= {axis: on_grid(source[axis][finite], precision) for axis in AXES}
        if not finite.all():
            source[MISSING] = (~finite).view(np.uint8)

    def check(decoded: Columns) -> list[str]:
        columns = decoded | {name: decoded[name] / scale for name, scale in scales.items()}
        if gridded:
            count = cloud.height * cloud.width
            present = columns.pop(MISSING, np.zeros(count)) == 0
            for axis in AXES:
                columns[axis] = np.full(count, np.nan)
                columns[axis][present] = decoded.get(axis, 0) * precision
        return losses(cloud, columns, precision)

    return Workload(
        source=source,
        encode=[_encode],
        decode=[lambda parts: {k: standalone.simple_decompress(v) for k, v in parts.items()}],
        sizes=lambda parts: {name: len(part) for name, part in parts.items()},
        losses=check,
    )


def _encode(columns: Columns) -> dict[str, bytes]:
    return {k: standalone.simple_compress(v, CONFIG) for k, v in columns.items() if len(v)}

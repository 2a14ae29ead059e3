"""Zstandard on the message's bytes. Always exact."""

import zstandard

from serlic_ros.bench.workload import Workload, total_size
from serlic_ros.cloud import Cloud

LEVEL = 7


def zstd_workload(cloud: Cloud, precision: float) -> Workload:
    return Workload(
        source=cloud.data,
        encode=[zstandard.ZstdCompressor(level=LEVEL).compress],
        decode=[zstandard.ZstdDecompressor().decompress],
        sizes=total_size,
        losses=lambda data: [] if data == cloud.data else ["the bytes changed"],
    )

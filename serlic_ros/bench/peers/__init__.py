"""The other codecs, each set up to keep the point order and every field where it can."""

from collections.abc import Callable

from serlic_ros.bench.peers.draco import draco_workload
from serlic_ros.bench.peers.laz import laz_workload
from serlic_ros.bench.peers.pco import pcodec_workload
from serlic_ros.bench.peers.zstd import zstd_workload
from serlic_ros.bench.workload import Workload

LAZ = "LAZ"
PEERS: dict[str, Callable[..., Workload]] = {
    "zstd": zstd_workload,
    "pcodec": pcodec_workload,
    LAZ: laz_workload,
    "Draco": draco_workload,
}

"""The other codecs, each set up to keep the point order and every field where it can."""

from collections.abc import Callable

from serlic_ros.bench.peers.draco import draco_trial
from serlic_ros.bench.peers.laz import laz_trial
from serlic_ros.bench.peers.pco import pcodec_trial
from serlic_ros.bench.peers.zstd import zstd_trial
from serlic_ros.bench.trial import Trial

LAZ = "LAZ"
PEERS: dict[str, Callable[..., Trial]] = {
    "zstd": zstd_trial,
    "pcodec": pcodec_trial,
    LAZ: laz_trial,
    "Draco": draco_trial,
}

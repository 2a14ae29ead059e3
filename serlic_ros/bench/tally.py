"""Time one codec's workloads, cloud by cloud, and add them up."""

import time
from collections import Counter
from typing import Any

import numpy as np

from serlic_ros.bench.memory import peak_megabytes
from serlic_ros.bench.results import CodecResult, Timing
from serlic_ros.bench.workload import Stages, Workload


class CodecTally:
    def __init__(self, repeat: int) -> None:
        self._repeat = repeat
        self._sizes: Counter[str] = Counter()
        self._losses: list[str] = []
        self._encode: list[np.ndarray] = []
        self._decode: list[np.ndarray] = []
        self._peak: float | None = None

    def add(self, workload: Workload) -> None:
        """Check one round trip, which also warms the caches, and then time `repeat` more."""
        encoded, decoded = _round_trip(workload)
        self._sizes.update(workload.sizes(encoded))
        self._losses += [loss for loss in workload.losses(decoded) if loss not in self._losses]
        for times, stages, source in (
            (self._encode, workload.encode, workload.source),
            (self._decode, workload.decode, encoded),
        ):
            times.append(np.median([_run(stages, source)[1] for _ in range(self._repeat)], axis=0))

    def measure_memory(self, workload: Workload) -> None:
        self._peak = peak_megabytes(lambda: _round_trip(workload))

    def result(self, codec: str, is_peer: bool, points: int, raw_bytes: int) -> CodecResult:
        return CodecResult(
            codec=codec,
            is_peer=is_peer,
            bits_per_point=8 * self._sizes.total() / points,
            ratio=raw_bytes / self._sizes.total(),
            bits_by_field={name: 8 * size / points for name, size in self._sizes.items()},
            encode=_timing(self._encode),
            decode=_timing(self._decode),
            peak_mb=self._peak,
            loses=self._losses,
        )


def _round_trip(workload: Workload) -> tuple[Any, Any]:
    encoded, _ = _run(workload.encode, workload.source)
    return encoded, _run(workload.decode, encoded)[0]


def _run(stages: Stages, value: Any) -> tuple[Any, list[float]]:
    """The last stage's result, and seconds: each stage's wall time, then the CPU time of all."""
    seconds = []
    cpu_start = time.process_time()
    for stage in stages:
        start = time.perf_counter()
        value = stage(value)
        seconds.append(time.perf_counter() - start)
    return value, [*seconds, time.process_time() - cpu_start]


def _timing(frames: list[np.ndarray]) -> Timing:
    *stage_ms, cpu_ms = (1000 * np.mean(frames, axis=0)).tolist()
    return Timing(stage_ms, latency_ms=sum(stage_ms), cpu_ms=cpu_ms)

"""Time one codec's trials, frame by frame, and add them up."""

import time
from collections import Counter
from typing import Any

import numpy as np

from serlic_ros.bench.memory import peak_megabytes
from serlic_ros.bench.results import CodecResult, Timing
from serlic_ros.bench.trial import Stages, Trial


class Tally:
    def __init__(self, repeat: int) -> None:
        self._repeat = repeat
        self._sizes: Counter[str] = Counter()
        self._losses: list[str] = []
        self._encode: list[np.ndarray] = []
        self._decode: list[np.ndarray] = []
        self._peak: float | None = None

    def add(self, trial: Trial) -> None:
        """Check one round trip, which also warms the caches, and then time `repeat` more."""
        encoded, decoded = _round_trip(trial)
        self._sizes.update(trial.sizes(encoded))
        self._losses += [loss for loss in trial.losses(decoded) if loss not in self._losses]
        for times, stages, source in (
            (self._encode, trial.encode, trial.source),
            (self._decode, trial.decode, encoded),
        ):
            times.append(np.median([_run(stages, source)[1] for _ in range(self._repeat)], axis=0))

    def measure_memory(self, trial: Trial) -> None:
        self._peak = peak_megabytes(lambda: _round_trip(trial))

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


def _round_trip(trial: Trial) -> tuple[Any, Any]:
    encoded, _ = _run(trial.encode, trial.source)
    return encoded, _run(trial.decode, encoded)[0]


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

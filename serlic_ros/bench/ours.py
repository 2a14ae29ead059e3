"""Our codec as a contestant: frame by frame like the peers, and as a stream."""

import math
import statistics
import timeit
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from serlic_ros import codec
from serlic_ros.bench.memory import peak_megabytes
from serlic_ros.bench.results import CodecResult
from serlic_ros.bench.workload import Workload
from serlic_ros.cloud import Cloud
from serlic_ros.compare import broken_promises

# The input is looped until it has one of these, so that filling the pipeline counts for little.
STREAM_FRAMES, STREAM_POINTS = 36, 10_000_000


class Ours:
    def __init__(self, model: str, precision: float, device: str) -> None:
        self.name = f"serlic {model}"
        self._precision = precision
        self._encoder = codec.Encoder(precision, model, device)
        self._decoder = codec.Decoder(model, device)
        self._encode_stream = partial(
            codec.encode_stream, precision=precision, model=model, device=device
        )
        self._decode_stream = partial(codec.decode_stream, model=model, device=device)
        codec.warmup(model, device)

    def workload(self, cloud: Cloud) -> Workload:
        return Workload(
            source=cloud,
            encode=self._encoder.stages,
            decode=self._decoder.stages,
            sizes=lambda frame: codec.describe(frame).bytes_by_field,
            losses=lambda restored: broken_promises(cloud, restored, self._precision),
        )

    def measure_streams(self, clouds: list[Cloud], result: CodecResult, repeat: int) -> None:
        """Add the pipelined figures to `result`, and check the streamed frames too."""
        frames = list(self._encode_stream(clouds))
        for cloud, restored in zip(clouds, self._decode_stream(frames), strict=True):
            problems = broken_promises(cloud, restored, self._precision)
            result.loses += [problem for problem in problems if problem not in result.loses]
        points = max(1, sum(cloud.height * cloud.width for cloud in clouds))
        loops = math.ceil(min(STREAM_FRAMES / len(clouds), STREAM_POINTS / points))
        for timing, work in (
            (result.encode, partial(_exhaust, self._encode_stream, clouds * loops)),
            (result.decode, partial(_exhaust, self._decode_stream, frames * loops)),
        ):
            timing.pipelined_peak_mb = peak_megabytes(work)
            seconds = statistics.median(timeit.repeat(work, "gc.enable()", number=1, repeat=repeat))
            timing.pipelined_ms = 1000 * seconds / (loops * len(clouds))


def _exhaust(stream: Callable[[Any], Iterable[Any]], items: list[Any]) -> None:
    for _ in stream(items):
        pass

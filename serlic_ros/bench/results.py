"""What a run measures. `--json` saves these fields under the same names."""

from dataclasses import dataclass, field


@dataclass
class Timing:
    """One direction of one codec, in milliseconds a frame."""

    stage_ms: list[float]
    latency_ms: float  # one frame alone: the stages in turn
    cpu_ms: float
    pipelined_ms: float | None = None  # wall time in a stream; ours only
    pipelined_peak_mb: float | None = None
    ratio_to_laz: float | None = None  # of `frame_ms`

    @property
    def frame_ms(self) -> float:
        """Wall time a frame in a stream, which for a peer is its latency."""
        return self.pipelined_ms or self.latency_ms


@dataclass
class CodecResult:
    codec: str
    is_peer: bool
    bits_per_point: float
    ratio: float  # to the messages' data
    bits_by_field: dict[str, float]
    encode: Timing
    decode: Timing
    peak_mb: float | None  # for the round trip of the largest cloud
    loses: list[str]


@dataclass
class InputResult:
    input: str
    frames: int
    points_per_frame: float
    codecs: list[CodecResult] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # peer: reason


@dataclass
class Benchmark:
    machine: str
    precision: float
    inputs: list[InputResult] = field(default_factory=list)

"""Times the codec, and turns that into the sensor rate that this machine can carry."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from serlic_ros import codec, simulate
from serlic_ros.cloud import Cloud
from serlic_ros.doctor.finding import Finding
from serlic_ros.errors import ReadError
from serlic_ros.io.reader import read_entries

_CLOUDS = 5
_SECONDS = 1.0  # for each stream
_USUAL_HZ = 10.0
HEADROOM = 0.7  # of the measured rate; the rest is for ROS and for uneven frames


class SensorSample(NamedTuple):
    name: str
    clouds: list[Cloud]
    hertz: float

    @property
    def points(self) -> float:
        return statistics.mean(cloud.height * cloud.width for cloud in self.clouds)


class Rates(NamedTuple):
    """Frames a second, each way with the machine to itself."""

    encode: float
    decode: float


def simulated_sensor() -> SensorSample:
    return SensorSample("a simulated 64-line scan", [simulate.scan(columns=2048)], _USUAL_HZ)


def recorded_sensor(path: Path, topic: str | None) -> SensorSample:
    """The first topic's first clouds. Their stamps give the rate, where they have any."""
    entries = read_entries(path, topic)
    if not (first := next(entries, None)):
        raise ReadError(f"{path}: no cloud to time")
    others = (entry for entry in entries if entry.topic == first.topic)
    clouds = [entry.cloud() for entry in (first, *itertools.islice(others, _CLOUDS - 1))]
    stamps = [cloud.header.stamp.sec + 1e-9 * cloud.header.stamp.nanosec for cloud in clouds]
    period = statistics.median([b - a for a, b in itertools.pairwise(stamps)] or [0])
    name = f"a cloud of {first.topic or path.name}"
    return SensorSample(name, [*clouds], 1 / period if period > 0 else _USUAL_HZ)


def measure(sensor: SensorSample, model: str) -> Rates:
    frames = list(codec.encode_stream(sensor.clouds, model=model))
    return Rates(
        _rate(lambda clouds: codec.encode_stream(clouds, model=model), sensor.clouds),
        _rate(lambda frames: codec.decode_stream(frames, model=model), frames),
    )


def _rate(stream: Callable[[Iterator[Any]], Iterator[Any]], items: Sequence[Any]) -> float:
    start = time.perf_counter()
    in_time = itertools.takewhile(
        lambda _: time.perf_counter() < start + _SECONDS, itertools.cycle(items)
    )
    count = sum(1 for _ in stream(itertools.chain(items[:1], in_time)))
    return count / (time.perf_counter() - start)


def check_speed(sensor: SensorSample, model: str, rates: Rates, without_model: Rates) -> Finding:
    carried, plain = HEADROOM * rates.encode, HEADROOM * without_model.encode
    state = (
        f"{sensor.name} has {sensor.points:,.0f} points. With the model {model}, one is encoded "
        f"every {1000 / rates.encode:.1f} ms, or decoded every {1000 / rates.decode:.1f} ms.\n"
        f"This machine can encode such a sensor at up to {_hertz(carried)}, which is "
        f"{carried * sensor.points / 1e6:.2f} million points a second, or decode it at up to "
        f"{_hertz(HEADROOM * rates.decode)}."
    )
    if carried >= sensor.hertz:
        return Finding("Speed", state)
    cure = (
        f"Launch it with model:=none, which carries {_hertz(plain)}."
        if plain >= sensor.hertz
        else f"Even model:=none carries only {_hertz(plain)}: free a core, choose a faster power "
        "mode, or lower the sensor's rate or resolution."
    )
    return Finding("Speed", state, f"At {_hertz(sensor.hertz)} the encoder may drop clouds. {cure}")


def _hertz(rate: float) -> str:
    return f"{rate:.0f} Hz" if rate >= 9.95 else f"{rate:.1f} Hz"

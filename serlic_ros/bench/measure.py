"""Run every codec on one input."""

import os
import platform
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from serlic_ros.bench.ours import Ours
from serlic_ros.bench.peers import LAZ, PEERS
from serlic_ros.bench.results import InputResult
from serlic_ros.bench.tally import CodecTally
from serlic_ros.bench.workload import UnsuitedError, Workload
from serlic_ros.cloud import Cloud
from serlic_ros.errors import ReadError


def measure(
    name: str, clouds: list[Cloud], models: list[Ours], precision: float, repeat: int
) -> InputResult:
    clouds = [cloud for cloud in clouds if cloud.height * cloud.width]
    if not clouds:
        raise ReadError(f"{name}: the clouds hold no points")
    points = sum(cloud.height * cloud.width for cloud in clouds)
    raw_bytes = sum(len(cloud.data) for cloud in clouds)
    result = InputResult(name, len(clouds), points / len(clouds))

    ours = {model.name: model for model in models}
    makers: dict[str, Callable[[Cloud], Workload]] = {
        model.name: model.workload for model in models
    }
    for peer, make in PEERS.items():
        makers[peer] = partial(make, precision=precision)
    tallies = {codec: CodecTally(repeat) for codec in makers}
    # The codecs take turns on each cloud, so that a busy spell on the machine slows them alike.
    for cloud in clouds:
        for codec in list(tallies):
            try:
                tallies[codec].add(makers[codec](cloud))
            except UnsuitedError as reason:
                result.skipped[codec] = str(reason)
                del tallies[codec]

    largest = max(clouds, key=lambda cloud: len(cloud.data))
    for codec, tally in tallies.items():
        tally.measure_memory(makers[codec](largest))
        result.codecs.append(tally.result(codec, codec in PEERS, points, raw_bytes))
        if codec in ours:
            ours[codec].measure_streams(clouds, result.codecs[-1], repeat)
    _compare_with_laz(result)
    return result


def _compare_with_laz(result: InputResult) -> None:
    laz = next((row for row in result.codecs if row.codec == LAZ), None)
    if laz:
        for row in result.codecs:
            row.encode.ratio_to_laz = row.encode.frame_ms / laz.encode.frame_ms
            row.decode.ratio_to_laz = row.decode.frame_ms / laz.decode.frame_ms


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.+)", info.read_text()) if info.exists() else []
    cpu = names[0] if names else platform.machine()
    return f"{cpu}, {os.cpu_count()} cores, Python {platform.python_version()}"

"""What a verification found, and the comparisons that feed it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from serlic_ros import codec
from serlic_ros.cloud import Cloud
from serlic_ros.compare import compare
from serlic_ros.io.models import decode_with

_MAX_PROBLEMS = 20


@dataclass
class TopicCheck:
    original: int = 0  # messages
    compressed: int = 0
    frames: int = 0  # decoded and compared
    precision: float | None = None  # the coarsest
    largest_error: dict[str, float] = field(default_factory=dict)


@dataclass
class Verdict:
    topics: dict[str, TopicCheck] = field(default_factory=dict)  # by the original's names
    broken: int = 0
    problems: list[str] = field(default_factory=list)  # the first few of them
    damage: list[str] = field(default_factory=list)  # parts of the original that are unreadable

    def topic(self, name: str) -> TopicCheck:
        return self.topics.setdefault(name, TopicCheck())

    def fail(self, problem: str) -> None:
        self.broken += 1
        self.problems = [*self.problems, problem][:_MAX_PROBLEMS]

    def add(self, name: str, where: str, outcome: Comparison | Exception) -> None:
        if isinstance(outcome, Exception):
            cause = "there is not enough memory" if isinstance(outcome, MemoryError) else outcome
            self.fail(f"{where}: {cause}")
            return
        check = self.topic(name)
        check.frames += 1
        check.precision = max(check.precision or 0.0, outcome.precision)
        for key, error in outcome.errors.items():
            check.largest_error[key] = max(check.largest_error.get(key, 0.0), error)
        for fault in outcome.faults:
            self.fail(f"{where}: {fault}")


class Comparison(NamedTuple):
    precision: float
    errors: dict[str, float]
    faults: list[str]


def compare_cloud(cloud: Cloud, frame: bytes, model: bytes, device: str) -> Comparison:
    restored, precision = decode_with(model, frame, device), codec.describe(frame).precision
    faults, errors = compare(cloud, restored, precision)
    return Comparison(precision, errors, faults)

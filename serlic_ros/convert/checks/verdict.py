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
    left_out: list[str] = field(default_factory=list)  # fields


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
        check.left_out = list(dict.fromkeys([*check.left_out, *outcome.left_out]))
        for key, error in outcome.errors.items():
            check.largest_error[key] = max(check.largest_error.get(key, 0.0), error)
        for fault in outcome.faults:
            self.fail(f"{where}: {fault}")


class Comparison(NamedTuple):
    precision: float
    errors: dict[str, float]
    faults: list[str]
    left_out: tuple[str, ...] = ()


class Terms(NamedTuple):
    """What the user gave `verify`."""

    device: str
    fields: tuple[str, ...] | None


def compare_cloud(cloud: Cloud, frame: bytes, model: bytes, terms: Terms) -> Comparison:
    restored, info = decode_with(model, frame, terms.device), codec.describe(frame)
    faults, errors = fields_faults(info, restored, terms), dict[str, float]()
    if not faults:
        faults, errors = compare(cloud, restored, info.precision, terms.fields)
    return Comparison(info.precision, errors, faults, info.left_out or ())


def fields_faults(info: codec.FrameInfo, restored: Cloud, terms: Terms) -> list[str]:
    """Only the user can say that a field may be missing."""
    kept = dict.fromkeys(field.name for field in restored.fields)
    if info.left_out is None:
        return ["it was compressed without --field, so verify it without"] if terms.fields else []
    if terms.fields and (not kept or kept.keys() == set(terms.fields)):
        return []
    lost = ", ".join(info.left_out) or "the padding"
    return [f"it was compressed with --field {','.join(kept)}, which left out {lost}"]

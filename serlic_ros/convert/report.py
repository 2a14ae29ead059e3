"""What a conversion did, and how far it is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

SCANS = "(scan files)"  # stands in for a topic

Progress = Callable[[int, int], None]  # takes the input's bytes: those done, and all


@dataclass
class Result:
    """For one bag or file."""

    input: str
    output: str
    status: Literal["converted", "copied", "skipped", "failed"] = "converted"
    messages: int = 0  # written to a bag, on all topics
    frames: int = 0  # clouds coded
    bytes_in: int = 0
    bytes_out: int = 0
    warnings: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)  # parts of the input that could not be read
    error: str | None = None
    precisions: dict[float, int] = field(default_factory=dict)  # how many clouds have each
    previews: int = 0  # of `frames`; they have no precision

    def count(self, precision: float) -> None:
        self.frames += 1
        self.precisions[precision] = self.precisions.get(precision, 0) + 1


@dataclass
class Report:
    results: list[Result]
    seconds: float


class ProgressMeter:
    def __init__(self, total: int, progress: Progress | None) -> None:
        self._done, self._total, self._progress = 0, total, progress
        self.show(0)

    def show(self, ahead: float) -> None:
        """`ahead` bytes of an unfinished file are done too."""
        if self._progress:
            self._progress(min(self._done + int(ahead), self._total), self._total)

    def advance(self, size: int) -> None:
        self._done += size
        self.show(0)

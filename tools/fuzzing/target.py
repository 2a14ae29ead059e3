"""What the fuzzer needs to know about a reader, and a run that takes no guidance from coverage."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random
from typing import Protocol

from fuzzing.edits import Edit, edit


class Target(Protocol):
    seeds: list[bytes]

    def mutate(self, data: bytes, random: Random, edit: Edit) -> bytes:
        """A damaged copy. `edit` changes bytes with no knowledge of the format."""

    def check(self, data: bytes) -> list[str]:
        """Read `data`, and name the outcome of each try. Anything that it raises is a fault."""


@contextmanager
def strict_arithmetic() -> Iterator[None]:
    """NumPy's warnings count as faults: damaged input must not flood a node's log."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", RuntimeWarning)
        yield


def sample(target: Target, runs: int, seed: int = 0) -> Counter[str]:
    """How often each outcome came up."""
    random, outcomes = Random(seed), Counter[str]()
    with strict_arithmetic():
        for run in range(runs):
            data = target.seeds[run % len(target.seeds)]
            outcomes.update(target.check(target.mutate(data, random, edit)))
    return outcomes

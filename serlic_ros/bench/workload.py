"""The one shape in which every codec is measured."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Stages = Sequence[Callable[[Any], Any]]


@dataclass(frozen=True)
class Workload:
    """One codec on one cloud. Only `encode` and `decode` are timed.

    `source` is the cloud in the codec's own input type, so that no peer pays for our conversions.
    """

    source: Any
    encode: Stages
    decode: Stages
    sizes: Callable[[Any], dict[str, int]]  # bytes by field, from the encoded frame
    losses: Callable[[Any], list[str]]  # what the decoded cloud lacks or gets wrong


class UnsuitedError(Exception):
    """A peer cannot code this cloud at this precision."""


def total_size(encoded: bytes) -> dict[str, int]:
    """`Workload.sizes` for a codec that does not tell its fields apart."""
    return {"all": len(encoded)}

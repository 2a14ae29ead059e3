"""Each voxel's intensity in 8 levels, or its colour in 16 levels of red, green and blue.

A point carries its own shade as the tag of its key, in finer steps. A voxel takes their mean.
Voxels are coded in the order of the leaves, where most lie next to the one before.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.frame.wire import Reader
from serlic_ros.intrinsics import element, set_element
from serlic_ros.jit import kernel
from serlic_ros.preview.decisions import (
    ONE,
    Decisions,
    decide,
    new_log,
    read_decisions,
    write_decisions,
)
from serlic_ros.preview.grid import TAG_BITS
from serlic_ros.preview.morton import to_int
from serlic_ros.preview.octree import Leaves
from serlic_ros.preview.returns import ShadedReturns

_FINEST = 31  # a tag has five bits for each channel
_SAMPLE, _PERCENTILES = 1024, (0.01, 0.99)
_DRIFT = 0.25  # of the scale's span that its ends may be off, since a change makes a view flicker
_STEP, _PULL = 16, 11  # a mean has 16 steps a level; within 11 of its prediction, it takes that
_GAINS = np.array([int(ONE / (seen + 1.5)) for seen in range(128)], np.int16)


class Kind(IntEnum):
    NONE = 0
    INTENSITY = 1
    COLOUR = 2


class Shading(NamedTuple):
    """Intensities go from `low` to `high` in steps that grow, since most returns are dim."""

    kind: Kind = Kind.NONE
    low: float = 0.0
    high: float = 0.0

    @property
    def channels(self) -> int:
        return (0, 1, 3)[self.kind]

    @property
    def bits(self) -> int:
        return (0, 3, 4)[self.kind]

    def refit(self, returns: ShadedReturns) -> Shading:
        """The shading for the next cloud."""
        if returns.intensity is None:
            return Shading(Kind.NONE if returns.colour is None else Kind.COLOUR)
        some = returns.intensity[:: 1 + len(returns.intensity) // _SAMPLE | 1]
        sample = np.sort(some[np.isfinite(some)]).tolist() or [0.0]
        low, high = (sample[int(share * len(sample))] for share in _PERCENTILES)
        if low == high:
            low, high = sample[0], sample[-1]
        drift = max(abs(low - self.low), abs(high - self.high))
        is_close = self.kind == Kind.INTENSITY and drift <= _DRIFT * (self.high - self.low)
        return self if is_close else Shading(Kind.INTENSITY, low, high)

    def tags(self, returns: ShadedReturns) -> np.ndarray:
        """uint16 [returns]."""
        tags = np.zeros(returns.xyz.shape[1], np.uint16)
        if returns.colour is not None:
            red, green, blue = (returns.colour.astype(np.uint16) * _FINEST + 127) // 255
            return red | green << 5 | blue << 10
        if returns.intensity is not None and self.high > self.low:
            _tag_intensities(returns.intensity, self.low, 1 / (self.high - self.low), tags)
        return tags

    def levels_of(self, tags: np.ndarray) -> np.ndarray:
        """uint8 [channels, points]."""
        channels = tags >> 5 * np.arange(self.channels)[:, None] & _FINEST
        return np.rint(channels * ((1 << self.bits) - 1) / _FINEST).astype(np.uint8)

    def values(self, levels: np.ndarray) -> np.ndarray:
        """The decoded cloud's fourth field: float32, or the bits of a packed colour as one."""
        if self.kind == Kind.COLOUR:
            red, green, blue = 17 * levels.astype("<u4")
            return (red << 16 | green << 8 | blue).view("<f4")
        steps = [self.low + (self.high - self.low) * (level * level / 49) for level in range(8)]
        return np.array(steps, "<f4").take(levels[0])


def encode_shades(shading: Shading, keys: np.ndarray, leaves: Leaves) -> tuple[np.ndarray, bytes]:
    """The leaves' levels, uint8 [channels, leaves], and their bytes. The keys are sorted."""
    levels, start = np.zeros((shading.channels, sum(map(len, leaves))), np.uint8), 0
    if not levels.size:
        return levels, b""
    scale = _STEP * ((1 << shading.bits) - 1) / _FINEST
    sums, counts = np.empty(len(keys) + 1, np.int64), np.empty(len(keys) + 1, np.int32)
    for height, codes in enumerate(leaves):
        if len(codes):
            _average(keys, codes, TAG_BITS + 3 * height, scale, sums, counts, levels, start)
        start += len(codes)
    log = new_log(levels.size * shading.bits)
    _code_levels(levels, shading.bits, _new_contexts(shading), log)
    return levels, write_decisions(log)


def decode_shades(shading: Shading, reader: Reader, count: int) -> np.ndarray:
    levels = np.zeros((shading.channels, count), np.uint8)
    if levels.size:
        decisions = read_decisions(reader)
        _code_levels(levels, shading.bits, _new_contexts(shading), decisions)
        decisions.check_spent()
    return levels


def _new_contexts(shading: Shading) -> np.ndarray:
    """Each is 128 times a probability out of 16 * ONE, plus how many answers it has seen."""
    return np.full(shading.channels << 3 * shading.bits, 128 * 8 * ONE, np.int32)


@kernel
def _tag_intensities(values: np.ndarray, low: float, scale: float, tags: np.ndarray) -> None:
    for point in range(len(tags)):
        share = np.float32((values[point] - low) * scale)
        share = min(share, np.float32(1)) if share > 0 else np.float32(0)
        tags[point] = to_int(np.sqrt(share) * np.float32(_FINEST) + np.float32(0.5))


@kernel
def _average(
    keys: np.ndarray,
    codes: np.ndarray,
    shift: int,
    scale: float,
    sums: np.ndarray,
    counts: np.ndarray,
    means: np.ndarray,
    start: int,
) -> None:
    """Fill means [channels, leaves] from `start` on. The loops have no branch to mispredict."""
    mask = (1 << 21) - 1
    leaf = total = count = 0
    for point in range(len(keys)):
        key = keys[point]
        is_past = 1 * ((key >> shift > element(codes, leaf)) & (leaf + 1 < len(codes)))
        leaf += is_past
        total, count = total & is_past - 1, count & is_past - 1
        is_inside = 1 * ((key >> shift == element(codes, leaf)) & (count < mask // _FINEST))
        total += (key & 31 | (key & 31 << 5) << 16 | (key & 31 << 10) << 32) & -is_inside
        count += is_inside
        set_element(sums, leaf, total)
        set_element(counts, leaf, count)
    for channel in range(len(means)):
        row = means[channel, start:]
        for leaf in range(len(codes)):
            row[leaf] = to_int(
                to_int(sums[leaf] >> 21 * channel & mask) * scale / counts[leaf] + 0.5
            )


@kernel
def _code_levels(levels: np.ndarray, bits: int, contexts: np.ndarray, decisions: Decisions) -> None:
    """An encoder gives means in `levels`, and gets them back rounded."""
    top, count = (1 << bits) - 1, levels.shape[1]
    for channel in range(len(levels)):
        last = trend = guide = 0
        for place in range(channel * count, (channel + 1) * count):
            expected, second = last, (trend + _STEP // 2) // _STEP
            if channel:  # it moves as the channel before it did
                before, guide = guide, element(levels, place - count)
                expected, second = max(0, min(last + guide - before, top)), last
            mean = to_int(element(levels, place))
            truth = (
                expected if abs(mean - _STEP * expected) <= _PULL else (mean + _STEP // 2) // _STEP
            )
            first, answers = ((channel << bits | expected) << bits | second) << bits, 1
            for bit in range(bits - 1, -1, -1):
                context = element(contexts, first + answers)
                chance, seen = context >> 7, context & 127
                answer = decide(decisions, chance >> 4, truth >> bit & 1)
                chance += (answer * (16 * ONE - 1) - chance) * element(_GAINS, seen) >> 12
                set_element(contexts, first + answers, chance << 7 | min(seen + 1, 127))
                answers = 2 * answers + answer
            last = answers & top
            trend += _STEP * last - trend >> 2
            set_element(levels, place, last)

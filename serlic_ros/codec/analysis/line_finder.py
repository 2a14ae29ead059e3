"""Works out which laser fired each point. Only the encoder does this; the result is sent."""

import numpy as np

from serlic_ros.codec.analysis.line_tracker import MAX_TRACKS, track_lines
from serlic_ros.codec.analysis.triples import NO_RINGS
from serlic_ros.codec.common.dictionary import build_dictionary
from serlic_ros.codec.common.exact_math import PI, TURN, rough_log2, wrap
from serlic_ros.codec.geometry.polar import Polar
from serlic_ros.codec.order.lines import MAX_LINES, arrange
from serlic_ros.jit import inline, kernel

LINE_FIELDS = ("ring", "channel", "line", "laser_id", "laser_number", "beam")

_SAMPLE = 8192
_MAX_STRIDE = 256
_STRIDE_PROBES = 128
_MIN_RUN = 16
_FIRST_POINT_BITS = 40.0
_DOUBT = 1.1  # how much better an order must look than the one that the cloud states
# (weight of azimuth against elevation, largest distance in radians) for following a laser:
# from exact cones, through cones seen from off their apex, to mirrors that sweep both ways.
_TRACKERS = ((0.0, 2e-4), (0.02, 1e-3), (0.1, 5e-3), (0.25, 3e-2))
_SORTED_TRACKERS = (*_TRACKERS[:2], (0.02, 5e-3))
_ZIGZAG = 0.15  # the least share of points at which a scrambled sweep turns back
_LEAST_TURN = 1e-3  # radians
_LATER = 256  # stored points; a line ends where the next point on it was stored this much earlier


def find_rings(fields: list[np.ndarray]) -> np.ndarray:
    """Each point's laser, int32, from the keys of any fields named as in LINE_FIELDS; or empty."""
    for keys in fields:
        ring = build_dictionary(keys, MAX_LINES)
        if ring and 1 < len(ring.keys) <= len(keys) // 4:
            return ring.ranks.astype(np.int32, copy=False)
    return NO_RINGS


def find_lines(polar: Polar, held: np.ndarray, width: int, rings: np.ndarray) -> np.ndarray:
    """Each point's line, int32, numbered so that neighbouring lines have neighbouring numbers."""
    if len(rings):
        return _number_by_elevation(rings, polar, held)
    count = len(held)
    if 1 < width < count:
        return _rows_or_columns(polar, held, width)
    returns = np.flatnonzero(held)
    if len(returns) < 2 * _MIN_RUN:
        return np.zeros(count, np.int32)
    probes = np.linspace(0, len(returns) - 3, _STRIDE_PROBES).astype(np.int64)
    turns, tilts = (angle[returns[probes + 1]] - angle[returns[probes]] for angle in polar[1:])
    onward = polar.azimuth[returns[probes + 2]] - polar.azimuth[returns[probes + 1]]
    is_level = np.abs(turns) > 3 * np.abs(tilts)
    zigzag = np.mean(is_level & (turns * onward < -(_LEAST_TURN**2)))
    may_be_scrambled = np.mean(is_level) > 0.6 and zigzag > _ZIGZAG
    if may_be_scrambled and (lines := _follow_by_azimuth(polar, held, returns)) is not None:
        return lines
    sense = 1.0 if np.median(turns) > 0 else -1.0
    if np.mean(sense * turns > 3 * np.abs(tilts)) > 0.6 and np.median(sense * turns) < 0.02:
        return _split_sweeps(polar, returns, sense)
    stride = _best_stride(polar, held, returns[probes])
    start = max(0, returns[len(returns) // 2] - _SAMPLE // 2)
    part = slice(start, start + _SAMPLE)
    sample = Polar(*(values[part] for values in polar)), held[part]
    tracker = min((None, *_TRACKERS), key=lambda t: _cost(_interleave(*sample, stride, t), *sample))
    if tracker is None and stride == 1:
        return _split_sweeps(polar, returns, sense)
    return _number_by_elevation(_interleave(polar, held, stride, tracker), polar, held)


def _interleave(
    polar: Polar, held: np.ndarray, stride: int, tracker: tuple[float, float] | None
) -> np.ndarray:
    """Lines that take turns: at a fixed stride, or as a tracker follows them by direction."""
    lines = np.tile(np.arange(stride, dtype=np.int32), len(held) // stride + 1)[: len(held)]
    if tracker:
        track_lines(polar, held, *tracker, np.zeros((5, MAX_TRACKS), np.float32), lines)
    return lines


def _follow_by_azimuth(polar: Polar, held: np.ndarray, returns: np.ndarray) -> np.ndarray | None:
    """For lines whose points are scrambled, as an unstable sort by time leaves them; else None."""
    points = np.sort((polar.azimuth[returns] * 2**20).astype(np.int64) << 32 | returns) & 2**32 - 1
    in_turn, all_held = Polar(*(values[points] for values in polar)), held[points]
    part = slice(start := max(0, (len(points) - _SAMPLE // 2) // 2), start + _SAMPLE // 2)
    sample = Polar(*(values[part] for values in in_turn)), all_held[part]
    tracker = min(_SORTED_TRACKERS, key=lambda t: _cost(_interleave(*sample, 1, t), *sample))
    is_later = np.diff(points[part][arrange(_interleave(*sample, 1, tracker)).order]) > 0
    if np.mean(is_later[1:] != is_later[:-1]) < _ZIGZAG:  # lines that take turns, each in order
        return None
    rows = arrange(_interleave(in_turn, all_held, 1, tracker))
    points, firsts = points[rows.order], rows.starts[:-1]

    # A row that was fired in several pieces at once gives a line for each.
    gaps = np.diff(points, prepend=0)
    gaps[firsts] = 0
    is_first = gaps * np.sign(gaps.clip(-_LATER, _LATER).sum()) < -_LATER
    is_first[firsts] = True
    pieces, starts = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
    # Rows may be curved, so each side's pieces are numbered by their heights near the middle.
    ends = points[starts], points[np.append(starts[1:], len(points)) - 1]
    left, right = (polar.azimuth[end] - in_turn.azimuth[len(points) // 2] for end in ends)
    middles = points[(starts + np.append(starts[1:], len(points))) // 2]
    is_across = (left < 0) & (right > 0) & (np.minimum(-left, right) > (right - left) / 4)
    nearest = np.where(is_across, middles, np.where(left + right < 0, ends[1], ends[0]))
    order = np.lexsort((-polar.elevation[nearest], is_across | (left + right < 0)))
    lines = np.zeros(len(held), np.int32)
    lines[points] = np.argsort(order)[pieces] % MAX_LINES
    return lines


def _rows_or_columns(polar: Polar, held: np.ndarray, width: int) -> np.ndarray:
    """Some drivers store a cloud column by column, or swap its width and its height."""
    count = len(held)
    start = max(0, count // 2 - _SAMPLE // 2)
    part = slice(start, start + _SAMPLE)
    sample = Polar(*(values[part] for values in polar)), held[part]
    points = np.arange(count, dtype=np.int32)

    def lines_of(points: np.ndarray, length: int, take_turns: bool) -> np.ndarray:
        return points % length if take_turns else points // length % MAX_LINES

    def cost(option: tuple[int, bool]) -> float:
        return _cost(lines_of(points[part], *option), *sample) * (
            1 if option[0] == width else _DOUBT
        )

    # A sensor has fewer lasers than firings.
    lasers = min(width, count // width)
    options = [(width, False), (max(width, count // width), False)]
    length, take_turns = min(options + [(lasers, True)] * (lasers <= _MAX_STRIDE), key=cost)
    lines = lines_of(points, length, take_turns)
    return _number_by_elevation(lines, polar, held) if take_turns else lines


def _number_by_elevation(lines: np.ndarray, polar: Polar, held: np.ndarray) -> np.ndarray:
    sums = np.zeros((lines.max() + 1, 2))
    lines = lines.astype(np.int32, copy=False)
    _sum_elevations(lines, polar, held, sums)
    order = np.argsort(-sums[:, 0] / np.maximum(sums[:, 1], 1) + 4 * (sums[:, 1] == 0))
    return np.argsort(order).astype(np.int32).take(lines)


@kernel
def _sum_elevations(lines: np.ndarray, polar: Polar, held: np.ndarray, sums: np.ndarray) -> None:
    """Weighted by range, since near points are seen at an angle from a laser off the origin."""
    for i in range(len(lines)):
        if held[i]:
            sums[lines[i], 0] += polar.elevation[i] * polar.range[i]
            sums[lines[i], 1] += polar.range[i]


@inline
def _bits_between(polar: Polar, i: int, j: int) -> float:
    """Roughly what point i costs if it follows point j on a line."""
    turn = abs(wrap(polar.azimuth[i] - polar.azimuth[j]))
    tilt = abs(polar.elevation[i] - polar.elevation[j])
    depth = abs(polar.range[i] - polar.range[j]) / (polar.range[i] + 1e-30)
    return rough_log2((1 + 1e4 * tilt) * (1 + 1e3 * depth)) + 0.7 * rough_log2(1 + 1e3 * turn)


@kernel
def _best_stride(polar: Polar, held: np.ndarray, probes: np.ndarray) -> int:
    best, least = 1, np.inf
    for stride in range(1, _MAX_STRIDE + 1):
        bits, pairs = _FIRST_POINT_BITS, 1
        for i in probes:
            if i >= stride and held[i - stride]:
                bits += _bits_between(polar, i, i - stride)
                pairs += 1
        if bits / pairs < least:
            best, least = stride, bits / pairs
    return best


def _cost(lines: np.ndarray, polar: Polar, held: np.ndarray) -> float:
    return _sum_bits(lines, polar, held, np.full((2, MAX_LINES), -1, np.int32))


@kernel
def _sum_bits(lines: np.ndarray, polar: Polar, held: np.ndarray, memory: np.ndarray) -> float:
    latest, successor = memory[0], memory[1]
    bits, before = 0.0, 0
    for i in range(len(lines)):
        line = lines[i]
        bits += 0.0 if successor[before] == line else 4.0
        successor[before], before = line, line
        if held[i]:
            bits += (
                _bits_between(polar, i, latest[line]) if latest[line] >= 0 else _FIRST_POINT_BITS
            )
            latest[line] = i
    return bits


def _split_sweeps(polar: Polar, returns: np.ndarray, sense: float) -> np.ndarray:
    """Lines stored one after another: a new one starts where the sweep falls back or comes round.

    A full turn may start straight ahead, behind, or where the cloud does. The right place is the
    one at which the elevation jumps.
    """
    starts = np.empty(MAX_LINES, np.int64)
    cuts = 0.0, PI, float(polar.azimuth[returns[0]]) - sense * 1e-3
    first_turns = returns[: max(len(returns) // 4, _SAMPLE)]
    cut = max(cuts, key=lambda cut: _find_starts(polar, first_turns, cut, sense, starts)[1])
    best = starts[: _find_starts(polar, returns, cut, sense, starts)[0]]
    lengths = np.diff(best, append=len(polar.range))
    return np.repeat(np.arange(len(best), dtype=np.int32), lengths)


@kernel
def _find_starts(
    polar: Polar, returns: np.ndarray, cut: float, sense: float, starts: np.ndarray
) -> tuple[int, float]:
    """Fill `starts`; return their number, and the mean log of the elevation's jump at them."""
    starts[0], count, jumps = 0, 1, 0.0
    before, before_swept = returns[0], 0.0
    for i in returns:
        swept = sense * (polar.azimuth[i] - cut)
        swept = swept + TURN if swept < 0 else swept
        if before_swept - swept > 0.3 and i - starts[count - 1] >= _MIN_RUN and count < len(starts):
            starts[count] = i
            count += 1
            tilt = abs(polar.elevation[i] - polar.elevation[before])
            depth = abs(polar.range[i] - polar.range[before]) / (polar.range[i] + 1e-30)
            jumps += rough_log2(1e-5 + max(tilt - 0.02 * depth, 0.0))
        before, before_swept = i, swept
    return count, jumps / (count - 1) if count > 1 else -np.inf

"""What the network knows about a point. The encoder, the decoder and the trainer all call this."""

import numpy as np

from serlic_ros.codec.common.exact_math import PI
from serlic_ros.codec.reflectance.inputs import CLASS, PointData
from serlic_ros.codec.reflectance.windows import Windows
from serlic_ros.intrinsics import Lanes, absolute, at_least, at_most, floor, fma, splat
from serlic_ros.jit import inline
from serlic_ros.model.config import FEATURES, HINTS, RANGE_BANDS, TREND_FEATURES
from serlic_ros.model.layers import clamp, rough_log2, signed_log
from serlic_ros.model.primitives import gather, gather_ahead, load, store

# Rows of what is fetched for a step. A `_RANGE` row of the point itself or of an adjacent line is
# followed by the azimuth, the elevation and the level; for a line, then by its next point's level.
_RANGE, _ABOVE_RANGE, _BELOW_RANGE = 0, 4, 9
_ABOVE_LEVEL, _BELOW_LEVEL = _ABOVE_RANGE + 3, _BELOW_RANGE + 3
_LAST_RANGE, _LAST_AZIMUTH, _NEXT_RANGE, _NEXT_AZIMUTH, _SECOND_RANGE = range(14, 19)
_LAST_LEVEL, _LAST_DENSITY, LAST_CLASS, EARLIER_CLASS = range(19, 23)
TRUE_CLASS = 23  # not for the network; the encoder codes it

# Then come the rows that the network reads.
FEATURE_ROWS = TRUE_CLASS + 1
HINT_ROWS = FEATURE_ROWS + FEATURES + TREND_FEATURES
LOOKUP_ROWS = HINT_ROWS + 1 + HINTS  # in the order of `Config.lookups`
INPUT_ROWS = LOOKUP_ROWS + 5

# Rows of a batch's memory. An `_AVERAGE` row of an adjacent line is followed by its last level.
_EARLIER_LEVEL, _AVERAGE, _ACTIVITY, _ABOVE_AVERAGE, _BELOW_AVERAGE = 0, 1, 2, 3, 5
_KEPT_CLASS, _SLOW_AVERAGE, _SLOW_ACTIVITY, _REPEATS = range(7, 11)
MEMORY_ROWS = 11
_AVERAGING, _SLOW_AVERAGING, _SLOWEST_AVERAGING = 0.25, 0.1, 1 / 32


@inline
def _fetch_point(points: PointData, place: Lanes, rows: np.ndarray, row: int) -> None:
    distance, azimuth, elevation, level = gather_ahead(points.samples, place)
    store(rows, row, distance)
    store(rows, row + 1, azimuth)
    store(rows, row + 2, elevation)
    store(rows, row + 3, level)


@inline
def _fetch(points: PointData, windows: Windows, batch: int, step: int, rows: np.ndarray) -> None:
    """Copy each lane's numbers from the tables. Places past either end of them are clamped."""
    samples, final, has_last = points.samples, len(points.samples) - 1, 1.0 if step else 0.0
    place = at_most(load(windows.first, batch) + step, final)
    above, below, true_class, _ = gather_ahead(points.links, place)
    store(rows, TRUE_CLASS, true_class)
    _fetch_point(points, place, rows, _RANGE)
    for side in range(2):
        row, near = (_BELOW_RANGE, below) if side else (_ABOVE_RANGE, above)
        _fetch_point(points, near, rows, row)
        end = load(windows.below_end if side else windows.above_end, batch)
        store(rows, row + 4, gather(samples, at_most(near + 1.0, end))[3])
    last = at_least(place - 1.0, 0.0)
    distance, azimuth, _, level = gather(samples, last)
    store(rows, _LAST_RANGE, distance)
    store(rows, _LAST_AZIMUTH, azimuth)
    store(rows, _LAST_LEVEL, level * has_last)
    links = gather(points.links, last)
    store(rows, LAST_CLASS, links[CLASS] * has_last)
    first_density = splat(0.0 if step else 1.0) * points.by_class[0, 1]
    store(rows, _LAST_DENSITY, fma(links[3], has_last, first_density))
    distance, azimuth, _, _ = gather(samples, at_most(place + 1.0, final))
    store(rows, _NEXT_RANGE, distance)
    store(rows, _NEXT_AZIMUTH, azimuth)
    store(rows, _SECOND_RANGE, gather(samples, at_most(place + 2.0, final))[0])


@inline
def _angle_size(angle: Lanes) -> Lanes:
    return signed_log(absolute(angle) * 1024.0)


@inline
def _describe_geometry(fetched: np.ndarray, features: np.ndarray) -> None:
    """Features 0 to 17."""
    distance = at_least(load(fetched, _RANGE), 1e-6)
    azimuth, elevation = load(fetched, _RANGE + 1), load(fetched, _RANGE + 2)
    relative = 256.0 / distance
    behind, ahead = load(fetched, _LAST_RANGE) - distance, load(fetched, _NEXT_RANGE) - distance
    slope, bend = signed_log(behind * relative), signed_log((behind + ahead) * 64.0)
    store(features, 0, fma(rough_log2(distance), 0.5, -1.5))
    store(features, 1, signed_log(distance * elevation * 4.0))
    store(features, 2, elevation * 3.0)
    store(features, 3, azimuth * (1 / PI))
    store(features, 4, slope)
    store(features, 5, absolute(slope))
    store(features, 6, bend)
    store(features, 7, absolute(bend))
    store(features, 8, signed_log(ahead * relative))
    store(features, 9, signed_log((load(fetched, _SECOND_RANGE) - distance) * relative))
    store(features, 10, _angle_size(load(fetched, _LAST_AZIMUTH) - azimuth))
    store(features, 11, _angle_size(load(fetched, _NEXT_AZIMUTH) - azimuth))
    for side in range(2):
        row = _BELOW_RANGE if side else _ABOVE_RANGE
        slope = signed_log((load(fetched, row) - distance) * relative)
        apart = absolute(load(fetched, row + 1) - azimuth) + absolute(
            load(fetched, row + 2) - elevation
        )
        store(features, 12 + 3 * side, slope)
        store(features, 13 + 3 * side, absolute(slope))
        store(features, 14 + 3 * side, _angle_size(apart * 0.25))


@inline
def describe_step(
    points: PointData,
    windows: Windows,
    batch: int,
    step: int,
    memory: np.ndarray,
    inputs: np.ndarray,
) -> None:
    """Fill `inputs` [INPUT_ROWS, LANES] for one position. `memory` is [MEMORY_ROWS, LANES]."""
    _fetch(points, windows, batch, step, inputs)
    store(inputs, LOOKUP_ROWS, load(inputs, LAST_CLASS) + (0 if step else points.span))
    if points.is_paper:
        store(inputs, LOOKUP_ROWS + 1, load(inputs, _RANGE + 1))
        store(inputs, FEATURE_ROWS, load(inputs, _RANGE))
    else:
        _describe_geometry(inputs, inputs[FEATURE_ROWS:])
        _describe_levels(windows, batch, step, points.span, memory, inputs)
        _describe_trends(step, memory, inputs)
        _choose_rows(windows, batch, points.span, inputs)


@inline
def _describe_levels(
    windows: Windows, batch: int, step: int, span: int, memory: np.ndarray, fetched: np.ndarray
) -> None:
    """Features 18 to 35, and the hints: the previous level, then likely differences from it."""
    features, hints = fetched[FEATURE_ROWS:], fetched[HINT_ROWS:]
    last = load(fetched, _LAST_LEVEL)
    earlier = load(memory, _EARLIER_LEVEL) - last if step > 1 else last * 0.0
    average = (load(memory, _AVERAGE) - last) * (1 - _AVERAGING) if step > 1 else earlier
    activity = load(memory, _ACTIVITY)
    activity = fma(absolute(earlier) - activity, _AVERAGING, activity)
    store(memory, _EARLIER_LEVEL, last)
    store(memory, _AVERAGE, last + average)
    store(memory, _ACTIVITY, activity)
    store(hints, 0, last)
    store(hints, 1, earlier)
    store(hints, 2, average)
    store(hints, 3, 0.0)
    store(features, 18, 0.0 if step else 1.0)
    store(features, 19, fma(last, 4 / span, -1.5))
    store(features, 20, 1.0 - at_most(last, 1.0))
    store(features, 21, fma(rough_log2(load(fetched, _LAST_DENSITY)), 0.5, 2.5))
    store(features, 22, signed_log(earlier * 2.0))
    store(features, 23, absolute(load(features, 22)))
    store(features, 24, signed_log(average * 2.0))
    store(features, 25, signed_log(activity * 4.0))
    for side in range(2):
        seen = load(windows.sees_below if side else windows.sees_above, batch)
        row = _BELOW_LEVEL if side else _ABOVE_LEVEL
        kept = _BELOW_AVERAGE if side else _ABOVE_AVERAGE
        beside, following = load(fetched, row) * seen, load(fetched, row + 1) * seen
        before = load(memory, kept + 1) if step else beside
        rise = beside - load(memory, kept) if step else beside * 0.0
        store(memory, kept, fma(rise, _AVERAGING - 1, beside))
        store(memory, kept + 1, beside)
        store(hints, 3, load(hints, 3) + rise)
        store(hints, 4 + side, beside - last * seen)
        store(features, 26 + 5 * side, seen)
        store(features, 27 + 5 * side, signed_log(load(hints, 4 + side) * 2.0))
        store(features, 28 + 5 * side, signed_log(rise * 2.0))
        store(features, 29 + 5 * side, signed_log((following - beside) * 2.0))
        store(features, 30 + 5 * side, signed_log(absolute(beside - before) * 2.0))


@inline
def _describe_trends(step: int, memory: np.ndarray, fetched: np.ndarray) -> None:
    """Features 36 to 38: slow means, which are plain ones while a window is young."""
    features, last, change = (
        fetched[FEATURE_ROWS:],
        load(fetched, _LAST_LEVEL),
        absolute(load(fetched, HINT_ROWS + 1)),
    )
    store(fetched, EARLIER_CLASS, load(memory, _KEPT_CLASS))
    store(memory, _KEPT_CLASS, load(fetched, LAST_CLASS))
    young = 1.0 / at_least(splat(step), 1.0)
    slow, slowest = at_least(young, _SLOW_AVERAGING), at_least(young, _SLOWEST_AVERAGING)
    is_repeat = 1.0 - at_most(
        absolute(load(fetched, LAST_CLASS) - load(fetched, EARLIER_CLASS)), 1.0
    )
    store(features, 36, signed_log((_follow(memory, _SLOW_AVERAGE, last, slow) - last) * 2.0))
    store(features, 37, signed_log(_follow(memory, _SLOW_ACTIVITY, change, slowest) * 4.0))
    store(features, 38, _follow(memory, _REPEATS, is_repeat, slow) * 2.0)


@inline
def _follow(memory: np.ndarray, row: int, value: Lanes, rate: Lanes) -> Lanes:
    mean = fma(value - load(memory, row), rate, load(memory, row))
    store(memory, row, mean)
    return mean


@inline
def _choose_rows(windows: Windows, batch: int, classes: int, fetched: np.ndarray) -> None:
    """In the tables of a softmax head, for which levels are classes."""
    last, laser = load(fetched, _LAST_LEVEL), load(windows.line, batch)
    above = load(fetched, _ABOVE_LEVEL) * load(windows.sees_above, batch)
    band = floor(clamp(rough_log2(load(fetched, _RANGE)) * 6.0 - 6.0, 0.0, RANGE_BANDS - 1))
    store(fetched, LOOKUP_ROWS + 1, fma(last, classes + 1, load(fetched, HINT_ROWS + 1)))
    store(fetched, LOOKUP_ROWS + 2, fma(laser, classes, last))
    store(fetched, LOOKUP_ROWS + 3, fma(laser, classes, above))
    store(fetched, LOOKUP_ROWS + 4, fma(laser, RANGE_BANDS, band))

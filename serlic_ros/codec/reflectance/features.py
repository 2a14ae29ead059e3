"""What the network knows about a point. The encoder, the decoder and the trainer all call this."""

import numpy as np

from serlic_ros.codec.common.exact_math import PI
from serlic_ros.codec.geometry.polar import Polar
from serlic_ros.codec.reflectance.windows import PointData, Windows
from serlic_ros.intrinsics import Lanes, absolute, at_least, at_most, fma, prefetch
from serlic_ros.jit import inline
from serlic_ros.model.config import FEATURES, HINTS
from serlic_ros.model.layers import rough_log2, signed_log
from serlic_ros.model.primitives import load, my_lanes, store

# Too many windows advance at once for a CPU to foresee what they will read.
_PREFETCH_STEPS, _AHEAD = 16, np.uint64(20)

# Rows of what is fetched for a step. A `_CLASS` row of an adjacent line is followed by the class
# of that line's next point, and a `_RANGE` row by the azimuth and the elevation.
_RANGE, _ABOVE_RANGE, _BELOW_RANGE = 0, 3, 6
_LAST_RANGE, _LAST_AZIMUTH, _NEXT_RANGE, _NEXT_AZIMUTH, _SECOND_RANGE = range(9, 14)
_ABOVE_CLASS, _BELOW_CLASS, _LAST_CLASS, _LAST_SHARE = 14, 16, 18, 19
TRUE_CLASS = 20  # not for the network; the encoder codes it

# Then come the rows that the network reads.
FEATURE_ROWS = TRUE_CLASS + 1
HINT_ROWS = FEATURE_ROWS + FEATURES
LOOKUP_ROWS = HINT_ROWS + 1 + HINTS  # the last class; the last two, or the paper's azimuth bin
INPUT_ROWS = LOOKUP_ROWS + 2

# Rows of a batch's memory. An `_AVERAGE` row of an adjacent line is followed by its last class.
_EARLIER_CLASS, _AVERAGE, _ACTIVITY, _ABOVE_AVERAGE, _BELOW_AVERAGE = 0, 1, 2, 3, 5
MEMORY_ROWS = 7
_AVERAGING = 0.25


@inline
def _fetch_point(polar: Polar, place: np.uint64, fetched: np.ndarray, row: int, lane: int) -> None:
    fetched[row, lane] = polar.range[place]
    fetched[row + 1, lane] = polar.azimuth[place]
    fetched[row + 2, lane] = polar.elevation[place]


@inline
def _prefetch_point(polar: Polar, place: np.uint64) -> None:
    prefetch(polar.range, place)
    prefetch(polar.azimuth, place)
    prefetch(polar.elevation, place)


@inline
def _fetch(points: PointData, windows: Windows, batch: int, step: int, rows: np.ndarray) -> None:
    """Copy each lane's numbers from the frame. Places past either end of the scan are clamped."""
    polar, classes = points.polar, points.classes
    final = np.uint64(len(classes) - 1)
    one = np.uint64(1)  # unsigned indices spare Numba's test for negative ones
    for lane in my_lanes():
        place = min(np.uint64(windows.first[batch, lane] + step), final)
        last, following = max(place, one) - one, min(place + one, final)
        above = np.uint64(points.neighbours.above[place])
        below = np.uint64(points.neighbours.below[place])
        if (step + lane) % _PREFETCH_STEPS == 0:
            for near in (place, above, below):
                _prefetch_point(polar, near + _AHEAD)
            prefetch(points.neighbours.above, place + _AHEAD)
            prefetch(points.neighbours.below, place + _AHEAD)
        _fetch_point(polar, place, rows, _RANGE, lane)
        _fetch_point(polar, above, rows, _ABOVE_RANGE, lane)
        _fetch_point(polar, below, rows, _BELOW_RANGE, lane)
        rows[_LAST_RANGE, lane] = polar.range[last]
        rows[_LAST_AZIMUTH, lane] = polar.azimuth[last]
        rows[_NEXT_RANGE, lane] = polar.range[following]
        rows[_NEXT_AZIMUTH, lane] = polar.azimuth[following]
        rows[_SECOND_RANGE, lane] = polar.range[min(following + one, final)]
        rows[_ABOVE_CLASS, lane] = classes[above]
        rows[_BELOW_CLASS, lane] = classes[below]
        rows[_ABOVE_CLASS + 1, lane] = classes[
            min(above + one, np.uint64(windows.above_end[batch, lane]))
        ]
        rows[_BELOW_CLASS + 1, lane] = classes[
            min(below + one, np.uint64(windows.below_end[batch, lane]))
        ]
        previous = classes[last] if step else np.uint8(0)
        rows[TRUE_CLASS, lane] = classes[place]
        rows[_LAST_CLASS, lane] = previous
        rows[_LAST_SHARE, lane] = points.shares[previous]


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
    store(inputs, LOOKUP_ROWS, load(inputs, _LAST_CLASS) + (0 if step else len(points.shares)))
    if points.is_paper:
        store(inputs, LOOKUP_ROWS + 1, load(inputs, _RANGE + 1))
        store(inputs, FEATURE_ROWS, load(inputs, _RANGE))
    else:
        _describe_geometry(inputs, inputs[FEATURE_ROWS:])
        _describe_classes(windows, batch, step, len(points.shares), memory, inputs)


@inline
def _describe_classes(
    windows: Windows, batch: int, step: int, classes: int, memory: np.ndarray, fetched: np.ndarray
) -> None:
    """Features 18 to 35, and the hints: the previous class, then likely differences from it."""
    features, hints = fetched[FEATURE_ROWS:], fetched[HINT_ROWS:]
    last = load(fetched, _LAST_CLASS)
    earlier = load(memory, _EARLIER_CLASS) - last if step > 1 else last * 0.0
    average = (load(memory, _AVERAGE) - last) * (1 - _AVERAGING) if step > 1 else earlier
    activity = load(memory, _ACTIVITY)
    activity = fma(absolute(earlier) - activity, _AVERAGING, activity)
    store(fetched, LOOKUP_ROWS + 1, fma(last, classes + 1, earlier))
    store(memory, _EARLIER_CLASS, last)
    store(memory, _AVERAGE, last + average)
    store(memory, _ACTIVITY, activity)
    store(hints, 0, last)
    store(hints, 1, earlier)
    store(hints, 2, average)
    store(hints, 3, 0.0)
    store(features, 18, 0.0 if step else 1.0)
    store(features, 19, fma(last, 4 / classes, -1.5))
    store(features, 20, 1.0 - at_most(last, 1.0))
    store(features, 21, fma(rough_log2(load(fetched, _LAST_SHARE)), 0.5, 2.5))
    store(features, 22, signed_log(earlier * 2.0))
    store(features, 23, absolute(load(features, 22)))
    store(features, 24, signed_log(average * 2.0))
    store(features, 25, signed_log(activity * 4.0))
    for side in range(2):
        seen = load(windows.sees_below if side else windows.sees_above, batch)
        row = _BELOW_CLASS if side else _ABOVE_CLASS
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

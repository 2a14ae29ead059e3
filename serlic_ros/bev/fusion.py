"""Joins each scan's latent with the other sensors' readings of the same time."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from serlic_ros.bev.grid import BevError

_READINGS = 4000  # kept of each sensor: some seconds of a fast IMU
_WAITING = 10  # scans
_LARGEST = 3e38  # that float32 holds


class Fused(NamedTuple):
    tag: Any
    values: list[float]  # empty if a sensor is missing
    missing: list[str]


class _Timed(NamedTuple):
    stamp: float
    values: Sequence[float]
    tag: Any = None


class Fuser:
    """A scan waits until each sensor has reached its stamp, since only then is the nearest
    reading known. Stamps and `tolerance` are in seconds."""

    def __init__(self, sensors: Iterable[str], tolerance: float) -> None:
        if not isinstance(tolerance, int | float) or not 0 <= tolerance < math.inf:
            raise BevError(f"the tolerance is {tolerance!r}; expected seconds, 0 or more")
        self._tolerance = tolerance
        self._readings = {name: deque[_Timed](maxlen=_READINGS) for name in sensors}
        self._waiting: list[_Timed] = []

    def add_scan(self, stamp: float, latent: Sequence[float], tag: Any) -> list[Fused]:
        """Like `add_reading`, it returns the scans that are now settled."""
        self._waiting.append(_Timed(stamp, latent, tag))
        overdue = [self._waiting.pop(0)] if len(self._waiting) > _WAITING else []
        return [*map(self._fuse, overdue), *self._settle()]

    def add_reading(self, sensor: str, stamp: float, values: Sequence[float]) -> list[Fused]:
        if all(abs(value) < _LARGEST for value in values):  # and so no NaN
            self._readings[sensor].append(_Timed(stamp, values))
        return self._settle()

    def flush(self) -> list[Fused]:
        """Settle the waiting scans with the readings that there are."""
        waiting, self._waiting = self._waiting, []
        return [*map(self._fuse, waiting)]

    def _settle(self) -> list[Fused]:
        reached = min(kept[-1].stamp if kept else -math.inf for kept in self._readings.values())
        ready = [scan for scan in self._waiting if scan.stamp <= reached]
        self._waiting = [scan for scan in self._waiting if scan.stamp > reached]
        return [*map(self._fuse, ready)]

    def _fuse(self, scan: _Timed) -> Fused:
        def skew(reading: _Timed) -> float:
            return abs(reading.stamp - scan.stamp)

        values, missing = [*scan.values], []
        for sensor, kept in self._readings.items():
            nearest = min(reversed(kept), key=skew, default=None)
            if nearest is None or skew(nearest) > self._tolerance:
                missing.append(sensor)
            else:
                values += nearest.values
        return Fused(scan.tag, [] if missing else values, missing)

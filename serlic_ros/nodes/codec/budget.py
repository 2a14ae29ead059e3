"""Keeps a topic under a bit rate: by a coarser grid, and by leaving frames out if that fails."""

import math
from threading import Lock

_FINEST, _COARSEST = 0.001, 0.256  # grids, in the cloud's units
_ON_THE_WIRE = 1.1  # bytes for each of a frame's, with the headers of RTPS, UDP, IP and Ethernet
_FILL = 0.95  # of the limit, so that a larger frame now and then costs no other its place
_USUAL_GAIN, _LARGE_GAIN = 1.2, 1.3  # in size, from halving the grid
_BURST_SECONDS = 0.5


class Budget:
    """`admits` is asked about each cloud, and `spend` is told of each frame that is sent."""

    def __init__(self, mbps: float) -> None:
        self._bytes_a_second = mbps * 1e6 / 8 / _ON_THE_WIRE
        self._grid = 0.0  # until a frame has been too large
        self._gains: dict[float, float] = {}  # for a grid: how much larger the next finer one was
        self._last = (0.0, 0)  # the last frame's grid and size
        self._credit = 0.0
        self._heard_at: float | None = None
        self._period = 0.0
        self._lock = Lock()

    def admits(self, now: float) -> bool:
        with self._lock:
            gap, self._heard_at = 0 if self._heard_at is None else now - self._heard_at, now
            self._period += (gap - self._period) * (0.1 if self._period else 1)
            most = self._bytes_a_second * _BURST_SECONDS
            self._credit = min(self._credit + gap * self._bytes_a_second, most)
            return self._credit >= 0

    def grid(self, precision: float) -> float:
        """For the next frame; never finer than `precision`."""
        return max(self._grid, precision)

    def spend(self, size: int, grid: float, extra: int = 0) -> None:
        """`extra` bytes went with the frame, and say nothing about its grid."""
        with self._lock:
            self._credit -= size + extra
            (last_grid, last_size), self._last = self._last, (grid, size)
            if grid == max(2 * last_grid, _FINEST):
                self._gains[grid] = max(last_size / size, 1)
            allowed = _FILL * self._bytes_a_second * self._period
            if not allowed:
                return
            if size > allowed:
                self._grid = grid
                for _ in range(max(int(math.log(size / allowed, _LARGE_GAIN)), 1)):
                    if 2 * self._grid <= _COARSEST:
                        self._grid = max(2 * self._grid, _FINEST)
            elif size * self._gains.get(grid, _USUAL_GAIN) < _FILL * allowed:
                self._grid = grid / 2 if grid / 2 >= _FINEST else 0.0

"""What a grid covers, and what its channels mean. A grid is float32 [channel, row, column]."""

import math
from dataclasses import dataclass

from serlic_ros.errors import SerlicError

CHANNELS = ("Density", "Z_max", "Z_min", "Std_z", "Reflectivity", "Velocity")
DENSITY, Z_MAX, Z_MIN, STD_Z, REFLECTIVITY, VELOCITY = range(len(CHANNELS))
SIZES = (16, 32, 64, 128)
OBSTACLE_Z = -1.2  # half a metre above the road, for a sensor on a car's roof

Range = tuple[float, float]


class BevError(SerlicError, ValueError):
    """A setting of the autoencoder is invalid, or does not fit its data."""


@dataclass(frozen=True)
class GridSpec:
    """Columns run along x and rows along y, both from the lower limit. Ranges are in metres."""

    size: int = 64
    x_range: Range = (-50.0, 50.0)
    y_range: Range = (-50.0, 50.0)
    z_range: Range = (-3.0, 5.0)

    def __post_init__(self) -> None:
        if not isinstance(self.size, int) or self.size not in SIZES:
            raise BevError(f"the grid has {self.size!r} cells a side; expected one of {SIZES}")
        for name in ("x_range", "y_range", "z_range"):
            given = getattr(self, name)
            try:
                low, high = map(float, given)
            except (TypeError, ValueError):
                low = high = math.nan
            if not 0 < high - low < math.inf:
                raise BevError(f"the {name[0]} range is {given}; expected two numbers, lower first")
            object.__setattr__(self, name, (low, high))

    def __str__(self) -> str:
        ranges = zip("xyz", (self.x_range, self.y_range, self.z_range), strict=True)
        spans = ", ".join(f"{axis} {low:g} to {high:g}" for axis, (low, high) in ranges)
        return f"{self.size} x {self.size} cells over {spans}"

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(CHANNELS), self.size, self.size

    @property
    def cell(self) -> tuple[float, float]:
        """A cell's length along x and along y."""
        (left, right), (near, far) = self.x_range, self.y_range
        return (right - left) / self.size, (far - near) / self.size

    def level(self, z: float) -> float:
        """The value that stands for this height in `Z_max` and `Z_min`."""
        low, high = self.z_range
        if not low < z < high:
            raise BevError(f"the obstacle height is {z:g}; expected one within {low:g} to {high:g}")
        return (z - low) / (high - low)

"""The five synthetic scene types: plans of what stands where, seen from above."""

from typing import NamedTuple

import numpy as np

SCENES = ("straight road", "curved road", "intersection", "obstacles", "empty field")
GRASS, ROAD = 0, 1  # the first two things of every scene
_PIXEL, _REACH = 0.25, 96  # metres: a plan's resolution, and its extent each way
_SIDE = round(2 * _REACH / _PIXEL)


class Thing(NamedTuple):
    bottom: float  # metres above the ground
    top: float
    albedo: float
    opacity: float = 1e3  # the rate at which it stops rays, for each metre
    motion: float = 0.0  # the share of its points that show it moving


class Scene:
    """`at[...]` is the number in `things` of what stands at each of the places x, y."""

    def __init__(self, kind: str, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> None:
        self._rng = rng
        self.things = [Thing(0, 0, rng.uniform(0.15, 0.4)), Thing(0, 0, rng.uniform(0.05, 0.3))]
        if kind in ("obstacles", "empty field"):
            plan = np.full((_SIDE, _SIDE), GRASS, np.int16)
            self._scatter(plan, int(rng.uniform(40, 500)) if kind == "obstacles" else 0, clear=0)
            self.at = _read(plan, *_turned(x, y, rng.uniform(0, np.pi)))
        else:
            self.at = self._roads(kind, x, y)

    def _roads(self, kind: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        rng = self._rng
        along, across = _turned(x, y, rng.normal(0, 0.03 if kind == "straight road" else 0.15))
        if kind == "curved road":
            radius = rng.choice([-1, 1]) * rng.uniform(25, 200)
            turn = np.arctan2(along, abs(radius) - np.sign(radius) * across)
            across = radius - np.sign(radius) * np.hypot(along, radius - across)
            along = abs(radius) * turn
        half = rng.uniform(2.5, 9)
        across = across + rng.uniform(-1, 1) * (half - 2)
        at = _read(self._street(half), along, across)
        if kind != "intersection":
            return at
        other_half, angle = rng.uniform(3, 9), rng.normal(np.pi / 2, 0.35)
        down, beside = _turned(along - rng.normal(0, 14), across, angle)
        other = _read(self._street(other_half), down, beside)
        is_nearer = (abs(beside) - other_half < abs(across) - half) & (abs(across) > half)
        is_open = (down > 0) | (rng.random() < 0.6)  # otherwise a T
        return np.where(is_nearer & is_open, other, at)

    def _street(self, half: float) -> np.ndarray:
        """The plan of a straight street along the first axis."""
        rng = self._rng
        plan = np.full((_SIDE, _SIDE), GRASS, np.int16)
        self._scatter(plan, int(rng.uniform(0, 300)), clear=half + 2)
        plan[:, _span(-half, 2 * half)] = ROAD
        for side in (-1, 1):
            self._roadside(plan[:, ::side], half)
        for _ in range(rng.poisson(half)):
            car = self._car()._replace(motion=rng.choice([0, rng.uniform(0.2, 0.8)]))
            across = rng.uniform(-half, half - 1.8)
            self._put(plan, car, rng.uniform(-55, 50), across, rng.uniform(3.5, 6), 1.8)
        return plan

    def _roadside(self, plan: np.ndarray, kerb: float) -> None:
        """Rows of houses, hedges, trees and parked cars, each with a spacing of its own."""
        rng = self._rng

        def row(chance: float, length: float, gap: float) -> list[tuple[float, float]]:
            lengths = length * rng.uniform(0.6, 1.4, 60)
            ends = np.cumsum(lengths + rng.exponential(gap * rng.uniform(0.1, 2), 60)) - _REACH
            spans = zip(ends - lengths, lengths, strict=True)
            return [span for span in spans if span[0] < _REACH] if rng.random() < chance else []

        setback, stagger = kerb + 1 + rng.exponential(7), rng.uniform(0, 6)
        for start, length in row(0.6, 18, 6):
            house = Thing(0, rng.uniform(3, 12), rng.uniform(0.15, 0.6))
            self._put(plan, house, start, setback + stagger * rng.random(), length, 11)
        verge = kerb + rng.exponential(2.5)
        for start, length in row(0.55, 14, 6):
            hedge = Thing(0, rng.uniform(0.6, 2.5), rng.uniform(0.2, 0.5), rng.uniform(0.3, 3))
            self._put(plan, hedge, start, verge + rng.random(), length, rng.uniform(0.5, 2.5))
        verge, depth = kerb + rng.exponential(5), rng.uniform(3, 25)
        for start, length in row(0.5, 10, 7):
            self._put(plan, self._foliage(), start, verge + 3 * rng.random(), length, depth)
        for start, length in row(0.45, 4.4, 5):
            self._put(plan, self._car(), start, kerb - 0.5, length, 1.8)

    def _scatter(self, plan: np.ndarray, count: int, clear: float) -> None:
        """Bushes, cars, posts and sheds, at least `clear` from the plan's first axis."""
        rng = self._rng
        for along, across in rng.uniform(-70, 70, (count, 2)):
            kind = rng.random()
            if kind < 0.5:
                thing, size = self._foliage(), rng.uniform(1, 7, 2)
            elif kind < 0.7:
                thing, size = self._car(), rng.permutation([4.4, 1.8])
            else:
                thing = Thing(0, rng.uniform(1, 7), rng.uniform(0.1, 0.7))
                size = rng.uniform(3, 20, 2) if kind > 0.93 else rng.uniform(0.3, 0.8, 2)
            if abs(across) > clear and max(abs(along), abs(across)) > max(size) / 2 + 3:
                self._put(plan, thing, along - size[0] / 2, across - size[1] / 2, *size)

    def _car(self) -> Thing:
        height = self._rng.uniform(2, 3.5) if self._rng.random() < 0.12 else 1.5
        return Thing(0.2, height, self._rng.uniform(0.05, 0.5))

    def _foliage(self) -> Thing:
        bottom, height, albedo, thinness = self._rng.random(4)
        return Thing(max(4 * bottom - 2, 0), 2 + 7 * height, 0.2 + 0.2 * albedo, 0.1**thinness)

    def _put(
        self, plan: np.ndarray, thing: Thing, x: float, y: float, length: float, width: float
    ) -> None:
        plan[_span(x, length), _span(y, width)] = len(self.things)
        self.things.append(thing)


def _span(start: float, length: float) -> slice:
    return slice(*(max(round((end + _REACH) / _PIXEL), 0) for end in (start, start + length)))


def _turned(x: np.ndarray, y: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
    return cos * x + sin * y, cos * y - sin * x


def _read(plan: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    i, j = (((at + _REACH) / _PIXEL).clip(0, _SIDE - 1).astype(np.int32) for at in (x, y))
    return plan.take(i * _SIDE + j)

"""Finds the `Sensor` that codes a frame best, by trying candidates on a few stretches of it."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from serlic_ros.codec.analysis.cone_fit import sharpen_pose
from serlic_ros.codec.analysis.hints import Choices
from serlic_ros.codec.analysis.pose_search import MIN_POSED
from serlic_ros.codec.analysis.sensor_steps import (
    Steps,
    find_range_step,
    middle_of,
    rounded_angle,
    step_candidates,
)
from serlic_ros.codec.entropy.residuals import new_residuals
from serlic_ros.codec.entropy.tables import estimate_bits
from serlic_ros.codec.geometry import beam_residuals, rays
from serlic_ros.codec.geometry.beam_prediction import Sensor
from serlic_ros.codec.geometry.coder import Part
from serlic_ros.codec.geometry.grid import Grid
from serlic_ros.codec.geometry.kalman import Motion
from serlic_ros.codec.geometry.polar import to_polar
from serlic_ros.codec.geometry.rays import COLUMNS, FIRING, JITTER_SLOTS
from serlic_ros.intrinsics import DOUBLE_LANES


class _Wander(NamedTuple):
    """Standard deviations in radians and metres; see `Motion`."""

    offset: float
    angle_noise: float = 0.0
    rate_noise: float = 0.0
    offset_noise: float = 0.0
    jitter: float = 0.0


_RIGID = _Wander(0.04)
_MOVING = _Wander(0.1, 1e-5, 3e-7, 5e-4, 2e-5)
_CENTRED = _Wander(2e-4)
_OTHERS = (
    _Wander(0.04, 3e-6, 1e-8, 2e-5),
    _Wander(0.04, 1e-5, 1e-7, 1e-5, 1e-4),
    _Wander(0.5, 3e-6, 3e-7, 2e-3),
    _Wander(0.02, 3e-5, 2e-5, 1e-4, 1e-4),
    _Wander(0.02, 3e-4, 3e-4, 1e-4, 3e-4),
)
_FLOAT_ERROR = 1e-7  # of an angle, from the driver's float32 arithmetic
_SAMPLE_STEPS = 320
_FEW_STEPS = 32  # a sample this short cannot tell finer candidates apart
_SETTLED_BITS = 0.9  # a point, for the beams together: no further candidate is worth its time
# A sensor from an earlier frame may do this much worse, and more by chance on a small sample.
_STALE, _CHANCE = 1.1, 10.0
_LEVEL_BITS = 0.5  # upward, a point: below this no pose is sought for a cloud that seems unmoved
_POSE_BITS = 0.1  # a point: what another pose must save


class Fit(NamedTuple):
    part: Part  # with the best pose
    sensor: Sensor
    bits: float  # a point, roughly


def fit_sensor(part: Part, number: int, starts: np.ndarray, grid: Grid, choices: Choices) -> Fit:
    """The best candidate for the part of that `number`, whose lines begin at `starts`."""
    lanes = part.table.reshape(DOUBLE_LANES, -1, COLUMNS)
    length = min(_SAMPLE_STEPS, -(-lanes.shape[1] // 4))
    first = (lanes.shape[1] - length) // 2
    sample = lanes[:, first : first + length].copy().reshape(-1, COLUMNS)
    sample[::length, FIRING] = sample[::length, FIRING] % JITTER_SLOTS - JITTER_SLOTS

    @cache
    def sharpened() -> _Trial | None:
        pose = sharpen_pose(part, starts) if part.size >= MIN_POSED else None
        return None if pose is None else _Trial(sample, grid, pose)

    trial, name = _Trial(sample, grid, part.pose), (grid, number)
    if name in choices:
        sensor, usual, is_sharpened = choices[name]
        last = (is_sharpened and sharpened()) or trial
        if _beam_bits(bits := last.run(sensor)) < _STALE * usual + _CHANCE / len(sample) ** 0.5:
            return Fit(part._replace(pose=last.pose), sensor, float(bits.sum()))
    best = (len(part.pose) > 0 and sharpened()) or trial
    sensor = _search(best, sample, grid)
    if best is trial:
        is_level = len(part.pose) or _upward_bits(trial.run(sensor)) < _LEVEL_BITS
        other = None if is_level else sharpened()
    else:  # the lines may be no cones
        other = trial if trial.run(sensor).sum() < best.run(sensor).sum() else None
    if other:
        its_sensor = _search(other, sample, grid)
        if other.run(its_sensor).sum() < best.run(sensor).sum() - _POSE_BITS:
            best, sensor = other, its_sensor
    choices[name] = sensor, _beam_bits(best.run(sensor)), best is not trial
    return Fit(part._replace(pose=best.pose), sensor, float(best.run(sensor).sum()))


def _upward_bits(bits: np.ndarray) -> float:
    return float(bits[beam_residuals.UPWARD : beam_residuals.SIDEWAYS].sum())


def _beam_bits(bits: np.ndarray) -> float:
    """All but those of the ranges, which depend on the scene."""
    return float(bits.sum() - bits[beam_residuals.RANGE : beam_residuals.UPWARD].sum())


def _search(trial: _Trial, sample: np.ndarray, grid: Grid) -> Sensor:
    gaps = np.floor(sample[1:, FIRING] * (1 / JITTER_SLOTS))
    distance, azimuth, _ = to_polar(sample, trial.pose)
    metre = 1000.0 if middle_of(distance) > 500 else 1.0  # some files count in millimetres
    rises = np.abs(np.diff(distance)).astype(np.float64) / metre
    # Across a change of range, a beam's offset would show as a turn.
    is_level = (rises < 2e-3 * (distance[1:] / metre) ** 2) & (gaps > 0)
    candidates = step_candidates(np.diff(azimuth)[is_level].astype(np.float64), gaps[is_level])

    best = _Best(trial, metre * grid.scale)
    is_thorough = len(sample) > _FEW_STEPS * DOUBLE_LANES
    for steps in candidates if is_thorough else candidates[:1]:
        best.attempt(steps, _RIGID)
    if not best.is_settled:
        for steps in candidates if is_thorough else candidates[:1]:
            best.attempt(steps, _MOVING)
    if is_thorough:
        best.attempt(candidates[0], _CENTRED)
        best.judge_as_a_whole()
        for wander in _OTHERS:
            if not best.is_settled:
                best.attempt(best.steps, wander)
        best.judge_as_a_whole()

    options = [best.sensor]
    range_step = find_range_step(rises) * metre * grid.scale
    if range_step > 0.99 or (range_step and grid.dropped >= 0):
        options.append(best.sensor._replace(range_step=range_step))
    return min(options, key=lambda sensor: trial.run(sensor).sum())


class _Trial:
    """Codes the sample with one sensor after another."""

    def __init__(self, sample: np.ndarray, grid: Grid, pose: np.ndarray) -> None:
        self._sample, self._grid, self.pose = sample, grid, pose
        capacity = beam_residuals.RESIDUALS_A_POINT * len(sample)
        self._stream = new_residuals(capacity, beam_residuals.CONTEXTS)
        self._trace = rays.new_trace(len(sample) // DOUBLE_LANES)
        self._results: dict[Sensor, np.ndarray] = {}

    def run(self, sensor: Sensor) -> np.ndarray:
        """Bits a point, by context."""
        if sensor not in self._results:
            sample, stream = self._sample, self._stream
            stream.counters[:] = stream.words[0] = 0
            rays.code_rays(stream, sensor, self.pose, self._grid, sample, sample[:0], self._trace)
            self._results[sensor] = estimate_bits(stream) / len(sample)
        return self._results[sensor]


class _Best:
    """Keeps the best settings so far. One run judges the sideways and the upward ones apart."""

    def __init__(self, trial: _Trial, metre: float) -> None:
        self._trial, self._metre = trial, metre
        self._sideways_bits = self._upward_bits = math.inf
        self._step_bits = 0.0
        self._attempts: list[tuple[Sensor, Steps]] = []
        self.steps = Steps(0.0, 1.0, 0.0, are_coded=False)
        self.sensor = self._sensor(self.steps, _RIGID)

    @property
    def is_settled(self) -> bool:
        return self._sideways_bits - self._step_bits + self._upward_bits < _SETTLED_BITS

    def attempt(self, steps: Steps, wander: _Wander) -> None:
        sensor = self._sensor(steps, wander)
        bits = self._trial.run(sensor)
        step_bits = bits[beam_residuals.STEPS : beam_residuals.RANGE].sum()
        sideways = step_bits + bits[beam_residuals.SIDEWAYS :].sum()
        upward = _upward_bits(bits)
        self._attempts.append((sensor, steps))
        if sideways < self._sideways_bits:
            self._sideways_bits, self._step_bits, self.steps = sideways, step_bits, steps
            self.sensor = sensor._replace(upward=self.sensor.upward)
        if upward < self._upward_bits:
            self._upward_bits = upward
            self.sensor = self.sensor._replace(upward=sensor.upward)

    def judge_as_a_whole(self) -> None:
        """On the grid of a tilted cloud, both planes show in each coordinate."""
        if len(self._trial.pose):
            options = [(self.sensor, self.steps), *self._attempts]
            self.sensor, self.steps = min(options, key=lambda pair: self._trial.run(pair[0]).sum())

    def _sensor(self, steps: Steps, wander: _Wander) -> Sensor:
        upward = Motion(
            rate=0.0,
            leeway=0.1,
            rate_doubt=(30 * wander.rate_noise) ** 2,
            offset_doubt=(wander.offset * self._metre) ** 2,
            angle_noise=wander.angle_noise**2,
            rate_noise=wander.rate_noise**2,
            offset_noise=(wander.offset_noise * self._metre) ** 2,
            jitter=wander.jitter**2 + _FLOAT_ERROR**2,
        )
        is_exact = steps.angle == rounded_angle(steps.angle) and not wander.rate_noise
        sideways = upward._replace(
            rate=steps.angle,
            leeway=(0.0 if is_exact else 0.05 * abs(steps.angle)) if steps.are_coded else 0.1,
            rate_doubt=0.0
            if is_exact
            else (2e-3 * steps.angle) ** 2 + upward.rate_doubt / steps.usual**2,
            rate_noise=upward.rate_noise / steps.usual**2,
        )
        variance = steps.angle**2 / 12 * steps.are_coded
        return Sensor(steps.usual, steps.a_firing, variance, 0.0, sideways, upward)

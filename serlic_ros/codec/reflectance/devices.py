"""Chooses where the network runs. Every device gives the same frames."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from serlic_ros.codec.reflectance import cpu
from serlic_ros.codec.reflectance.inputs import PointData
from serlic_ros.codec.reflectance.lockstep import Coders
from serlic_ros.codec.reflectance.windows import Windows
from serlic_ros.errors import DeviceError
from serlic_ros.model.files import Model

DEVICES = ("auto", "cpu", "cuda")


class Runner(Protocol):
    def find_triples(
        self, model: Model, points: PointData, passes: list[Windows], factors: np.ndarray
    ) -> list[np.ndarray]: ...

    def find_classes(
        self,
        model: Model,
        points: PointData,
        passes: list[Windows],
        factors: np.ndarray,
        coders: Coders,
    ) -> None: ...


def check_device(device: str) -> None:
    if device not in DEVICES:
        raise DeviceError(f"device is {device!r}; expected one of {', '.join(DEVICES)}")


def choose_runner(device: str) -> Runner:
    """The CPU for "auto" too, for as long as the CUDA path has not passed on a real GPU."""
    check_device(device)
    if device != "cuda":
        return cpu
    try:
        from serlic_ros.codec.reflectance.cuda import runner
    except ImportError as error:
        raise DeviceError(f"device cuda needs the `cuda` extra of serlic-ros: {error}") from None
    runner.require_gpu()
    return runner

"""A trained autoencoder: its file, and inference with NumPy alone."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view

from serlic_ros.bev.grid import GridSpec
from serlic_ros.bev.network import DEFAULT_MODEL, Architecture, Design
from serlic_ros.errors import ModelError
from serlic_ros.model.files import hash_of

SHIPPED = {DEFAULT_MODEL: Path(__file__).with_name("weights") / "streets-1.safetensors"}
_KEY = "serlic_bev"


class CurvePoint(NamedTuple):
    epoch: float
    training: float
    held_out: float | None


class Autoencoder(Architecture):
    """`encode` takes float32 grids [batch, channel, row, column], and `decode` gives them."""

    library = np

    def __init__(self, data: bytes) -> None:
        try:
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            described = json.loads(header["__metadata__"][_KEY])
            design = described["design"]
            super().__init__(Design(**design | {"layout": GridSpec(**design["layout"])}))
            self.curve = [CurvePoint(*point) for point in described["curve"]]
            tensors = safetensors.numpy.load(data)
        except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
            raise ModelError(
                f"not a model of `serlic bev train` ({type(error).__name__}: {error})"
            ) from None
        self.fingerprint = int.from_bytes(hash_of(data)[:4], "big")
        self._tensors = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
        if not all(np.isfinite(tensor).all() for tensor in self._tensors.values()):
            raise ModelError("the model has weights that are not finite")
        self.decode(self.encode(np.zeros((1, *self.design.layout.shape), np.float32)))  # checks all

    def weights(self, name: str, outputs: int, inputs: int) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._tensor(f"{name}.weight", (outputs, inputs))
        return matrix, self._tensor(f"{name}.bias", (outputs,))

    def convolve(
        self, x: np.ndarray, matrix: np.ndarray, bias: np.ndarray, stride: int
    ) -> np.ndarray:
        padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        windows = np.moveaxis(sliding_window_view(padded, (3, 3), (1, 2)), 3, 5)
        windows = windows[:, ::stride, ::stride]
        sums = windows.reshape(-1, matrix.shape[1]) @ matrix.T + bias
        return sums.reshape(*windows.shape[:3], -1)

    def _tensor(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        found = self._tensors[name].shape if name in self._tensors else None
        if found != shape:
            raise ModelError(f"tensor {name!r} has shape {found}; expected {shape}")
        return self._tensors[name]


def load_model(model: str | os.PathLike[str] = DEFAULT_MODEL) -> Autoencoder:
    """A shipped model by name, or your own by path."""
    path = SHIPPED.get(str(model)) or Path(model).expanduser()
    try:
        return Autoencoder(path.read_bytes())
    except OSError as error:
        raise ModelError(
            f"{model}: {error.strerror}; expected {', '.join(SHIPPED)} or a .safetensors file"
        ) from None
    except ModelError as error:
        raise ModelError(f"{model}: {error}") from None


def to_bytes(design: Design, tensors: dict[str, np.ndarray], curve: list[CurvePoint]) -> bytes:
    halves = {name: np.ascontiguousarray(tensor, "<f2") for name, tensor in tensors.items()}
    described = json.dumps({"design": asdict(design), "curve": curve})
    return safetensors.numpy.save(halves, {_KEY: described})

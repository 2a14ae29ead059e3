"""What a weight file holds. Files may come from anywhere, so all of one is checked."""

from __future__ import annotations

import functools
import hashlib
import json
import math
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from serlic_ros.errors import ModelError
from serlic_ros.model.compact import compact, expand
from serlic_ros.model.config import Config
from serlic_ros.model.packing import Weights, arrange_weights, exact_exp, widen

HASH_BYTES = 16
MAX_FILE_BYTES = 32 << 20
_MAX_WEIGHT = 1e6
_COMPACT = "compact"  # the tensor that holds all others, except in the files of format 1


class Calibration(NamedTuple):
    """What a model fixes about its sensor before training. Either array may be empty."""

    levels: np.ndarray  # each class's lowest value; without them, each frame makes its own classes
    extent: np.ndarray  # for the paper's context: the limits of the elevation, then of the range


@dataclass(frozen=True, eq=False)
class Model:
    data: bytes  # the file
    hash: bytes
    config: Config
    calibration: Calibration
    line_embedding: np.ndarray  # float32 [lines, width]
    line_prior: np.ndarray  # float32 [lines, classes]
    weights: Weights


def hash_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:HASH_BYTES]


def to_bytes(config: Config, calibration: Calibration, tensors: dict[str, np.ndarray]) -> bytes:
    """The weights are rounded."""
    arrays = {
        _COMPACT: compact({name: tensors[name] for name in config.shapes()}, calibration.levels)
    }
    if len(calibration.extent):
        arrays["extent"] = calibration.extent.astype("<f4")
    settings = {name: v for name, v in asdict(config).items() if v != getattr(Config, name)}
    return safetensors.numpy.save(arrays, {"serlic": json.dumps(settings, separators=(",", ":"))})


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ModelError(f"the model has {size} bytes; the limit is {MAX_FILE_BYTES}")


def from_bytes(data: bytes) -> tuple[Config, Calibration, dict[str, np.ndarray]]:
    check_size(len(data))
    try:
        tensors = safetensors.numpy.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        config = Config(**json.loads(header["__metadata__"]["serlic"]))
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise ModelError(f"not a serlic model ({type(error).__name__}: {error})") from None
    trained = config.shapes()
    if _COMPACT in tensors:
        check_size(4 * sum(map(math.prod, trained.values())))
        expanded = expand(tensors.pop(_COMPACT).tobytes(), trained, config.classes)
        tensors = {"extent": np.empty(0, np.float32), **tensors, **expanded}
    levels = min(tensors["levels"].size, config.classes) if "levels" in tensors else 0
    shapes = {**trained, "levels": (levels,), "extent": (4 * config.is_paper,)}
    for name in sorted({*shapes, *tensors}):
        found = tensors[name].shape if name in tensors else None
        if found != shapes.get(name):
            raise ModelError(f"tensor {name!r} has shape {found}; expected {shapes.get(name)}")
        limit = _MAX_WEIGHT if name in trained else np.inf
        if tensors[name].dtype != np.float32 or not (np.abs(tensors[name]) < limit).all():
            raise ModelError(f"tensor {name!r} must hold float32 numbers of size below {limit:g}")
    return config, Calibration(tensors.pop("levels"), tensors.pop("extent")), tensors


@functools.lru_cache(maxsize=8)
def parse_model(data: bytes) -> Model:
    config, calibration, tensors = from_bytes(data)
    log_prior = tensors.get("line_prior", np.zeros((1, config.classes)))
    by_line = widen(config, tensors, "line_embedding"), exact_exp(log_prior).astype(np.float32)
    return Model(
        data, hash_of(data), config, calibration, *by_line, arrange_weights(config, tensors)
    )

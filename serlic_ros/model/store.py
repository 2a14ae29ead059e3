"""Weight files: reading, checking and writing them, and finding them by name or hash."""

from __future__ import annotations

import functools
import hashlib
import importlib.util
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from serlic_ros.errors import ModelError
from serlic_ros.model.config import CLASSES, Config
from serlic_ros.model.mamba import Weights, arrange_weights, exact_exp

NO_MODEL = "none"
HASH_BYTES = 16
MAX_FILE_BYTES = 64 << 20
_RESEARCH_PACKAGE = "serlic_research_models"
_RESEARCH_HINT = "install the non-commercial models with `pip install ./research_models`"

ModelName = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Model:
    hash: bytes  # the start of the file's SHA-256
    config: Config
    levels: np.ndarray  # each class's lowest value; empty if classes are made for each frame
    line_bias: np.ndarray  # [lines, width]
    line_prior: np.ndarray  # [lines, CLASSES]
    weights: Weights


def to_bytes(config: Config, tensors: dict[str, np.ndarray], levels: np.ndarray) -> bytes:
    arrays = {
        name: np.ascontiguousarray(t, "<f4") for name, t in {**tensors, "levels": levels}.items()
    }
    return safetensors.numpy.save(arrays, {"serlic": json.dumps(asdict(config))})


def read_tensors(data: bytes) -> tuple[Config, dict[str, np.ndarray]]:
    """A weight file's contents, checked against the shapes that its config implies."""
    try:
        tensors = safetensors.numpy.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        config = Config(**json.loads(header["__metadata__"]["serlic"]))
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"not a serlic model ({type(error).__name__}: {error})") from None
    levels = min(tensors["levels"].size, CLASSES) if "levels" in tensors else 0
    shapes = {**config.shapes(), "levels": (levels,)}
    for name in sorted({*shapes, *tensors}):
        found = tensors[name].shape if name in tensors else None
        if found != shapes.get(name):
            raise ModelError(f"tensor {name} has shape {found}; expected {shapes.get(name)}")
        if tensors[name].dtype != np.float32 or not np.isfinite(tensors[name]).all():
            raise ModelError(f"tensor {name} must hold finite float32 numbers")
    return config, tensors


def load_model(name: ModelName) -> Model | None:
    """A shipped model by name, a weight file by path, or None for "none"."""
    if name == NO_MODEL:
        return None
    if not isinstance(name, str | os.PathLike):
        raise ModelError(f"the model is {name!r}; expected a name or a path")
    shipped = {file.stem.rpartition("-")[0]: file for file in _shipped_files()}
    path = shipped.get(str(name), Path(name).expanduser())
    if not path.is_file():
        raise ModelError(
            f"no model {str(name)!r}: give one of {', '.join([*sorted(shipped), NO_MODEL])}, or "
            f"the path of a .safetensors file; for kitti, {_RESEARCH_HINT}"
        )
    try:
        return _parse(_read(path))
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None


def find_model(wanted: bytes, own: Model | None) -> Model:
    """The model with a frame's hash: the user's `own`, or a shipped one."""
    if own and own.hash == wanted:
        return own
    return _find_shipped(wanted)


@functools.cache
def _find_shipped(wanted: bytes) -> Model:
    for data in map(_read, _shipped_files()):
        if _hash(data) == wanted:
            return _parse(data)
    raise ModelError(
        f"the frame needs the model with hash {wanted.hex()}, which is not here: give its file as "
        f"`model`, upgrade serlic_ros, or {_RESEARCH_HINT}"
    )


@functools.cache
def _shipped_files() -> list[Path]:
    """Files are named `<model>-<edition>`, and sorted so that each model's newest comes last."""
    folders = [Path(__file__).parent / "weights"]
    if research := importlib.util.find_spec(_RESEARCH_PACKAGE):
        folders += map(Path, research.submodule_search_locations or ())
    files = [file for folder in folders for file in folder.glob("*-*[0-9].safetensors")]
    return sorted(files, key=lambda file: int(file.stem.rpartition("-")[2]))


def _read(path: Path) -> bytes:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise ModelError(f"the file has {size} bytes; the limit is {MAX_FILE_BYTES}")
        return path.read_bytes()
    except OSError as error:
        raise ModelError(error.strerror) from None


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:HASH_BYTES]


@functools.lru_cache(maxsize=8)
def _parse(data: bytes) -> Model:
    config, tensors = read_tensors(data)
    by_line = tensors["line_bias"], exact_exp(tensors["line_prior"]).astype(np.float32)
    return Model(_hash(data), config, tensors["levels"], *by_line, arrange_weights(config, tensors))

"""Finds models: by name or path for the encoder, and by hash for the decoder."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import tempfile
from pathlib import Path

from serlic_ros.errors import MissingModelError, ModelError
from serlic_ros.model.files import Model, check_size, hash_of, parse_model

NO_MODEL = "none"
_RESEARCH_PACKAGE = "serlic_research_models"
_RESEARCH_HINT = "install the non-commercial models with `pip install ./research_models`"
_MAX_ACCEPTED = 16
_MAX_KEPT_BYTES = 1 << 30

ModelName = str | os.PathLike[str] | bytes

_accepted: dict[bytes, Model] = {}


def load_model(name: ModelName) -> Model | None:
    """A shipped model by name, a weight file's path or bytes, or None for "none"."""
    if isinstance(name, bytes):
        return parse_model(name)
    if name == NO_MODEL:
        return None
    if not isinstance(name, str | os.PathLike):
        raise ModelError(f"the model is {name!r}; expected a name or a path")
    shipped = _newest_editions()
    path = shipped.get(str(name), Path(name).expanduser())
    if not path.is_file():
        raise ModelError(
            f"no model {str(name)!r}: give one of {', '.join([*sorted(shipped), NO_MODEL])}, or "
            f"the path of a .safetensors file; for kitti and the like, {_RESEARCH_HINT}"
        )
    try:
        return parse_model(_read(path))
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None


def is_shipped(model: Model) -> bool:
    return _shipped_with(model.hash) is not None


def shipped_name(model: Model) -> str | None:
    """The name that picks this model for new frames, if any does."""
    return next(
        (name for name, file in _newest_editions().items() if _read(file) == model.data), None
    )


def accept_model(data: bytes) -> str:
    """Check a model that came with some frames, so that they decode from now on; returns its hash.

    A copy is kept on disk under the hash, where that is possible, for later processes.
    """
    model = parse_model(bytes(data))
    if model.hash not in _accepted and not is_shipped(model):
        with contextlib.suppress(OSError):
            _keep(model)
        _accepted[model.hash] = model
        for oldest in list(_accepted)[:-_MAX_ACCEPTED]:
            _accepted.pop(oldest, None)
    return model.hash.hex()


def find_model(wanted: bytes) -> Model:
    """The model with a frame's hash: a shipped one, or one that was accepted here."""
    if model := _accepted.get(wanted):
        return model
    if data := _shipped_with(wanted):
        return parse_model(data)
    path = _kept_path(wanted)
    if path.is_file() and hash_of(data := _read(path)) == wanted:
        return parse_model(data)
    raise MissingModelError(
        f"the frame needs the model with hash {wanted.hex()}, which is not here: give its file as "
        f"`model`; if it is a shipped one, upgrade serlic_ros, or {_RESEARCH_HINT}"
    )


def model_directory() -> Path:
    default = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "serlic_ros/models"
    return Path(os.path.expanduser(os.environ.get("SERLIC_MODEL_DIR") or default))  # noqa: PTH111


def _kept_path(model_hash: bytes) -> Path:
    return model_directory() / f"{model_hash.hex()}.safetensors"


def _keep(model: Model) -> None:
    """Stops at a limit, so that a stream of ever new models cannot fill the disk."""
    path = _kept_path(model.hash)
    path.parent.mkdir(parents=True, exist_ok=True)
    is_there = path.is_file() and path.read_bytes() == model.data
    if not is_there and sum(f.stat().st_size for f in path.parent.iterdir()) < _MAX_KEPT_BYTES:
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".partial", delete=False) as file:
            file.write(model.data)
        Path(file.name).replace(path)


@functools.lru_cache(maxsize=64)
def _shipped_with(wanted: bytes) -> bytes | None:
    return next((data for data in map(_read, shipped_files()) if hash_of(data) == wanted), None)


def _newest_editions() -> dict[str, Path]:
    return {file.stem.rpartition("-")[0]: file for file in shipped_files()}


@functools.cache
def shipped_files() -> list[Path]:
    """Files are named `<model>-<edition>`, and sorted so that each model's newest comes last."""
    folders = [Path(__file__).parent / "weights"]
    if research := importlib.util.find_spec(_RESEARCH_PACKAGE):
        folders += map(Path, research.submodule_search_locations or ())
    files = [file for folder in folders for file in sorted(folder.glob("*-*[0-9].safetensors"))]
    return sorted(files, key=lambda file: int(file.stem.rpartition("-")[2]))


def _read(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise ModelError(error.strerror) from None

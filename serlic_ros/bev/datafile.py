"""The JSON data file. The three ranges are our addition to its format, and may be absent."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from serlic_ros.bev.grid import CHANNELS, BevError, GridSpec
from serlic_ros.errors import ReadError

_RANGES = {"xRange": "x_range", "yRange": "y_range", "zRange": "z_range"}
_DECIMALS = 5


class GridSet(NamedTuple):
    spec: GridSpec
    grids: np.ndarray  # float32 [grid, channel, row, column]


def write_grids(path: Path, spec: GridSpec, grids: Iterable[np.ndarray]) -> int:
    """Holds one grid at a time, so `count` comes last. Returns it."""
    head = {"width": spec.size, "height": spec.size, "channels": len(CHANNELS)}
    named = {"channelNames": CHANNELS} | {key: getattr(spec, at) for key, at in _RANGES.items()}
    count = 0
    with path.open("w", encoding="ascii") as file:
        file.write(json.dumps(head | named).removesuffix("}") + ', "samples": [')
        for count, grid in enumerate(grids, 1):
            pixels = [value or 0 for value in grid.astype(float).round(_DECIMALS).ravel().tolist()]
            file.write(",\n" if count > 1 else "\n")
            file.write(json.dumps({"pixels": pixels}, separators=(",", ":")))
        file.write(f'\n], "count": {count}}}\n')
    return count


def read_grids(path: Path) -> GridSet:
    try:
        document = json.loads(path.read_bytes(), object_hook=_compact)
    except OSError as error:
        raise ReadError(f"{path}: {error.strerror}") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise ReadError(f"{path}: not valid JSON: {error}") from None
    try:
        return _parse(document)
    except BevError as error:
        raise ReadError(f"{path}: {error}") from None


def _compact(item: dict[str, Any]) -> dict[str, Any]:
    """Each sample becomes an array as it is parsed: Python's numbers take eight times the room."""
    pixels = item.get("pixels")
    if isinstance(pixels, list) and {*map(type, pixels)} <= {int, float}:
        with np.errstate(over="ignore"):
            item["pixels"] = np.array(pixels, np.float32)
    return item


def _parse(document: Any) -> GridSet:
    for key in ("width", "height", "channels", "samples"):
        if not isinstance(document, dict) or key not in document:
            raise BevError(f'not a data file of grids: it has no "{key}"')
    width, height, channels = (_whole(document, key) for key in ("width", "height", "channels"))
    if width != height or channels != len(CHANNELS):
        raise BevError(
            f"its grids are {width} x {height} with {channels} channels; "
            f"expected square ones with {len(CHANNELS)}"
        )
    spec = GridSpec(width, **{at: document[key] for key, at in _RANGES.items() if key in document})
    samples = document["samples"]
    if not isinstance(samples, list) or not samples:
        raise BevError('"samples" must be a list of at least one grid')
    if "count" in document and _whole(document, "count") != len(samples):
        raise BevError(f'"count" is {document["count"]}, but there are {len(samples)} samples')
    order = _channel_order(document.get("channelNames", CHANNELS))
    grids = [_grid(sample, number, spec)[order] for number, sample in enumerate(samples, 1)]
    return GridSet(spec, np.stack(grids))


def _whole(document: dict[str, Any], key: str) -> int:
    value = document[key]
    if not isinstance(value, int | float) or value % 1 != 0:
        raise BevError(f'"{key}" is {value!r}; expected a whole number')
    return int(value)


def _channel_order(given: Any) -> list[int]:
    names = [str(name).strip().lower() for name in given] if isinstance(given, list | tuple) else []
    wanted = [name.lower() for name in CHANNELS]
    if sorted(names) != sorted(wanted):
        raise BevError(f'"channelNames" is {given!r}; expected {", ".join(CHANNELS)}')
    return [names.index(name) for name in wanted]


def _grid(sample: Any, number: int, spec: GridSpec) -> np.ndarray:
    pixels = sample.get("pixels") if isinstance(sample, dict) else None
    if not isinstance(pixels, np.ndarray):
        raise BevError(f'sample {number} needs "pixels", a flat list of numbers')
    if pixels.size != np.prod(spec.shape):
        raise BevError(f"sample {number} has {pixels.size} pixels; expected {np.prod(spec.shape)}")
    if (outside := pixels[~((pixels >= 0) & (pixels <= 1))]).size:
        raise BevError(f"sample {number} has the value {outside[0]:g}; expected 0 to 1")
    return pixels.reshape(spec.shape)

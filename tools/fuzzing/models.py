"""Model files: each is refused, or else codes a cloud exactly."""

import json
import tempfile
from dataclasses import asdict, fields
from pathlib import Path
from random import Random

import numpy as np
import safetensors.numpy

from fuzzing.edits import REAL, WHOLE, Edit
from serlic_ros import SerlicError, decode, encode
from serlic_ros.model.config import CONTEXTS, HEADS, PRESETS, Config
from serlic_ros.model.files import Calibration, from_bytes, to_bytes
from serlic_ros.simulate import scan

_SMALL = {"classes": 32, "window": 32, "head": "softmax"}
CONFIGS = {
    "mixture": PRESETS["general"],
    "bells": Config(),
    "softmax": Config(**_SMALL, pairs=1, lines=4, passes=2),
    "paper": Config(**_SMALL, context="paper", lines=8, mix=0, hidden=0, blocks=2),
}
_SETTINGS = {
    "width": (16, 32, 64, 96), "blocks": (1, 2), "expand": (1, 2, 3), "states": (1, 3, 32),
    "mix": (0, 4, 100), "hidden": (0, 4, 132), "classes": (32, 96, 256), "window": (32, 1024),
    "passes": (1, 8), "lines": (1, 3, 9), "pairs": (0, 0, 1, 2), "head": HEADS,
    "channels": (0, 4, 40), "rectify": (0, 1),
    "context": (*CONTEXTS, *CONTEXTS[:2] * 2),
}  # fmt: skip


def random_model(config: Config, seed: int = 0, spread: float = 0.2) -> bytes:
    random = np.random.default_rng(seed)
    tensors = {name: random.normal(0, spread, shape) for name, shape in config.shapes().items()}
    levels = np.arange(config.classes * (config.head == "softmax")) * 4.0
    extent = np.array([-0.5, 0.2, 1.0, 80.0] * config.is_paper)
    return to_bytes(config, Calibration(levels, extent), tensors)


class Models:
    def __init__(self) -> None:
        self.seeds = [random_model(config) for config in CONFIGS.values()]
        self._cloud = scan(lines=4, columns=80)

    def mutate(self, data: bytes, random: Random, edit: Edit) -> bytes:
        end = 8 + int.from_bytes(data[:8], "little")
        way = random.random()
        try:
            if way < 0.03:
                settings = {name: random.choice(values) for name, values in _SETTINGS.items()}
                spread = random.choice([0, 0.2, 1e5])
                return random_model(Config(**settings), random.getrandbits(32), spread)
            if way < 0.15:
                return _with_extreme_tensor(data, random)
            if way < 0.85:
                header = data[8:end]
                header = _with_odd_entry(header, random) if way < 0.5 else edit(header, random)
                return len(header).to_bytes(8, "little") + header + data[end:]
        except (SerlicError, ValueError, LookupError, TypeError):
            pass  # an earlier change broke the structure
        return edit(data, random)

    def check(self, data: bytes) -> list[str]:
        with tempfile.TemporaryDirectory(prefix="serlic-") as folder:
            (path := Path(folder, "model.safetensors")).write_bytes(data)
            try:
                frame = encode(self._cloud, 0, path)
            except SerlicError:
                return ["refused"]
        assert decode(frame) == self._cloud
        return ["accepted, and exact"]


def _with_extreme_tensor(data: bytes, random: Random) -> bytes:
    config, calibration, tensors = from_bytes(data)
    arrays = {**tensors, **calibration._asdict()}
    name = random.choice([*sorted(arrays), "levels", "extent"])
    arrays[name] = arrays[name].copy()
    with np.errstate(over="ignore"):
        arrays[name].flat[:: random.choice([1, 2, 7])] = random.choice([*REAL, 9e5, -9e5, 1e-40])
    return safetensors.numpy.save(arrays, {"serlic": json.dumps(asdict(config))})


def _with_odd_entry(text: bytes, random: Random) -> bytes:
    header = json.loads(text)
    number = random.choice([*WHOLE, -1, 2, 32, 64, 512])
    value = random.choice(
        [number, number, [number], [0, number], random.choice(REAL), None, True, {}, "paper"]
    )
    if random.random() < 0.5:
        config = json.loads(header["__metadata__"]["serlic"])
        config[random.choice(fields(Config)).name] = value
        header["__metadata__"]["serlic"] = json.dumps(config)
    else:
        entry, key = header[random.choice(sorted(header))], random.choice(["dtype", "shape"])
        kinds = ["I32", "U32", "F16", "BF16", "F64", "F8_E4M3", "BOOL", "C64"]
        entry[key] = random.choice(kinds) if key == "dtype" else value
    return json.dumps(header).encode()

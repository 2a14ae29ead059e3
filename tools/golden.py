"""Golden frames: `golden.py check` decodes them, and `golden.py add` adds the missing ones.

`add` only creates files and appends lines. `renew` is for a version that is not yet released.
 See docs/format/golden.md.
"""

import hashlib
import os
import shutil
import sys
import tempfile
from dataclasses import astuple, replace
from pathlib import Path

from serlic_ros import Cloud, decode, encode
from serlic_ros.codec import accept_model, describe
from serlic_ros.codec.frame.container import MAGIC
from serlic_ros.codec.frame.wire import VERSION
from serlic_ros.codec.warmup import GOLDEN_FOLDER
from serlic_ros.compare import broken_promises
from serlic_ros.model.store import shipped_files

FOLDER = Path(__file__).resolve().parents[1] / "test/golden"
# Copies of these ship, for the self-test and the warm-up.
SHIPPED = (
    "many-lines",
    "many-fields",
    "on-lattices",
    "shuffled",
    "no-rings",
    "no-scan",
    "radar",
    "nodding",
    "merged",
    "dual-returns",
)
FRAMES, MODELS = "frames.txt", "models.txt"


def cloud_hash(cloud: Cloud) -> str:
    return hashlib.sha256(
        ascii(astuple(replace(cloud, data=b""))).encode() + cloud.data
    ).hexdigest()


def shipped_hashes() -> dict[str, str]:
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in shipped_files()}


def listed(path: Path) -> dict[str, str]:
    """The hash for each name in a list."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {name: digest for digest, name in map(str.split, lines)}


def load_frame(name: str, folder: Path = FOLDER) -> bytes:
    """If a model travels with the frame, it is accepted as a decoder node would accept it."""
    if (model := folder / f"frames/{name}.safetensors").exists():
        accept_model(model.read_bytes())
    return (folder / f"frames/{name}.frame").read_bytes()


def check(folder: Path = FOLDER) -> int:
    """Exits at the first frame that is not decoded as listed. Returns how many were."""
    expected = listed(folder / FRAMES)
    for name, digest in expected.items():
        print(name, flush=True)
        if (found := cloud_hash(decode(load_frame(name, folder)))) != digest:
            sys.exit(f"{name} decodes to {found}; expected {digest}")
    return len(expected)


def add(folder: Path = FOLDER) -> None:
    from golden_cases import cases  # `check` must not depend on the simulator

    (folder / "frames").mkdir(exist_ok=True)
    for name, digest in shipped_hashes().items():
        if name not in listed(folder / MODELS):
            append(folder / MODELS, digest, name)
    for name, make in cases().items():
        if name in listed(folder / FRAMES):
            continue
        cloud, precision, model, *rest = make()
        fields = rest[0] if rest else None
        if isinstance(model, bytes):
            model = create(folder / f"frames/{name}.safetensors", model)
        frame = encode(cloud, precision, model, fields=fields)
        if broken := broken_promises(cloud, restored := decode(frame), precision, fields):
            sys.exit(f"{name}: {broken[0]}")
        if model != "none" and not describe(frame).model_hash:
            sys.exit(f"{name}: the frame does not use its model")
        create(folder / f"frames/{name}.frame", frame)
        append(folder / FRAMES, cloud_hash(restored), name)


def renew() -> None:
    """Make this version's frames again. That is allowed only until the version is released."""
    hashes = listed(FOLDER / FRAMES)
    for name in list(hashes):
        if (FOLDER / f"frames/{name}.frame").read_bytes()[len(MAGIC)] == VERSION:
            del hashes[name]
            for path in FOLDER.glob(f"frames/{name}.*"):
                path.unlink()
    (FOLDER / FRAMES).write_text("".join(f"{digest}  {name}\n" for name, digest in hashes.items()))
    add()
    for path in GOLDEN_FOLDER.glob("*.frame"):
        path.unlink()
    for name in SHIPPED:
        shutil.copy(FOLDER / f"frames/{name}-v{VERSION}.frame", GOLDEN_FOLDER)


def create(path: Path, data: bytes) -> Path:
    with path.open("xb") as file:
        file.write(data)
    return path


def append(path: Path, digest: str, name: str) -> None:
    with path.open("a") as file:
        print(f"{digest}  {name}", file=file)
    print("added", name)


if __name__ == "__main__":
    import golden_previews

    with tempfile.TemporaryDirectory() as store:  # keeps the frames' models out of the user's own
        os.environ["SERLIC_MODEL_DIR"] = store
        if sys.argv[1:] == ["add"]:
            add()
            golden_previews.add()
        elif sys.argv[1:] == ["renew"]:
            renew()
        elif sys.argv[1:] == ["check"]:
            print(f"all {check() + golden_previews.check()} frames are right")
        else:
            sys.exit(__doc__)

"""Golden previews: short streams, each a folder of frames. `golden.py` checks and adds them."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import golden
from serlic_ros import Cloud
from serlic_ros.preview import PreviewDecoder, preview_stream

FOLDER, HASHES = golden.FOLDER / "previews", golden.FOLDER / "previews.txt"


def streams() -> dict[str, list[Path]]:
    return {folder.name: sorted(folder.iterdir()) for folder in sorted(FOLDER.glob("*"))}


def check() -> int:
    """Exits at the first frame that is not decoded as listed. Returns how many were."""
    expected, decoder = golden.listed(HASHES), PreviewDecoder()
    for name, digest in expected.items():
        cloud = decoder((FOLDER / name).read_bytes())
        if (found := cloud and golden.cloud_hash(cloud)) != digest:
            sys.exit(f"{name} decodes to {found}; expected {digest}")
    return len(expected)


def add() -> None:
    for name, frames in _cases():
        if name not in streams():
            (FOLDER / name).mkdir(parents=True)
            decoder = PreviewDecoder()
            for number, frame in enumerate(frames):
                golden.create(FOLDER / name / f"{number}.frame", frame)
                golden.append(HASHES, golden.cloud_hash(decoder(frame)), f"{name}/{number}.frame")


def _cases() -> Iterator[tuple[str, Iterator[bytes]]]:
    from serlic_ros.simulate import scan  # `check` must not depend on the simulator

    drive = [scan(1, frame=frame, lines=32, columns=400) for frame in range(3)]
    yield "drive", preview_stream(drive, frame_bytes=1800)
    still = [scan(2, lines=6, columns=120 + frame) for frame in range(3)]
    yield "at-rest", preview_stream(still, voxel=0.5)

    block = np.zeros(600, [("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("rgb", "<u4")])
    block["x"], block["y"], block["z"] = np.indices((10, 10, 6)).reshape(3, -1) * 0.02 - 0.05
    block["rgb"] = np.arange(600) // 3 * 0x010003 + np.arange(600) % 7 * 0x2000
    block["x"][:2] = 3e38, -5000
    yield "colour", preview_stream([block, block[:300], block[:0], block], voxel=0.02)

    mapped = still[0].points[["x", "y", "z"]].astype([(axis, "<f8") for axis in "xyz"])
    mapped["x"] += 691_000
    mapped["y"] -= 5_334_000
    yield "map", preview_stream([Cloud.from_points(mapped)] * 2, frame_bytes=700)

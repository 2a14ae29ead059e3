"""Draws docs/preview.png: one simulated scan as a full frame, and as previews for two links."""

from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from serlic_ros import Cloud, decode_stream, encode, preview_stream
from serlic_ros.preview import describe_preview
from serlic_ros.simulate import PERIOD, scan

TARGET = Path(__file__).resolve().parents[1] / "docs/preview.png"
LINK_SHARE = 0.85  # the rest is DDS, UDP and retransmissions
EYE, PITCH = np.array([-13.0, -1.0, 8.0]), np.radians(24)


def draw(axes: Axes, cloud: Cloud, title: str, size: float) -> None:
    """From behind and above the sensor, the farthest points first."""
    x, y, z = (cloud.points[axis] - eye for axis, eye in zip("xyz", EYE, strict=True))
    depth, up = x * np.cos(PITCH) - z * np.sin(PITCH), x * np.sin(PITCH) + z * np.cos(PITCH)
    shown = np.argsort(-depth)[: np.count_nonzero(depth > 1)]
    right, up, shades = (
        -y[shown] / depth[shown],
        up[shown] / depth[shown],
        cloud.points["intensity"],
    )
    axes.scatter(right, up, size, shades[shown], cmap="turbo", vmin=-15, vmax=110, linewidths=0)
    axes.set(xlim=(-0.75, 0.75), ylim=(-0.6, 0.5), aspect="equal", title=title)
    axes.axis("off")


def main() -> None:
    drive = [scan(4, frame=frame, lines=128, columns=1024) for frame in range(12)]
    with style.context("dark_background"):
        figure = Figure((13, 3.5), dpi=100, layout="constrained")
        whole, *others = figure.subplots(1, 3)
        size = len(encode(drive[-1]))
        draw(
            whole,
            drive[-1],
            f"Full frame: {size / 1000:.0f} kB, {8e-6 * size / PERIOD:.0f} Mbit/s",
            0.7,
        )
        for axes, mbps, dot in zip(others, (4, 1), (1.0, 2.0), strict=True):
            frames = list(preview_stream(drive, frame_bytes=int(LINK_SHARE * mbps * PERIOD / 8e-6)))
            size, voxel = np.mean([*map(len, frames)]), describe_preview(frames[-1]).voxel
            title = f"{mbps} Mbit/s: {size / 1000:.0f} kB a frame, voxels from {100 * voxel:.0f} cm"
            draw(axes, list(decode_stream(frames))[-1], title, dot)
        figure.savefig(TARGET)
    Image.open(TARGET).convert("RGB").quantize(128).save(TARGET, optimize=True)


if __name__ == "__main__":
    main()

"""Clouds on a timeline in Rerun."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize

from serlic_ros.errors import SerlicError
from serlic_ros.io.reader import Entry
from serlic_ros.view.points import COLOURS, find_returns, usual_range


def play(entries: Iterable[Entry], recording: Path | None = None) -> int:
    """Open Rerun's viewer, or write its .rrd file to `recording`. Returns the number of frames."""
    try:
        import rerun
    except ImportError:
        raise SerlicError('this needs Rerun; in the checkout, run: pip install ".[view]"') from None

    stream, count = rerun.RecordingStream("serlic"), 0
    scales: dict[tuple[str, str], Normalize] = {}  # a topic keeps its first frame's, or it flickers
    for count, entry in enumerate(entries, 1):
        returns, name = find_returns(entry.cloud()), entry.topic or "scans"
        if count == 1:  # only now, so that a bad input opens no window
            _connect(stream, recording)
            stream.log("/", rerun.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        stream.set_time("frame", sequence=count - 1)
        if entry.log_time is not None:
            stream.set_time("recorded", timestamp=np.datetime64(entry.log_time, "ns"))
        scale = Normalize(*usual_range(returns.shade))
        if len(returns.places):
            scale = scales.setdefault((name, returns.shade_name), scale)
        colours = colormaps[COLOURS](scale(returns.shade), bytes=True)
        stream.log(name.strip("/").split("/"), rerun.Points3D(returns.xyz.T, colors=colours))
    stream.disconnect()
    return count


def _connect(stream: Any, recording: Path | None) -> None:
    try:
        if recording:
            stream.save(recording)
        else:
            stream.spawn()
    except RuntimeError as error:
        raise SerlicError(f"Rerun did not start: {error}") from None

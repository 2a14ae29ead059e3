"""Grids from data files, and from any input of `serlic_ros.read`."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from serlic_ros.bev.datafile import GridSet, read_grids
from serlic_ros.bev.grid import BevError, GridSpec
from serlic_ros.bev.projector import Projector
from serlic_ros.errors import CloudError
from serlic_ros.io.reader import read_entries


class Projection:
    """The grids of an input's clouds. Each topic is a sensor, with a projector of its own."""

    def __init__(self, path: Path, topic: str | None, new: Callable[[], Projector]) -> None:
        self._seconds: list[tuple[float, float]] = []
        self._path, self._topic = path, topic
        self._projectors: dict[str | None, Projector] = defaultdict(new)

    def __iter__(self) -> Iterator[np.ndarray]:
        for entry in read_entries(self._path, self._topic):
            cloud, project = entry.cloud(), self._projectors[entry.topic]
            start = time.thread_time()
            try:
                grid = project(cloud)
            except CloudError as error:
                where = f"{entry.path}, {entry.topic}" if entry.topic else entry.path
                raise CloudError(f"{where}: {error}") from None
            self._seconds.append((time.thread_time() - start, project.odometry_seconds))
            yield grid

    def milliseconds(self) -> dict[str, float]:
        """A cloud's median CPU time, and odometry's part in it. The first two load the kernels."""
        if not self._seconds[2:]:
            return {}
        whole, odometry = 1000 * np.median(self._seconds[2:], axis=0)
        return {"scan_ms": float(whole), "odometry_ms": float(odometry)}

    @property
    def compared(self) -> int:
        return sum(projector.compared for projector in self._projectors.values())


def is_data_file(path: Path) -> bool:
    return path.suffix.lower() == ".json" and not path.is_dir()


def load_grids(paths: list[Path], spec: GridSpec | None = None) -> list[GridSet]:
    """One set for each path, with one `GridSpec`: the given, the data files', or the default."""
    files = {path: read_grids(path) for path in paths if is_data_file(path)}
    common = spec or next((found.spec for found in files.values()), GridSpec())
    for path, found in files.items():
        if found.spec != common:
            raise BevError(f"{path} has {found.spec}; expected {common}")
    return [
        files.get(path)
        or GridSet(common, np.stack([*Projection(path, None, lambda: Projector(common))]))
        for path in paths
    ]

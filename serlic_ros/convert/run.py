"""`compress` and `decompress`."""

import os
import time
from collections.abc import Iterable
from pathlib import Path

from serlic_ros import codec
from serlic_ros.codec.encoder import DEFAULT_MODEL
from serlic_ros.convert.batch import Batch
from serlic_ros.convert.directions import Compress, Decompress, Direction
from serlic_ros.convert.jobs import Settings, model_hash
from serlic_ros.convert.pairs import make_pairs
from serlic_ros.convert.report import Progress, Report
from serlic_ros.convert.workers import start_workers
from serlic_ros.io.scans.raw import checked_columns
from serlic_ros.model.store import ModelName
from serlic_ros.selection import FieldNames

PathName = str | os.PathLike[str]


def compress(
    source: PathName,
    target: PathName,
    *,
    precision: float | None = None,
    fields: FieldNames = None,
    columns: str | Iterable[str] | None = None,
    model: ModelName = DEFAULT_MODEL,
    topics: Iterable[str] = (),
    verify: bool = True,
    force: bool = False,
    device: str = "auto",
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Compress a bag, a scan file or a folder of them into `target`.

    Without `precision` the codec chooses for each cloud, but meshes and `.bin` files stay exact.
    `columns` names the float32 columns of `.bin` files. With `fields`, all others are lost.

    A failure raises a `SerlicError` or an `OSError`. In a folder, the failure of one bag or file
    goes into its `Result`, and the others are still converted.
    """
    # The cluster may have a GPU that this machine lacks.
    encoder = codec.Encoder(precision, model, "auto" if scheduler else device, fields)
    own = model_hash(encoder), encoder.own_model, encoder.fields
    name = model if isinstance(model, bytes) else os.fspath(model)
    settings = Settings(encoder.precision, checked_columns(columns), name, device, verify, *own)
    direction = Compress(settings, _names(topics))
    return _run(direction, Path(source), Path(target), force, threads, scheduler, progress)


def decompress(
    source: PathName,
    target: PathName,
    *,
    model: ModelName | None = None,
    topics: Iterable[str] = (),
    force: bool = False,
    device: str = "auto",
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Undo `compress`, or decode a recording of the encoder node. Fails as `compress` does."""
    codec.Decoder(model, "auto" if scheduler else device)  # checks both, and accepts the model
    direction = Decompress(device, _names(topics))
    return _run(direction, Path(source), Path(target), force, threads, scheduler, progress)


def _names(topics: Iterable[str]) -> tuple[str, ...]:
    return (topics,) if isinstance(topics, str) else tuple(topics)


def _run(
    direction: Direction,
    source: Path,
    target: Path,
    force: bool,
    threads: int | None,
    scheduler: str | None,
    progress: Progress | None,
) -> Report:
    start = time.perf_counter()
    batch = Batch(direction, make_pairs(source, target, direction.coded_name), force)
    with start_workers(threads, scheduler) as workers:
        results = batch.run(workers, progress)
    return Report(results, time.perf_counter() - start)

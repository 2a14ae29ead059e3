"""Write frames as scan files, one for each."""

import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from serlic_ros import codec
from serlic_ros.convert.report import Progress, ProgressMeter
from serlic_ros.convert.run import PathName
from serlic_ros.convert.workers import FrameJob, start_workers
from serlic_ros.errors import FieldError, FrameError, ReadError
from serlic_ros.io.entries import RecordedCloud
from serlic_ros.io.output import OutputError, check_free, staged
from serlic_ros.io.recording import Recording
from serlic_ros.io.scans.writers import WRITERS
from serlic_ros.model.store import ModelName
from serlic_ros.selection import FieldNames, named_fields, ordered_fields


@dataclass
class ExportedFile:
    path: str
    frame: int
    topic: str | None
    stamp: int  # the header's, in nanoseconds
    receive_time: int | None


def export(
    source: PathName,
    target: PathName,
    *,
    format: str = "pcd",  # noqa: A002 - as the option
    frames: slice = slice(None),
    topic: str | None = None,
    fields: FieldNames = None,
    columns: str | Iterable[str] | None = None,
    model: ModelName | None = None,
    force: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[ExportedFile]:
    """Write `frames` of a `Recording` into the folder `target`, as "pcd", "ply" or "bin".

    A frame that `read` would leave out is left out with a warning. `progress` counts frames.
    """
    if format not in WRITERS:
        raise OutputError(f"the format is {format!r}; expected one of {', '.join(WRITERS)}")
    codec.Decoder(model)  # accepts it
    names, folder, written = ordered_fields(fields), Path(target), list[ExportedFile]()
    with Recording(source, topic, columns) as recording, start_workers(threads) as workers:
        if not (numbers := recording.numbers[frames]):
            raise ReadError(f"{source} has frames 0 to {len(recording) - 1}, and none is asked for")
        _check_folder(recording.path, folder, numbers, format, force)
        meter, has_topics = ProgressMeter(len(numbers), progress), len(recording.topics) > 1

        def write(number: int, cloud: RecordedCloud | None) -> ExportedFile | None:
            if not cloud:
                return None
            label = re.sub(r"\W+", "_", f"/{cloud.topic or ''}", flags=re.ASCII)[:100] * has_topics
            path, stamp = folder / f"{number:06d}{label}.{format}", cloud.header.stamp
            try:
                named_fields(cloud, names or ())
                data = WRITERS[format](cloud, names)
            except FieldError as error:
                raise FieldError(f"{source}: frame {number}: {error}") from None
            with staged(path, force) as draft:
                draft.write_bytes(data)
                _keep_private(recording.path, cloud.path or recording.path, draft)
            time = stamp.sec * 10**9 + stamp.nanosec
            return ExportedFile(str(path), number, cloud.topic, time, cloud.receive_time)

        def job_for(number: int) -> FrameJob:
            load = recording.loader(number)  # in turn, as previews and chunks are read fastest
            return lambda: write(number, load())

        for number, outcome in workers.map(numbers, job_for, lambda _: 0):
            if isinstance(outcome, FrameError):
                raise FrameError(f"{source}: frame {number}: {outcome}")
            if isinstance(outcome, Exception):
                raise outcome
            written += [outcome] if outcome else []
            meter.advance(1)
    if not written:
        raise ReadError(f"{source}: none of those frames gives a cloud")
    return written


def _check_folder(source: Path, folder: Path, numbers: range, suffix: str, force: bool) -> None:
    if folder.resolve().is_relative_to(source.resolve()):
        raise OutputError(f"the output {folder} lies in the input {source}; keep them apart")
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"the output {folder} must name a folder")
    for path in folder.glob(f"*.{suffix}"):
        if (name := re.fullmatch(r"(\d{6,20})(_\w*)?", path.stem)) and int(name[1]) in numbers:
            check_free(path, force)
            if path.resolve() == source.resolve():
                raise OutputError(f"the output {path} is the input; keep them apart")


def _keep_private(top: Path, source: Path, draft: Path) -> None:
    """Unless everyone may read the input, only its user may read the output."""
    inner = [path for path in source.parents if path.is_relative_to(top)]
    paths = [source, *inner, *(source.glob("*") if source.is_dir() else ())]
    if not all(path.stat().st_mode & stat.S_IROTH for path in paths if path.exists()):
        draft.chmod(stat.S_IRUSR | stat.S_IWUSR)

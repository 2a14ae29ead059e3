"""`serlic export`."""

from dataclasses import asdict
from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from serlic_ros.cli.common import (
    Columns,
    ExtraModel,
    Fields,
    Force,
    Json,
    Source,
    Threads,
    field_names,
    print_json,
    printable,
    progress_bar,
)


class ScanFormat(str, Enum):
    PCD = "pcd"
    PLY = "ply"
    BIN = "bin"


def export(
    source: Source,
    target: Annotated[Path, Argument(metavar="OUT", help="The folder to write into.")],
    scan_format: Annotated[
        ScanFormat, Option("--format", help="bin is KITTI's: float32 x, y, z and intensity.")
    ] = ScanFormat.PCD,
    frames: Annotated[
        str,
        Option(help="A frame's number, or a slice as in Python: 10:13, ::10.", show_default="all"),
    ] = ":",
    topic: Annotated[str | None, Option(help="The bag's topic.", show_default="all")] = None,
    fields: Fields = None,
    columns: Columns = None,
    model: ExtraModel = None,
    force: Force = False,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Write frames as PCD, PLY or .bin files, one for each, named by their numbers."""
    chosen = _slice(frames)
    with progress_bar("Exporting", in_bytes=False) as progress:
        from serlic_ros import convert

        files = convert.export(
            source, target, format=scan_format.value, frames=chosen, topic=topic,
            fields=field_names(fields), columns=columns, model=model, force=force,
            threads=threads, progress=progress,
        )  # fmt: skip
    if as_json:
        print_json({"files": list(map(asdict, files))})
    else:
        ends = " to ".join(dict.fromkeys([files[0].path, files[-1].path]))
        print(f"Wrote {len(files):,} file{'s' * (len(files) > 1)}: {printable(ends)}")


def _slice(text: str) -> slice:
    try:
        if ":" not in text:
            return slice(int(text), int(text) + 1 or None)
        chosen = slice(*(int(part) if part.strip() else None for part in text.split(":")))
        chosen.indices(0)  # refuses a step of 0
    except (TypeError, ValueError):
        raise BadParameter(f"--frames is {text!r}; expected such as 7, 10:13 or ::10") from None
    return chosen

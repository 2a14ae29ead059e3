"""`serlic compress` and `serlic decompress`."""

from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from serlic_ros.cli.common import (
    Columns,
    Device,
    ExtraModel,
    Fields,
    Force,
    Json,
    Model,
    Precision,
    Source,
    Status,
    Threads,
    field_names,
    note,
    precision_text,
    print_json,
    printable,
    progress_bar,
    size_text,
)

if TYPE_CHECKING:
    from serlic_ros.convert import Report

Target = Annotated[Path, Argument(metavar="OUT", help="The bag, file or folder to write.")]
Topics = Annotated[
    list[str] | None, Option("--topic", help="A topic to convert; may repeat.", show_default="all")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Code the frames on this Dask cluster.")
]


def compress(
    source: Source,
    target: Target,
    topics: Topics = None,
    precision: Precision = None,
    fields: Fields = None,
    columns: Columns = None,
    model: Model = "general",
    verify: Annotated[bool, Option(help="Decode and check each frame.")] = True,
    force: Force = False,
    device: Device = "auto",
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Compress the clouds of a bag, a scan file or a folder of them.

    All else is kept, and IN is never changed. A rerun over a folder skips what is finished.
    """
    with progress_bar("Compressing") as progress:
        from serlic_ros import convert

        report = convert.compress(
            source, target, precision=precision, columns=columns, model=model, topics=topics or (),
            verify=verify, force=force, device=device, threads=threads, scheduler=scheduler,
            fields=field_names(fields), progress=progress,
        )  # fmt: skip
    _finish(report, "Compressed and checked" if verify else "Compressed", target, as_json)


def decompress(
    source: Source,
    target: Target,
    topics: Topics = None,
    model: ExtraModel = None,
    force: Force = False,
    device: Device = "auto",
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Restore what compress wrote, or a recording of the encoder node."""
    with progress_bar("Decompressing") as progress:
        from serlic_ros import convert

        report = convert.decompress(
            source, target, model=model, topics=topics or (), force=force, device=device,
            threads=threads, scheduler=scheduler, progress=progress,
        )  # fmt: skip
    _finish(report, "Restored", target, as_json)


def _finish(report: "Report", verb: str, target: Path, as_json: bool) -> None:
    inputs_by_warning = defaultdict[str, list[str]](list)  # a data set has thousands of label files
    for result in report.results:
        for warning in result.warnings:
            inputs_by_warning[warning].append(result.input)
    for warning, (first, *others) in inputs_by_warning.items():
        more = f" and {len(others):,} more" if others else ""
        note("warning", f"{first}{more}: {warning}")
    for result in report.results:
        for cause in result.damage:
            note("damage", cause)
        if result.damage and result.status == "converted" and result.messages:
            note("damage", f"{result.output} has the {result.messages:,} readable messages")
        if result.error:
            is_named = result.input in result.error
            note("error", result.error if is_named else f"{result.input}: {result.error}")
    if as_json:
        print_json(asdict(report))
    else:
        _print_totals(report, verb, target)
    if any(result.error for result in report.results):
        raise Exit(Status.FAILED)
    if any(result.damage for result in report.results):
        raise Exit(Status.DAMAGED_INPUT)


def _print_totals(report: "Report", verb: str, target: Path) -> None:
    if done := [result for result in report.results if result.status == "converted"]:
        frames, messages, before, after = (
            sum(getattr(result, name) for result in done)
            for name in ("frames", "messages", "bytes_in", "bytes_out")
        )
        among = f" among {messages:,} messages" if messages else ""
        ratio = f" ({before / after:.1f} times smaller)" if before > after > 0 else ""
        print(f"{verb} {frames:,} clouds{among} in {report.seconds:.1f} s")
        print(f"{size_text(before)} -> {size_text(after)}{ratio}: {printable(str(target))}")
        precisions = sum((Counter(result.precisions) for result in done), Counter[float]())
        for precision, count in sorted(precisions.items(), reverse=True):
            print(f"{count:,} clouds at precision {precision_text(precision)}")
        if previews := sum(result.previews for result in done):
            print(f"{previews:,} previews, which have only their clouds' voxels")
    counts = Counter(result.status for result in report.results)
    if len(report.results) > 1 or not done:
        print("Bags and files:", ", ".join(f"{n:,} {status}" for status, n in counts.items()))

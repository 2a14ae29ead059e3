"""`serlic verify`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit

from serlic_ros.cli.common import (
    Device,
    ExtraModel,
    Fields,
    Json,
    Status,
    Threads,
    field_names,
    note,
    precision_text,
    print_json,
    print_table,
    printable,
    progress_bar,
)

if TYPE_CHECKING:
    from serlic_ros.convert import Verdict


def verify(
    original: Annotated[Path, Argument(metavar="ORIGINAL", help="What compress was given.")],
    compressed: Annotated[Path, Argument(metavar="COMPRESSED", help="What it wrote.")],
    fields: Fields = None,
    model: ExtraModel = None,
    device: Device = "auto",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Decode everything, and show each field's largest error and the message counts.

    Exit code 0 means that ORIGINAL can be deleted; 4, that a promise is broken.
    It needs the --field options that compress had.
    """
    with progress_bar("Verifying") as progress:
        from serlic_ros import convert

        verdict = convert.verify(
            original, compressed, fields=field_names(fields), model=model, device=device,
            threads=threads, progress=progress,
        )  # fmt: skip
    for cause in verdict.damage:
        note("damage", cause)
    if as_json:
        print_json(asdict(verdict))
    else:
        _print(verdict)
    if verdict.broken or verdict.damage:
        raise Exit(Status.BROKEN_PROMISE if verdict.broken else Status.DAMAGED_INPUT)


def _print(verdict: "Verdict") -> None:
    topics = sorted(verdict.topics.items())
    print_table(
        ["Topic", "Original", "Compressed", "Clouds compared"],
        [[name, f"{t.original:,}", f"{t.compressed:,}", f"{t.frames:,}"] for name, t in topics],
    )
    for name, check in topics:
        if check.frames:
            print(f"\n{printable(name)}, at precision {precision_text(check.precision or 0)}")
            if check.left_out:
                print("left out:", printable(", ".join(check.left_out)))
            errors = check.largest_error.items()
            print_table(["Field", "Largest error"], [[key, f"{e:.6g}"] for key, e in errors])
    print()
    for problem in verdict.problems:
        print(f"broken: {printable(problem)}")
    if verdict.broken:
        print(f"FAILED: {verdict.broken:,} broken promises. Keep the original.")
    elif verdict.damage:
        print("Every promise holds for the original's readable part. Keep the original.")
    else:
        has_frames = any(check.frames for check in verdict.topics.values())
        scope = " for the fields that were kept" * any(t.left_out for _, t in topics)
        print(f"Every promise holds{scope}." + ("" if has_frames else " No cloud is compressed."))

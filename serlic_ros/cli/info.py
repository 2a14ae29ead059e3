"""`serlic info`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from serlic_ros.cli.common import (
    Json,
    Source,
    Status,
    note,
    precision_text,
    print_json,
    print_table,
    printable,
    progress_bar,
    size_text,
)

if TYPE_CHECKING:
    from serlic_ros.convert.summary import Summary, TopicSummary


def info(
    source: Source,
    as_json: Json = False,
) -> None:
    """Show the topics, frames, models, precision and bits by field."""
    with progress_bar("Reading") as progress:
        from serlic_ros.convert import summarize

        summary = summarize(source, progress=progress)
    for cause in summary.damage:
        note("damage", cause)
    if as_json:
        print_json(asdict(summary))
    else:
        _print(summary, source)
    if summary.damage:
        raise Exit(Status.DAMAGED_INPUT)


def _print(summary: "Summary", source: Path) -> None:
    print(f"{printable(str(source))}: {size_text(summary.bytes)}\n")
    rows = [[t.name, t.type, f"{t.messages:,}", size_text(t.bytes)] for t in summary.topics]
    print_table(["Topic", "Type", "Messages", "Size"], rows, text_columns=2)
    with_clouds = [topic for topic in summary.topics if topic.frames or topic.malformed]
    for topic in with_clouds:
        _print_clouds(topic)
    if not with_clouds:
        print("\nIt holds no clouds.")


def _print_clouds(topic: "TopicSummary") -> None:
    malformed = f", {topic.malformed:,} malformed" if topic.malformed else ""
    print(f"\n{printable(topic.name)}: {topic.frames:,} frames, {topic.points:,} points{malformed}")
    if topic.precisions:
        print("precision:", ", ".join(map(precision_text, topic.precisions)))
    if topic.left_out:
        print("left out:", printable(", ".join(topic.left_out)))
    if topic.previews:
        sizes = " to ".join(dict.fromkeys(f"{voxel:g}" for voxel in topic.voxels))
        print(f"previews: {topic.previews:,}, with voxels of {sizes}; no copy of their originals")
    for key, name in topic.models.items():
        print(f"model: {name} ({key})")
    if total := sum(topic.bits_by_field.values()):
        fields = [*topic.bits_by_field.items(), ("total", total)]
        rows = [[name, f"{bits:.3f}", f"{bits / total:.1%}"] for name, bits in fields]
        print_table(["Field", "Bits a point", "Share"], rows)

"""`serlic view`."""

from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from serlic_ros.cli.common import Device, Force, Json, Source, print_json
from serlic_ros.errors import ReadError

if TYPE_CHECKING:
    from serlic_ros.codec import Encoder
    from serlic_ros.io.reader import Entry
    from serlic_ros.preview import PreviewInfo


def view(
    source: Source,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="The .png to write; with --rerun, an .rrd to write in place of a window.",
            show_default="IN's name and .png",
        ),
    ] = None,
    frame: Annotated[int, Option(min=0, help="The frame to draw, or to play from.")] = 0,
    topic: Annotated[str | None, Option(help="The bag's topic.", show_default="all")] = None,
    rerun: Annotated[bool, Option("--rerun", help="Play all frames in Rerun.")] = False,
    precision: Annotated[
        float | None, Option(help="For the map of bits.", show_default="the frame's, or 0.001")
    ] = None,
    model: Annotated[
        str | None, Option(help="For the map of bits.", show_default="the frame's, or general")
    ] = None,
    device: Device = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Save a picture of a frame with a map of where its bits go, or play a bag in Rerun."""
    suffix = ".rrd" if rerun else ".png"
    if output and output.suffix.lower() != suffix:
        raise BadParameter(f"--output must end in {suffix}, got {output}")
    from serlic_ros import codec
    from serlic_ros.io.output import staged
    from serlic_ros.io.reader import read_entries

    codec.Decoder(model, device)  # checks both, and accepts a model that the frames may need
    entries = islice(read_entries(source, topic), frame, None)
    first = next(entries, None)
    if first is None:
        raise ReadError(f"{source}: there is no frame {frame}; they count from 0")
    result: dict[str, Any] = {}
    if rerun:
        from serlic_ros.view.player import play

        with staged(output, force) if output else nullcontext() as draft:
            result["frames"] = play(chain([first], entries), draft)
    else:
        from serlic_ros.view.picture import save_picture

        output = output or Path(f"{source.resolve().name}.png")
        title = ", ".join(
            filter(
                None,
                [
                    first.path.name,
                    first.topic,
                    f"frame {frame}",
                    "a preview" if first.preview else "",
                ],
            )
        )
        with staged(output, force) as draft:
            coding = _coding(first, precision, model, device)
            result["bits_by_field"] = save_picture(first.cloud(), draft, coding, title).by_field
    if as_json:
        print_json({"output": output and str(output)} | result)
    else:
        print(f"Wrote {output}" if output else f"Sent {result['frames']} frames to Rerun")


def _coding(
    entry: "Entry", precision: float | None, model: str | None, device: str
) -> "Encoder | PreviewInfo":
    """Unless told otherwise, a compressed frame is measured with its own settings."""
    from serlic_ros import codec
    from serlic_ros.codec.encoder import DEFAULT_MODEL
    from serlic_ros.model.store import find_model
    from serlic_ros.preview import describe_preview

    if entry.preview and isinstance(entry.content, bytes):
        return describe_preview(entry.content)
    info = codec.describe(entry.content) if isinstance(entry.content, bytes) else None
    if precision is None:
        precision = info.precision if info else None
    if model or not info:
        return codec.Encoder(precision, model or DEFAULT_MODEL, device)
    if not info.model_hash:
        return codec.Encoder(precision, "none", device)
    return codec.Encoder(
        precision, entry.model or find_model(bytes.fromhex(info.model_hash)).data, device
    )

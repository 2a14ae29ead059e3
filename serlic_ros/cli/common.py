"""The options, exit codes and output that the commands share."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


class Status(IntEnum):
    OK = 0
    FAILED = 1
    DAMAGED_INPUT = 3  # 2 is Typer's, for a mistake in the arguments
    BROKEN_PROMISE = 4


Source = Annotated[Path, Argument(metavar="IN", help="A bag, a scan file or a folder of them.")]
Precision = Annotated[
    float | None,
    Option(
        help="The grid for x, y and z, in the cloud's units; 0 keeps every byte.",
        show_default="0.001, or 0 where rounding could harm",
    ),
]
Model = Annotated[str, Option(help="A shipped model, the path of your own, or none.")]
ExtraModel = Annotated[
    str | None, Option("--model", help="The path of your own model, if the input lacks it.")
]
Device = Annotated[str, Option(help="Where the model runs: auto, cpu or cuda.")]
Threads = Annotated[
    int | None, Option(min=1, help="Frames to code at once.", show_default="cores + 1")
]
Columns = Annotated[
    str | None,
    Option(
        metavar="NAMES", help="The float32 columns of .bin scans, such as x,y,z,intensity,time."
    ),
]
Fields = Annotated[
    list[str] | None,
    Option("--field", metavar="NAME", help="A field to keep; may repeat.", show_default="all"),
]
Force = Annotated[bool, Option("--force", help="Replace an existing output.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def examples(*lines: str) -> str:
    return "\n\n".join(["Examples:", *lines])


def field_names(fields: list[str] | None) -> str | None:
    """`--field x,y,z` is as good as one `--field` for each."""
    return ",".join(fields) if fields else None


def print_json(document: dict[str, Any]) -> None:
    """JSON has no infinity, so that becomes a string."""
    print(json.dumps(json.loads(json.dumps(document), parse_constant=str), indent=2))


def printable(text: str) -> str:
    """Names come from the user's files, and must not steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def note(kind: str, text: str) -> None:
    print(f"{kind}: {printable(text)}", file=sys.stderr)


def print_table(headings: list[str], rows: list[list[str]], text_columns: int = 1) -> None:
    """Columns after the first `text_columns` hold numbers. Cells are plain text, never markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for position, heading in enumerate(headings):
        is_text = position < text_columns
        table.add_column(heading, justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else 1000  # a pipe gets whole lines
    Console(markup=False, highlight=False, emoji=False, width=width).print(table)


def precision_text(precision: float) -> str:
    return f"{precision:g}" if precision else "0 (exact)"


def size_text(size: float) -> str:
    from rich.filesize import decimal

    return decimal(int(size))


@contextmanager
def progress_bar(verb: str, in_bytes: bool = True) -> Iterator[Callable[[int, int], None]]:
    """On standard error, if that is a terminal."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    amounts = (bars.DownloadColumn(), bars.TransferSpeedColumn()) if in_bytes else ()
    columns: tuple[str | bars.ProgressColumn, ...] = (
        bars.SpinnerColumn(), verb, bars.BarColumn(), bars.TaskProgressColumn(),
        *amounts, bars.TimeRemainingColumn(), "left",
    )  # fmt: skip
    with bars.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(verb, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

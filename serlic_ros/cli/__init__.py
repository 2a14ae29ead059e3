"""The `serlic` command. Each subcommand imports the codec when it runs, to keep `--help` quick."""

import logging
import signal
import sys
import warnings
from collections.abc import Callable

import typer

from serlic_ros.cli.bench import bench
from serlic_ros.cli.bev import bev
from serlic_ros.cli.common import Status, examples, note, print_json
from serlic_ros.cli.convert import compress, decompress
from serlic_ros.cli.doctor import doctor
from serlic_ros.cli.export import export
from serlic_ros.cli.info import info
from serlic_ros.cli.train import train
from serlic_ros.cli.verify import verify
from serlic_ros.cli.view import view
from serlic_ros.cli.warmup import warmup
from serlic_ros.errors import SerlicError

_EXAMPLES: dict[Callable[..., None], list[str]] = {
    compress: [
        "serlic compress drive.mcap small.mcap",
        "serlic compress my_bag my_small_bag --topic /points --precision 0.002",
        "serlic compress 000001.bin 000001.serlic",
        "serlic compress scans small --columns x,y,z,intensity,time",
        "serlic compress archive/ small/ --scheduler tcp://head:8786",
    ],
    decompress: [
        "serlic decompress small.mcap restored.mcap",
        "serlic decompress small/ restored/",
    ],
    verify: ["serlic verify drive.mcap small.mcap", "serlic verify archive/ small/ --json"],
    info: ["serlic info small.mcap", "serlic info archive/ --json"],
    export: [
        "serlic export small.mcap out --format pcd --frames 10:13",
        "serlic export small.mcap velodyne --format bin --topic /points",
    ],
    view: ["serlic view drive.mcap --frame 2 -o frame.png", "serlic view small.mcap --rerun"],
}

app = typer.Typer(
    help="Compress LiDAR point clouds.",
    epilog=examples(*(lines[0] for lines in _EXAMPLES.values())),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command, lines in _EXAMPLES.items():
    app.command(epilog=examples(*lines))(command)
app.command()(bench)
app.command()(train)
app.command()(warmup)
app.command()(doctor)
app.add_typer(bev)


def main() -> None:
    # Unwinding removes an unfinished output, as it does after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    warnings.showwarning = lambda message, *_args, **_kwargs: note("warning", str(message))
    # In a venv, Ubuntu's mpl_toolkits hides that of our newer matplotlib. No picture here uses it.
    warnings.filterwarnings("ignore", "Unable to import Axes3D")
    logging.disable(logging.ERROR)  # Dask logs tracebacks of failures that get one line below
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="serlic")
    except (SerlicError, OSError, MemoryError) as error:
        cause = "there is not enough memory" if isinstance(error, MemoryError) else str(error)
        if isinstance(error, OSError) and error.strerror:
            cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        note("error", cause)
        if "--json" in sys.argv:
            print_json({"error": cause})
        sys.exit(Status.FAILED)

"""The `serlic` command. Each subcommand imports the codec when it runs, to keep `--help` quick."""

import sys

import typer

from serlic_ros.cli.bench import bench
from serlic_ros.cli.train import train
from serlic_ros.cli.warmup import warmup
from serlic_ros.errors import SerlicError

app = typer.Typer(
    help="Compress LiDAR point clouds.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(bench)
app.command()(train)
app.command()(warmup)


def main() -> None:
    try:
        app(prog_name="serlic")
    except (SerlicError, OSError) as error:
        sys.exit(f"error: {error}")

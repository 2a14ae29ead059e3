"""`serlic bev`."""

from collections.abc import Callable

import typer

from serlic_ros.bev import use_one_blas_thread
from serlic_ros.cli.bev_eval import evaluate
from serlic_ros.cli.bev_grids import project, scenes
from serlic_ros.cli.bev_train import train
from serlic_ros.cli.common import examples

_COMMANDS: dict[str, tuple[Callable[..., None], str]] = {
    "project": (project, "serlic bev project drive.mcap drive.json"),
    "scenes": (scenes, "serlic bev scenes scenes.json --count 100"),
    "train": (train, "serlic bev train drive.json -o my_streets.safetensors"),
    "eval": (evaluate, "serlic bev eval other.json --model my_streets.safetensors -o report.png"),
}

bev = typer.Typer(
    name="bev",
    help="Reduce a scan to a short vector, with a bird's-eye-view autoencoder.",
    epilog=examples(*(example for _, example in _COMMANDS.values())),
    no_args_is_help=True,
    callback=use_one_blas_thread,
)
for name, (command, example) in _COMMANDS.items():
    bev.command(name, epilog=examples(example))(command)

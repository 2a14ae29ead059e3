"""`python -m serlic_ros.training`: trains a model from scratch."""

import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import torch
import typer

from serlic_ros.errors import SerlicError
from serlic_ros.io import read
from serlic_ros.model.config import Config
from serlic_ros.training.examples import to_sweeps
from serlic_ros.training.trainer import train


class Preset(str, Enum):
    GENERAL = "general"
    SENSOR = "sensor"


def main(
    inputs: Annotated[
        list[Path], typer.Argument(help="Bags, scans or folders; one for each sensor.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .safetensors file to write.")],
    preset: Annotated[
        Preset, typer.Option(help="A model for any sensor, or for the one in the inputs.")
    ] = Preset.SENSOR,
    steps: Annotated[int, typer.Option(min=1, help="Batches of 32 windows.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train a reflectance model. The output is rewritten after every 1,000 steps."""
    if output.exists():
        sys.exit(f"error: {output} exists, and frames coded with it need it; choose another name")
    torch.set_num_threads(1)  # the tensors are too small to gain from more
    torch.set_flush_denormal(True)
    try:
        sources = [list(to_sweeps(read(path))) for path in inputs]
        lines = max((len(s.scan.starts) - 1 for sweeps in sources for s in sweeps), default=1)
        config = Config() if preset is Preset.GENERAL else Config(lines=lines, head="softmax")
        for checkpoint in train(sources, config, steps, seed):
            partial = output.with_name(output.name + ".partial")
            partial.write_bytes(checkpoint.model)
            partial.replace(output)
            print(f"step {checkpoint.steps}: {checkpoint.bits:.3f} bits a class", flush=True)
    except (SerlicError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    typer.run(main)

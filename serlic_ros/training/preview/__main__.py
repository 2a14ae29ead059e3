"""Trains a new edition of the preview's weights."""

from pathlib import Path
from typing import Annotated

import torch
import typer

from serlic_ros.io import read
from serlic_ros.preview.editions import KINDS
from serlic_ros.preview.returns import find_returns
from serlic_ros.training.preview.trainer import PreviewTrainer

_REPORTS = 10


def train(
    recordings: Annotated[list[Path], typer.Argument(help="Bags or scans.", exists=True)],
    output: Annotated[Path, typer.Option("-o", help="The .safetensors file to write.")],
    steps: Annotated[int, typer.Option(help="For each of the two networks.", min=10)] = 30_000,
    seed: int = 0,
) -> None:
    """Train on the recordings and on simulated drives, with one thread of the CPU."""
    torch.set_num_threads(1)
    clouds = [[find_returns(cloud).xyz for cloud in read(path)] for path in recordings]
    trainer = PreviewTrainer(clouds, seed)
    for kind in KINDS:
        for step, _ in enumerate(trainer.run(kind, steps), 1):
            if step % (steps // _REPORTS) == 0:
                print(f"{kind}, step {step}: {trainer.check(kind):.3f} bits a node", flush=True)
                output.write_bytes(trainer.to_bytes())


if __name__ == "__main__":
    typer.run(train)

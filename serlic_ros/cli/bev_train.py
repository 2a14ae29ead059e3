"""`serlic bev train`."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from serlic_ros.bev.grid import CHANNELS, OBSTACLE_Z, BevError, GridSpec
from serlic_ros.bev.hyperparameters import USUAL_SAMPLES, Hyperparameters
from serlic_ros.bev.network import PRESETS, Design
from serlic_ros.cli.common import Force, Json, print_json

if TYPE_CHECKING:
    import numpy as np


def train(
    output: Annotated[Path, Option("--output", "-o", help="The .safetensors file to write.")],
    inputs: Annotated[
        list[Path] | None, Argument(help="Data files, bags, scans or folders.", show_default=False)
    ] = None,
    synthetic: Annotated[int, Option(min=0, help="Synthetic scenes to add to the inputs.")] = 0,
    preset: Annotated[str, Option(help=f"{', '.join(PRESETS)}.")] = Design.preset,
    latent: Annotated[int, Option(help="Numbers in the latent.")] = Design.latent,
    channel_weights: Annotated[
        tuple[float, float, float, float, float, float],
        Option(metavar="W W W W W W", help=f"In the loss, for {', '.join(CHANNELS)}."),
    ] = (1, 1, 1, 1, 1, 1),
    epochs: Annotated[
        int | None,
        Option(min=1, help="Passes over the grids.", show_default=f"{USUAL_SAMPLES:,} samples"),
    ] = None,
    learning_rate: Annotated[
        float | None, Option(help="Its peak.", show_default="0.003; 0.007 for spatial")
    ] = None,
    obstacle_z: Annotated[float, Option(help="A cell that is higher is an obstacle.")] = OBSTACLE_Z,
    hold_out: Annotated[
        float, Option(min=0, max=0.5, help="The share at each input's end that is only scored.")
    ] = 0.2,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
    threads: Annotated[int, Option(min=1)] = 1,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train an autoencoder on your grids, on synthetic scenes, or on both."""
    if not inputs and not synthetic:
        raise BadParameter("give inputs to train on, or --synthetic and a number of scenes")
    if output.suffix != ".safetensors":
        raise BadParameter(f"--output must end in .safetensors, got {output}")
    settings = Hyperparameters(epochs, learning_rate, channel_weights, seed)
    design = Design(preset, latent)
    if not find_spec("torch"):
        raise BevError("training needs PyTorch: install the `train` extra of serlic-ros")
    from serlic_ros.bev.evaluation import evaluate
    from serlic_ros.bev.model import Autoencoder
    from serlic_ros.cli.bev_eval import describe, print_summary
    from serlic_ros.io.output import staged

    with staged(output, force) as draft:
        spec, grids, aside = _gather(inputs or [], synthetic, hold_out, seed)
        design = replace(design, layout=spec, obstacle_z=obstacle_z)
        data = _run(design, settings, grids, aside, threads)
        model = Autoencoder(data)
        draft.write_bytes(data)

    passes = settings.passes(len(grids))
    scored = [describe(str(output), evaluate(model, aside, design))] if len(aside) else []
    if as_json:
        counts = {"epochs": passes, "trained_on": len(grids), "held_out": len(aside)}
        print_json({"output": str(output), **counts, "models": scored})
        return
    print(f"Wrote {output} after {passes} epochs on {len(grids)} grids")
    if scored:
        print_summary(scored, f"{len(aside)} held-out grids", obstacle_z)


def _gather(
    inputs: list[Path], synthetic: int, hold_out: float, seed: int
) -> "tuple[GridSpec, np.ndarray, np.ndarray]":
    """The grids to learn from, and the rest. Scans that follow each other are nearly the same,
    so the rest is each input's end, and no random choice."""
    import numpy as np

    from serlic_ros.bev.sources import load_grids
    from serlic_ros.bev.synthetic import synthetic_grids

    loaded = load_grids(inputs)
    spec, parts = loaded[0].spec if loaded else GridSpec(), [found.grids for found in loaded]
    if synthetic:
        rng = np.random.default_rng([seed, 1])  # never the scenes of `serlic bev scenes`
        parts.append(np.stack([*synthetic_grids(synthetic, spec, rng)]))
    halves = [np.split(part, [len(part) - int(hold_out * len(part))]) for part in parts]
    grids, aside = map(np.concatenate, zip(*halves, strict=True))
    return spec, grids, aside


def _run(
    design: Design,
    settings: Hyperparameters,
    grids: "np.ndarray",
    aside: "np.ndarray",
    threads: int,
) -> bytes:
    import torch
    from rich.console import Console
    from rich.progress import Progress

    from serlic_ros.bev import training

    torch.set_num_threads(threads)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Training", total=None)

        def show(done: int, steps: int) -> None:
            bar.update(task, completed=done, total=steps)

        return training.train(design, settings, grids, aside, show)

"""`serlic train`."""

import json
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from serlic_ros.errors import ModelError, SerlicError
from serlic_ros.model.config import PRESETS, Config
from serlic_ros.model.travel import messages_a_copy

if TYPE_CHECKING:
    from serlic_ros.cloud import Cloud
    from serlic_ros.training.trainer import Trainer

_START = "general"
_TUNING_STEPS, _TUNING_RATE = 8000, 0.01
_INTERRUPTED = 130


def train(
    inputs: Annotated[list[Path], typer.Argument(help="Bags, scans or folders.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .safetensors file to write.")],
    topic: Annotated[str | None, typer.Option(help="The bags' topic.", show_default="all")] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            help=f"Train from scratch: {', '.join(PRESETS)}.", show_default="tune general"
        ),
    ] = None,
    change: Annotated[
        list[str] | None,
        typer.Option("--set", help="Change the preset, as in --set window=64; may repeat."),
    ] = None,
    steps: Annotated[int, typer.Option(min=1, help="Batches to learn from.")] = _TUNING_STEPS,
    batch: Annotated[int, typer.Option(min=32, help="Points in a batch.")] = 4096,
    learning_rate: Annotated[
        float | None, typer.Option(min=0, max=1, show_default="0.01; 0.02 from scratch")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    threads: Annotated[int, typer.Option(min=1, help="Only large presets gain from more.")] = 1,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda; auto is the CPU.")] = "auto",
    force: Annotated[bool, typer.Option("--force", help="Replace the output.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Make a reflectance model for your sensor. Ctrl-C keeps the best weights so far.

    Example: serlic train drive.mcap -o my_robot.safetensors
    """
    config = _choose_config(preset, change or [])
    if output.exists() and not force:
        raise SerlicError(f"{output} exists, and frames may need it; use another name, or --force")
    if not output.parent.is_dir():
        raise SerlicError(f"there is no folder {output.parent} to write {output.name} into")
    try:
        import torch
    except ImportError:
        raise SerlicError(
            "training needs PyTorch: install the `train` extra of serlic-ros"
        ) from None
    import numpy as np

    from serlic_ros.codec.reflectance.devices import check_device
    from serlic_ros.io import read
    from serlic_ros.model.store import load_model
    from serlic_ros.training.sampling import draw_sample
    from serlic_ros.training.trainer import Recipe, Trainer, fit_to_sensor

    check_device(device)
    torch.set_num_threads(threads)
    torch.set_float32_matmul_precision("medium" if config and config.width > 64 else "highest")
    print("Reading the frames...", file=sys.stderr)
    sample = draw_sample([read(path, topic) for path in inputs], np.random.default_rng(seed))
    if config:
        recipe = Recipe(config, steps, is_general=preset == "general")
    else:
        start = load_model(_START)
        assert start
        recipe = Recipe(start.config, steps, start, learning_rate=_TUNING_RATE)
    recipe = replace(
        recipe, batch_points=batch, learning_rate=learning_rate or recipe.learning_rate
    )
    if not recipe.is_general:
        recipe = replace(recipe, config=fit_to_sensor(recipe.config, sample))
    trainer = Trainer(recipe, sample, seed, "cuda" if device == "cuda" else "cpu")
    done = _run(trainer, steps, output)

    result = {
        "output": str(output),
        "steps": done,
        "frames_read": sample.frames_read,
        "frames_trained_on": sum(map(len, sample.sources)),
        "frames_aside": len(sample.aside),
        "model_bytes": len(trainer.best),
        "before": _coded_bits(sample.aside, _START, 0.0),
        "after": _coded_bits(
            sample.aside, output, len(trainer.best) / messages_a_copy(sample.period)
        ),
    }
    print(json.dumps(result) if as_json else _report(result))
    if done < steps:
        raise typer.Exit(_INTERRUPTED)


def _choose_config(preset: str | None, changes: list[str]) -> Config | None:
    if preset is None and not changes:
        return None
    if preset not in PRESETS:
        raise ModelError(f"--preset is {preset!r}; expected one of {', '.join(PRESETS)}")
    names = [field.name for field in fields(Config)]
    values: dict[str, Any] = {}
    for name, _, value in (change.partition("=") for change in changes):
        if name not in names:
            raise ModelError(f"--set names {name!r}; expected one of {', '.join(names)}")
        values[name] = int(value) if value.isdecimal() else value
    return replace(PRESETS[preset], **values)


def _run(trainer: "Trainer", steps: int, output: Path) -> int:
    """Train, saving each new best; returns the steps taken."""
    from rich.console import Console
    from rich.progress import Progress

    def save() -> None:
        partial = output.with_name(f"{output.name}.partial")
        partial.write_bytes(trainer.best)
        partial.replace(output)

    done = 0
    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task("Training", total=steps)
        try:
            for done, is_best in enumerate(trainer.run(), 1):
                progress.advance(task)
                if is_best:
                    save()
                    progress.console.print(f"step {done}: {trainer.best_bits:.3f} bits a class")
        except KeyboardInterrupt:
            trainer.check()
    save()
    return done


def _coded_bits(clouds: "list[Cloud]", model: str | Path, travel: float) -> dict[str, float]:
    """Bits a point of the reflectance and of the whole frame, from frames that decode.

    Both count the `travel` bytes a frame that sending the model takes.
    """
    from serlic_ros import codec

    frames = [codec.encode(cloud, model=model) for cloud in clouds]
    for frame in frames:
        codec.decode(frame)
    infos = [codec.describe(frame) for frame in frames]
    reflectance = sum(
        info.bytes_by_field[info.modelled_field] for info in infos if info.modelled_field
    )
    points = sum(info.points for info in infos)
    sizes = {"reflectance": reflectance, "frame": sum(map(len, frames))}
    return {name: 8 * (size + travel * len(frames)) / points for name, size in sizes.items()}


def _report(result: dict[str, Any]) -> str:
    lines = [
        "Wrote {output} after {steps} steps on {frames_trained_on} frames.".format(**result),
        f"Coded bits a point on {result['frames_aside']} frames kept aside, {_START} -> new,",
        f"with the new model's {result['model_bytes']:,} bytes sent once a second:",
    ]
    for name, before in result["before"].items():
        after = result["after"][name]
        lines.append(f"  {name:<12} {before:6.3f} -> {after:6.3f}  ({after / before - 1:+.1%})")
    if result["after"]["frame"] >= result["before"]["frame"]:
        lines.append(f"That is no gain: stay with {_START}, or train on more frames.")
    return "\n".join(lines)

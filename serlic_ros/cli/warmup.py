"""`serlic warmup`."""

import time
from typing import Annotated

import typer


def warmup(
    model: Annotated[
        list[str] | None,
        typer.Option(help="A shipped model, a path or none; may repeat.", show_default="general"),
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Compile the codec's kernels into the cache, so that nodes start quickly.

    Run it after installing, or as a step of a container image: serlic warmup
    """
    from serlic_ros import codec, preview

    for name in model or ["general"]:
        print(f"Loading the kernels for {name}; the first run compiles them...", flush=True)
        start = time.perf_counter()
        codec.warmup(name, device)
        preview.warmup()
        print(f"Ready in {time.perf_counter() - start:.1f} s")

"""`serlic bench`."""

import json
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from serlic_ros.errors import SerlicError

PLOT_TYPES = (".png", ".svg", ".pdf")
VOXELS = (0.05, 0.1, 0.2, 0.4)


def bench(
    files: Annotated[
        list[Path], Argument(help="Scans, bags or folders; each gets its own table.", exists=True)
    ],
    model: Annotated[
        list[str] | None,
        Option(help="A shipped model, a path or none; may repeat.", show_default="general"),
    ] = None,
    precision: Annotated[float, Option(help="The grid for x, y, z; 0 is exact.")] = 0.001,
    topic: Annotated[str | None, Option(help="The bags' topic.", show_default="all")] = None,
    device: Annotated[str, Option(help="Where the network runs: auto, cpu or cuda.")] = "auto",
    max_frames: Annotated[int, Option(help="Frames to take from each input.", min=1)] = 50,
    repeat: Annotated[
        int, Option(help="Timings of each frame and stream; the median counts.", min=1)
    ] = 3,
    preview: Annotated[
        bool, Option("--preview", help="Measure the preview instead: bytes against error.")
    ] = False,
    voxel: Annotated[
        list[float] | None,
        Option(help="A size for --preview; may repeat.", show_default="0.05, 0.1, 0.2, 0.4"),
    ] = None,
    json_path: Annotated[
        Path | None, Option("--json", help="Save the figures here.", dir_okay=False)
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Save a plot here: .png, .svg or .pdf.", dir_okay=False)
    ] = None,
) -> None:
    """Round-trip your clouds, and compare size and speed with zstd, pcodec, LAZ and Draco.

    Example: serlic bench drive.mcap --model general --model none --plot bench.png
    """
    for path in (json_path, plot):
        if path and not path.parent.is_dir():
            raise typer.BadParameter(f"cannot write {path}: no folder {path.parent}")
    if plot and plot.suffix.lower() not in PLOT_TYPES:
        raise typer.BadParameter(f"--plot must end in {' or '.join(PLOT_TYPES)}, got {plot}")
    if voxel and not preview:
        raise typer.BadParameter("--voxel needs --preview")
    try:
        from serlic_ros.bench.measure import describe_machine, measure
        from serlic_ros.bench.plot import save_plot, save_preview_plot
    except ModuleNotFoundError as error:
        raise SerlicError(f'{error}; in the checkout, run: pip install ".[bench]"') from None
    from rich.console import Console

    from serlic_ros.bench.ours import Ours
    from serlic_ros.bench.preview import DRACO, PreviewBenchmark, measure_preview
    from serlic_ros.bench.results import Benchmark
    from serlic_ros.bench.tables import print_preview, print_result
    from serlic_ros.cloud import Cloud
    from serlic_ros.io import read

    console = Console(markup=False, highlight=False, emoji=False)
    inputs = ((str(path), list[Cloud](islice(read(path, topic), max_frames))) for path in files)
    report: Any
    if preview:
        report = PreviewBenchmark(describe_machine())
        console.print(report.machine)
        for name, clouds in inputs:
            report.inputs.append(measure_preview(name, clouds, sorted(voxel or VOXELS), repeat))
            print_preview(report.inputs[-1], console)
        checks = [row.is_exact or row.codec == DRACO for each in report.inputs for row in each.rows]
    else:
        report = Benchmark(describe_machine(), precision)
        console.print(f"{report.machine}; precision {precision:g}")
        models = [Ours(name, precision, device) for name in model or ["general"]]
        for name, clouds in inputs:
            report.inputs.append(measure(name, clouds, models, precision, repeat))
            print_result(report.inputs[-1], console)
        checks = [row.is_peer or not row.loses for each in report.inputs for row in each.codecs]
    if json_path:
        json_path.write_text(json.dumps(asdict(report), indent=2) + "\n")
    if plot:
        (save_preview_plot if preview else save_plot)(report, plot)
    if not all(checks):
        raise SerlicError("a frame did not survive the round trip; see above")

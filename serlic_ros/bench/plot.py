"""Size against time, or for the preview against error. Each input has a row of panels."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from serlic_ros.bench.preview import ALONE, DRACO, STREAM, PreviewBenchmark
from serlic_ros.bench.results import Benchmark

OUR_COLOURS = ("tab:red", "tab:orange", "tab:pink", "tab:purple", "tab:brown")
PEER_MARKERS = {"zstd": "s", "pcodec": "^", "LAZ": "D", "Draco": "v"}


def save_plot(report: Benchmark, path: Path) -> None:
    figure = Figure(figsize=(10, 0.6 + 3.4 * len(report.inputs)), layout="constrained")
    figure.suptitle(f"Precision {report.precision:g}; {report.machine}", fontsize="medium")
    grid = figure.subplots(len(report.inputs), 2, sharey="row", squeeze=False)
    for result, panels in zip(report.inputs, grid, strict=True):
        for direction, panel in zip(("encode", "decode"), panels, strict=True):
            for number, row in enumerate(result.codecs):
                panel.scatter(
                    getattr(row, direction).frame_ms,
                    row.bits_per_point,
                    label=f"{row.codec}: {row.bits_per_point:.1f}",
                    marker=PEER_MARKERS.get(row.codec, "o"),
                    color="slategray" if row.is_peer else OUR_COLOURS[number % len(OUR_COLOURS)],
                )
            _set_title(panel, result.input)
            panel.set_xlabel(f"{direction}, ms a frame (serlic pipelined)")
            panel.set_xlim(0, 1.05 * panel.get_xlim()[1])
            panel.grid(alpha=0.3)
        panels[0].set_ylim(0, 1.05 * panels[0].get_ylim()[1])
        panels[0].set_ylabel("bits a point")
        panels[1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(path, dpi=120)


def save_preview_plot(report: PreviewBenchmark, path: Path) -> None:
    figure = Figure(figsize=(6.5, 4 * len(report.inputs)), layout="constrained")
    panels = figure.subplots(len(report.inputs), squeeze=False)[:, 0]
    for result, panel in zip(report.inputs, panels, strict=True):
        for codec, colour in zip(
            (STREAM, ALONE, DRACO), [*OUR_COLOURS[:2], "slategray"], strict=True
        ):
            rows = [row for row in result.rows if row.codec == codec]
            errors, sizes = [row.rms_error for row in rows], [row.geometry_bytes for row in rows]
            panel.loglog(
                errors, sizes, marker=PEER_MARKERS.get(codec, "o"), color=colour, label=codec
            )
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
        _set_title(panel, result.input)
        panel.set(xlabel="RMS error, in the cloud's units", ylabel="bytes of geometry a frame")
        panel.grid(alpha=0.3)
        panel.legend(frameon=False)
    figure.savefig(path, dpi=120)


def _set_title(panel: Axes, source: str) -> None:
    panel.set_title("/".join(Path(source).parts[-2:]), parse_math=False)

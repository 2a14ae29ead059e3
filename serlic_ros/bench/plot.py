"""Size against time: a row of two panels for each input."""

from pathlib import Path

from matplotlib.figure import Figure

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
            panel.set_title("/".join(Path(result.input).parts[-2:]), parse_math=False)
            panel.set_xlabel(f"{direction}, ms a frame (serlic pipelined)")
            panel.set_xlim(0, 1.05 * panel.get_xlim()[1])
            panel.grid(alpha=0.3)
        panels[0].set_ylim(0, 1.05 * panels[0].get_ylim()[1])
        panels[0].set_ylabel("bits a point")
        panels[1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(path, dpi=120)

"""One frame as a PNG."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from serlic_ros import codec
from serlic_ros.cloud import Cloud
from serlic_ros.errors import CloudError
from serlic_ros.preview import PreviewInfo
from serlic_ros.view.bits import Costs, measure_costs
from serlic_ros.view.points import COLOURS, Drawable, find_returns, usual_range

_COST_COLOURS = "plasma"
_ROWS, _COLUMNS, _LARGEST_GAP = 192, 720, 12  # pixels of a range image


def save_picture(
    cloud: Cloud, path: Path, coding: codec.Encoder | PreviewInfo, title: str = ""
) -> Costs:
    """Draw the cloud from above and as range images, with what `coding` spends on its parts."""
    returns = find_returns(cloud)
    if not len(returns.places):
        raise CloudError("the cloud has no points to draw")
    images = {
        "shade": (returns.shade, returns.shade_name, COLOURS),
        "range": (np.linalg.norm(returns.xyz, axis=0), "range", "viridis"),
    }
    if isinstance(coding, PreviewInfo):
        by_field = {name: 8 * size / coding.points for name, size in coding.bytes_by_field.items()}
        costs = Costs(precision=coding.voxel, by_field=by_field, by_return=np.zeros(0))
    else:
        costs = measure_costs(cloud, returns, coding)
        images["bits"] = costs.by_return, "bits a return", _COST_COLOURS
    with style.context("dark_background"), rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure((13, 9.5), dpi=100, layout="constrained")
        rows: list[Any] = [["above", "fields"], *([key, key] for key in images)]
        axes = figure.subplot_mosaic(
            rows,
            height_ratios=[3.2] + [1] * len(images),
            width_ratios=[3, 1],
        )
        figure.suptitle(f"{title}\n{len(returns.places):,} returns".strip())
        _draw_from_above(axes["above"], returns)
        _draw_fields(axes["fields"], costs, "precision" if "bits" in images else "voxel")
        for key, image in images.items():
            _draw_range_image(axes[key], returns, *image)
        axes[[*images][-1]].set_xlabel("azimuth (degrees)")
        axes["shade"].set_title("As the sensor sees it", loc="left")
        if "bits" in images:
            coded = "xyz" if returns.shade_name == "z" else f"xyz and {returns.shade_name}"
            axes["bits"].set_title(f"Where the bits go: {coded}", loc="left")
        figure.savefig(path, format="png")
    return costs


def _draw_from_above(axes: Axes, returns: Drawable) -> None:
    x, y, _ = returns.xyz[:, order := np.argsort(returns.xyz[2])]
    low, high = usual_range(returns.shade)
    axes.scatter(x, y, 0.8, returns.shade[order], cmap=COLOURS, vmin=low, vmax=high, linewidths=0)
    (left, right), (bottom, top) = usual_range(x), usual_range(y)
    half = 0.55 * max(top - bottom, (right - left) / 2)  # of the height; the panel is twice as wide
    axes.set_xlim((left + right) / 2 + np.array([-2, 2]) * half)
    axes.set_ylim((bottom + top) / 2 + np.array([-1, 1]) * half)
    axes.set(aspect="equal", xlabel="x", ylabel="y")
    axes.set_title(f"From above, by {returns.shade_name}", loc="left")


def _draw_fields(axes: Axes, costs: Costs, setting: str) -> None:
    names = sorted(costs.by_field, key=costs.by_field.__getitem__)[-12:]
    bars = axes.barh(names, [costs.by_field[name] for name in names], color="#f89540")
    axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.margins(x=0.2)
    total = sum(costs.by_field.values())
    axes.set_title(f"{total:.2f} bits a point, at {setting} {costs.precision:g}", loc="left")


def _draw_range_image(
    axes: Axes, returns: Drawable, values: np.ndarray, label: str, colours: str
) -> None:
    azimuth, elevation = returns.directions()
    bins = _ROWS, _COLUMNS
    counts, rows, columns = np.histogram2d(elevation, azimuth, bins)
    sums = np.histogram2d(elevation, azimuth, bins, weights=values)[0]
    image = np.divide(sums, counts, out=np.full(bins, np.nan), where=counts > 0)
    # Each pixel without a return takes that of the scan line below it.
    spacing = _ROWS * np.count_nonzero(counts.any(axis=0)) / np.count_nonzero(counts)
    for _ in range(min(round(1.5 * spacing), _LARGEST_GAP)):
        image[1:] = np.where(np.isnan(image[1:]), image[:-1], image[1:])
    low, high = usual_range(values)
    extent = columns[0], columns[-1], rows[0], rows[-1]
    shown = axes.imshow(
        image, colours, vmin=low, vmax=high, origin="lower", extent=extent, aspect="auto"
    )
    axes.invert_xaxis()  # azimuth grows to the left
    axes.set_ylabel("elevation")
    axes.figure.colorbar(shown, label=label, pad=0.01, aspect=8)

"""An evaluation as a PNG: the loss curve, one grid above its reconstruction, and its latent."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from serlic_ros.bev.evaluation import Evaluation
from serlic_ros.bev.grid import CHANNELS
from serlic_ros.bev.model import Autoencoder, CurvePoint


def save_picture(
    path: Path, model: Autoencoder, grids: np.ndarray, result: Evaluation, sample: int, title: str
) -> None:
    spec = model.design.layout
    with style.context("dark_background"), rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure((13, 7.6), dpi=90, layout="constrained")
        figure.suptitle(f"{title}, sample {sample}: {spec}")
        rows = figure.add_gridspec(2, height_ratios=[1, 2])
        upper, lower = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
        curve, bars = upper.subplots(1, 2, width_ratios=[1, 2])
        _draw_curve(curve, model.curve)
        bars.bar(range(model.design.latent), result.latents[sample])
        bars.set(title=f"The latent: {model.design.latent} numbers", xmargin=0.01)

        axes = lower.subplots(2, len(CHANNELS), sharex=True, sharey=True)
        pairs = np.stack([grids[sample], result.restored[sample]], axis=1)
        for name, pair, column in zip(CHANNELS, pairs, axes.T, strict=True):
            highest = max(pair.max(), 0.1)
            for image, panel in zip(pair, column, strict=True):
                extent = (*spec.x_range, *spec.y_range)
                panel.imshow(image, "magma", vmin=0, vmax=highest, origin="lower", extent=extent)
            kind = "sparse" if result.scores.channels[name].is_sparse else "dense"
            column[0].set_title(f"{name} ({kind})\n0 to {highest:.2f}")
            column[1].set_xlabel("x (m)")
        axes[0, 0].set_ylabel("original\ny (m)")
        axes[1, 0].set_ylabel("reconstruction\ny (m)")
        figure.savefig(path, format="png")


def _draw_curve(axes: Axes, curve: list[CurvePoint]) -> None:
    epochs, training, held_out = np.array(curve, float).reshape(-1, 3).T
    axes.plot(epochs, training, ".-", label="training, augmented")
    if np.isfinite(held_out).any():
        axes.plot(epochs, held_out, ".-", label="held out")
    axes.set(title="Loss", xlabel="epoch")
    axes.legend()

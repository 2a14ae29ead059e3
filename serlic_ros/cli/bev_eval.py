"""`serlic bev eval`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from serlic_ros.bev.grid import CHANNELS, Z_MAX, BevError
from serlic_ros.bev.network import DEFAULT_MODEL
from serlic_ros.cli.common import Force, Json, print_json, print_table

if TYPE_CHECKING:
    from serlic_ros.bev.evaluation import Evaluation

_SPARSE_HEADINGS = {
    "precision": "Precision", "recall": "Recall", "f1": "F1", "energy_retention": "Energy",
    "top_k": "Top-K", "contrast": "Contrast", "sparse_mse": "Sparse MSE",
}  # fmt: skip


def evaluate(
    source: Annotated[
        Path, Argument(metavar="IN", help="A data file, a bag, a scan file or a folder of them.")
    ],
    model: Annotated[
        list[str] | None,
        Option(help="A shipped model or a path; may repeat.", show_default=DEFAULT_MODEL),
    ] = None,
    baselines: Annotated[
        Path | None, Option(help="Add PCA and the mean grid, fitted to this training input.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .png of the first model to write.")
    ] = None,
    sample: Annotated[int, Option(min=0, help="The grid to draw.")] = 0,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Score models on grids that they have not seen, and draw a report."""
    if output and output.suffix.lower() != ".png":
        raise BadParameter(f"--output must end in .png, got {output}")
    from serlic_ros.bev import evaluation
    from serlic_ros.bev.baselines import fit_mean, fit_pca
    from serlic_ros.bev.model import load_model
    from serlic_ros.bev.sources import load_grids
    from serlic_ros.io.output import check_free, staged

    if output:
        check_free(output, force)
    models = {name: load_model(name) for name in model or [DEFAULT_MODEL]}
    first_name, first = next(iter(models.items()))
    design = first.design
    for name, other in models.items():
        if other.design.layout != design.layout:
            raise BevError(f"{name} is for {other.design.layout}, and {first_name} is not")
    grids = load_grids([source], design.layout)[0].grids
    if sample >= len(grids):
        raise BevError(f"{source}: there is no sample {sample}; it has {len(grids)}, from 0")

    codecs: dict[str, evaluation.Codec] = {**models}
    if baselines:
        (training,) = load_grids([baselines], design.layout)
        codecs |= {"PCA": fit_pca(training, design.latent), "mean grid": fit_mean(training)}
    results = {name: evaluation.evaluate(codec, grids, design) for name, codec in codecs.items()}
    if output:
        from serlic_ros.bev.picture import save_picture

        title = f"{Path(first_name).name} on {source.resolve().name}"
        with staged(output, force) as draft:
            save_picture(draft, first, grids, results[first_name], sample, title)

    scored = [describe(name, result) for name, result in results.items()]
    if as_json:
        print_json({"output": output and str(output), "grids": len(grids), "models": scored})
        return
    print_summary(scored, f"{len(grids)} grids", design.obstacle_z)
    _print_channels(scored[0])
    if output:
        print(f"\nWrote {output}")


def describe(name: str, result: "Evaluation") -> dict[str, Any]:
    times = {"encode_ms": result.encode_ms, "decode_ms": result.decode_ms}
    return {"model": name, "latent": result.latents.shape[1], **times, **asdict(result.scores)}


def print_summary(scored: list[dict[str, Any]], grids: str, obstacle_z: float) -> None:
    print(f"On {grids}, where an obstacle is a cell with a point above z = {obstacle_z:g}:")
    columns = {
        row["model"].removesuffix(".safetensors"): {
            "Latent": str(row["latent"]),
            "MSE": f"{row['mse']:.4f}",
            "RMSE": f"{row['rmse']:.3f}",
            **_sparse_cells(row["channels"][CHANNELS[Z_MAX]]["obstacles"]),
            "Encode ms": f"{row['encode_ms']:.2f}",
            "Decode ms": f"{row['decode_ms']:.2f}",
        }
        for row in scored
    }
    _print_columns(columns)


def _print_channels(scored: dict[str, Any]) -> None:
    print(f"\nEach channel of {scored['model']}:")
    columns = {
        name: {
            "Kind": "sparse" if row["is_sparse"] else "dense",
            "Threshold": f"{row['threshold']:.3f}",
            "Above it": f"{row['obstacle_share']:.1%}",
            "MSE": f"{row['mse']:.4f}",
            **_sparse_cells(row["obstacles"] if row["is_sparse"] else None),
        }
        for name, row in scored["channels"].items()
    }
    _print_columns(columns)


def _sparse_cells(scores: dict[str, float | None] | None) -> dict[str, str]:
    values = {heading: (scores or {}).get(name) for name, heading in _SPARSE_HEADINGS.items()}
    return {heading: "-" if value is None else f"{value:.3f}" for heading, value in values.items()}


def _print_columns(columns: dict[str, dict[str, str]]) -> None:
    """A row for each figure: they are too many to stand side by side in a terminal."""
    figures = next(iter(columns.values()))
    rows = [[figure, *(column[figure] for column in columns.values())] for figure in figures]
    print_table(["", *columns], rows)

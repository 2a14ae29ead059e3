"""`serlic bev project` and `serlic bev scenes`, which write data files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from serlic_ros.bev.grid import BevError, GridSpec
from serlic_ros.cli.common import Force, Json, print_json

if TYPE_CHECKING:
    import numpy as np

_TIMES = "A scan took {scan_ms:.1f} ms, of which {odometry_ms:.1f} ms for the sensor's own movement"


def _range_option(axis: str) -> Any:
    low, high = getattr(GridSpec, f"{axis}_range")
    return Option(
        metavar="LOW HIGH", help=f"The limits of {axis}.", show_default=f"{low:g} {high:g}"
    )


Target = Annotated[Path, Argument(metavar="OUT", help="The .json data file to write.")]
Size = Annotated[int | None, Option(help="Cells a side: 16, 32, 64 or 128.", show_default="64")]
XRange = Annotated[tuple[float, float] | None, _range_option("x")]
YRange = Annotated[tuple[float, float] | None, _range_option("y")]
ZRange = Annotated[tuple[float, float] | None, _range_option("z")]


def project(
    source: Annotated[
        Path, Argument(metavar="IN", help="A bag, a scan file, a folder of them, or a data file.")
    ],
    target: Target,
    topic: Annotated[str | None, Option(help="The bag's topic.", show_default="all")] = None,
    size: Size = None,
    x_range: XRange = None,
    y_range: YRange = None,
    z_range: ZRange = None,
    z_offset: Annotated[float, Option(help="Added to every height.")] = 0.0,
    max_intensity: Annotated[
        float, Option(help="The intensity of full reflectivity.", show_default="1, 255 or 65535")
    ] = 0.0,
    motion: Annotated[bool, Option(help="Compare each scan with the one before.")] = True,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn scans into six-channel grids seen from above."""
    from serlic_ros.bev.datafile import read_grids
    from serlic_ros.bev.projector import Projector
    from serlic_ros.bev.sources import Projection, is_data_file

    given = _given(size=size, x_range=x_range, y_range=y_range, z_range=z_range)
    if is_data_file(source):
        spec, grids = read_grids(source)
        if replace(spec, **given) != spec or topic or z_offset or max_intensity or not motion:
            raise BevError(f"{source} already holds grids, of {spec}; project the scans again")
        _report(_write(target, spec, grids, force), as_json)
        return
    spec = GridSpec(**given)
    scans = Projection(source, topic, lambda: Projector(spec, z_offset, max_intensity, motion))
    result = _write(target, spec, scans, force)
    times = scans.milliseconds()
    _report(result | {"with_motion": scans.compared} | times, as_json)
    if not as_json:
        print(f"{scans.compared} lined up with the scan before, and have a motion channel")
        if times:
            print(_TIMES.format(**times))


def scenes(
    target: Target,
    count: Annotated[int, Option(min=1, help="Grids to make; the five types take turns.")] = 100,
    seed: Annotated[int, Option(min=0)] = 0,
    size: Size = None,
    x_range: XRange = None,
    y_range: YRange = None,
    z_range: ZRange = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make grids of synthetic roads, curves, intersections, obstacles and empty fields."""
    import numpy as np

    from serlic_ros.bev.synthetic import synthetic_grids

    spec = GridSpec(**_given(size=size, x_range=x_range, y_range=y_range, z_range=z_range))
    grids = synthetic_grids(count, spec, np.random.default_rng(seed))
    _report(_write(target, spec, grids, force), as_json)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _write(
    target: Path, spec: GridSpec, grids: "Iterable[np.ndarray]", force: bool
) -> dict[str, Any]:
    from serlic_ros.bev.datafile import write_grids
    from serlic_ros.io.output import staged

    if target.suffix.lower() != ".json":
        raise BadParameter(f"OUT must end in .json, got {target}")
    with staged(target, force) as draft:
        count = write_grids(draft, spec, grids)
    return {"output": str(target), "grids": count, "layout": str(spec)}


def _report(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        noun = "grid" if result["grids"] == 1 else "grids"
        print("Wrote {output}: {grids} {noun} of {layout}".format(**result, noun=noun))

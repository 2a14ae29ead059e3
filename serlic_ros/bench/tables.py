"""One input's results, for the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from serlic_ros.bench.preview import PreviewResult
from serlic_ros.bench.results import CodecResult, InputResult


def print_result(result: InputResult, console: Console) -> None:
    console.print(
        f"\n{result.input}: {result.frames} frames of {result.points_per_frame:,.0f} points",
        style="bold",
    )
    console.print(_comparison(result.codecs))
    console.print(_pipelines([row for row in result.codecs if not row.is_peer]))
    for row in result.codecs:
        if len(row.bits_by_field) > 1:
            parts = ", ".join(f"{name} {bits:.2f}" for name, bits in row.bits_by_field.items())
            console.print(f"{row.codec}, bits a point: {parts}")
    for row in result.codecs:
        if row.loses:
            console.print(f"{row.codec} loses: {'; '.join(row.loses)}")
    _print_skipped(result.skipped, console)


def print_preview(result: PreviewResult, console: Console) -> None:
    console.print(f"\n{result.input}: {result.frames} frames", style="bold")
    table = _table(
        "a frame", "voxel", "voxels", "RMS\nerror", "xyz\nbytes", "all\nbytes", "encode\nCPU ms",
        "decode\nCPU ms", "check",
    )  # fmt: skip
    for row in result.rows:
        table.add_row(
            row.codec,
            f"{row.voxel:g}",
            _number(row.voxels, 0),
            f"{row.rms_error:.3g}",
            *(_number(size, 0) for size in (row.geometry_bytes, row.frame_bytes)),
            *map(_number, (row.encode_ms, row.decode_ms)),
            "ok" if row.is_exact else "FAILED",
        )
    console.print(table)
    if result.laz_encode_ms is not None:
        console.print(f"LAZ encodes a whole cloud in {result.laz_encode_ms:.1f} CPU ms")
    _print_skipped(result.skipped, console)


def _print_skipped(reasons: dict[str, str], console: Console) -> None:
    for peer, reason in reasons.items():
        console.print(f"{peer} did not run: {reason}")


def _comparison(rows: list[CodecResult]) -> Table:
    table = _table(
        "one frame\nalone", "bits a\npoint", "ratio", "encode\nms", "encode\nCPU ms", "decode\nms",
        "decode\nCPU ms", "peak\nMB", "check",
    )  # fmt: skip
    for row in rows:
        times = [ms for t in (row.encode, row.decode) for ms in (t.latency_ms, t.cpu_ms)]
        verdict = ("lossy" if row.is_peer else "FAILED") if row.loses else "ok"
        size = (_number(row.bits_per_point, 2), _number(row.ratio, 2))
        table.add_row(row.codec, *size, *map(_number, times), _number(row.peak_mb, 0), verdict)
    return table


def _pipelines(rows: list[CodecResult]) -> Table:
    table = _table(
        "pipelined", "stages\nms", "ms a\nframe", "frames a\nsecond", "time /\nLAZ's", "peak\nMB"
    )
    for row in rows:
        for direction, timing in (("encode", row.encode), ("decode", row.decode)):
            table.add_row(
                f"{row.codec}, {direction}",
                " + ".join(map(_number, timing.stage_ms)),
                _number(timing.frame_ms),
                _number(1000 / timing.frame_ms),
                _number(timing.ratio_to_laz, 2),
                _number(timing.pipelined_peak_mb, 0),
            )
    return table


def _table(first: str, *others: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, padding=(0, 0, 0, 1), pad_edge=False)
    table.add_column(first, overflow="fold")
    for heading in others:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _number(value: float | None, decimals: int = 1) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"

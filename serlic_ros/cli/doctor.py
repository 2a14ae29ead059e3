"""`serlic doctor`."""

import textwrap
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from serlic_ros.cli.common import Json, Model, Status, print_json
from serlic_ros.doctor.finding import Finding

_MARGIN, _WIDTH = 19, 100


def doctor(
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[IN]",
            help="A bag or scan of your sensor, to time.",
            show_default="a simulated scan",
            exists=True,
        ),
    ] = None,
    topic: Annotated[
        str | None, typer.Option(help="The bag's topic.", show_default="the first")
    ] = None,
    model: Model = "general",
    as_json: Json = False,
) -> None:
    """Check the install and this machine, and say what sensor rate it can carry.

    Example: serlic doctor drive.mcap --topic /points
    """
    findings = []
    for finding in _examine(source, topic, model):
        findings.append(finding)
        if not as_json:
            _print(finding)
    if as_json:
        print_json({"findings": [asdict(finding) for finding in findings]})
    if any(finding.is_fault for finding in findings):
        raise typer.Exit(Status.FAILED)


def _examine(source: Path | None, topic: str | None, model: str) -> Iterator[Finding]:
    from serlic_ros.doctor import install, machine
    from serlic_ros.nodes.common import buffers

    yield (packages := install.check_packages())
    yield install.check_ros()
    if packages.is_fault:
        return
    yield machine.check_cpu(machine.kernel_features())
    for finding in install.check_codec(model):
        yield finding
        if finding.is_fault:
            return

    from serlic_ros.doctor import speed

    sensor = speed.recorded_sensor(source, topic) if source else speed.simulated_sensor()
    largest = max(len(cloud.data) for cloud in sensor.clouds)
    yield machine.check_socket_buffer(buffers.granted_buffer(), largest)
    yield machine.check_shared_memory(buffers.free_shared_memory())
    rates = {name: speed.measure(sensor, name) for name in dict.fromkeys((model, "none"))}
    yield speed.check_speed(sensor, model, rates[model], rates["none"])


def _print(finding: Finding) -> None:
    lines = [
        line
        for paragraph in f"{finding.state}\n{finding.advice}".splitlines()
        for line in textwrap.wrap(
            paragraph, _WIDTH - _MARGIN, break_long_words=False, break_on_hyphens=False
        )
    ]
    heading = f"{finding.verdict:8}{finding.subject}".ljust(_MARGIN)
    print(heading + f"\n{' ' * _MARGIN}".join(lines), flush=True)

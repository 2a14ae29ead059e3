"""Play clouds through the encoder and decoder nodes, check what returns, and print the figures."""

import argparse
import math
import os
import sys
from contextlib import ExitStack
from itertools import islice

import numpy as np

from serlic_ros.cloud import Cloud
from serlic_ros.errors import ReadError, SerlicError
from serlic_ros.io import read
from serlic_ros.nodes.demo.player import Player, spin_until
from serlic_ros.nodes.demo.processes import NodeProcess, local_ros, node_command
from serlic_ros.simulate import scan

SIMULATED_FRAMES = 20
START_SECONDS = 900  # enough to compile the kernels on a small board


def main() -> int:
    options = _parse_arguments()
    try:
        with local_ros():
            return _demo(options)
    except SerlicError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parse_arguments() -> argparse.Namespace:
    def positive(text: str) -> float:
        if not 0 < float(text) < math.inf:
            raise argparse.ArgumentTypeError(f"expected a positive number, got {text}")
        return float(text)

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--input", help="a scan, a bag or a folder of them (default: simulated scans)")
    add("--topic", help="the bag's topic to play (default: every PointCloud2 topic)")
    add("--rate", type=positive, default=10.0, help="clouds a second (default: %(default)s)")
    add("--seconds", type=positive, default=5.0, help="time to play (default: %(default)s)")
    add("--precision", type=float, help="grid for x, y, z (default: chosen for each cloud)")
    add("--model", default="general", help="a name, a path or none (default: %(default)s)")
    add("--mbps", type=positive, help="view the limited topic, with this max_mbps")
    return parser.parse_args()


def _demo(options: argparse.Namespace) -> int:
    frames = math.ceil(options.rate * options.seconds)
    topic = "points/serlic_limited" if options.mbps else "points/serlic"
    player = Player(_load(options, frames), f"/serlic_demo_{os.getpid()}", topic)
    precision = "auto" if options.precision is None else options.precision
    parameters = {
        "encoder": {"precision": precision, "model": options.model, "max_mbps": options.mbps or 0},
        "decoder": {"model": options.model, "remap": {"points/serlic": topic}},
    }
    with ExitStack() as stack:
        stack.callback(player.destroy_node)
        nodes = {}
        for name, values in parameters.items():
            command = node_command(name, player.get_namespace(), **values)
            nodes[name] = stack.enter_context(NodeProcess(command))
            _await_ready(player, name, nodes[name])
        player.connect()
        memory: list[dict[str, float]] = []
        player.create_timer(
            options.seconds / 10.1,  # so that the last comes before the end
            lambda: memory.append({k: v.megabytes() for k, v in nodes.items() if v.status is None}),
        )
        player.play(frames, options.rate)
        node_rows = {}
        for name, node in nodes.items():
            if node.status is not None:
                raise SerlicError(f"the {name} ended early, with status {node.status}")
            trace = " ".join(f"{sample[name]:.0f}" for sample in memory[:10])
            node_rows[name] = (
                f"ready in {node.ready_after:.1f} s; peak memory {node.megabytes('VmHWM'):.0f} MB, "
                f"and by tenths of the run {trace}"
            )
        problems = [f"the {name} did not stop cleanly" for name in nodes if nodes[name].stop()]

    if len(player.arrivals) * len(player.sizes) == 0:
        raise SerlicError(f"none of the {player.sent} clouds came back")
    print()
    for label, text in (_figures(player) | _previews(player, options.seconds) | node_rows).items():
        print(f"  {label:<9}{text}")
    problems += player.mismatches(options.precision)
    verdict = f"OK: all {len(player.arrivals)} returned clouds match their originals"
    print("\n" + ("\n".join(f"FAILED: {problem}" for problem in problems) or verdict))
    return 1 if problems else 0


def _load(options: argparse.Namespace, frames: int) -> list[Cloud]:
    clouds: list[Cloud]
    if options.input:
        clouds, origin = list(islice(read(options.input, options.topic), frames)), options.input
    else:
        clouds = [scan(frame=number) for number in range(min(frames, SIMULATED_FRAMES))]
        origin = "the simulator (simulated scans: real ones compress differently)"
    points = np.mean([cloud.height * cloud.width for cloud in clouds])
    if not points:
        raise ReadError(f"{origin}: the clouds hold no points")
    print(f"Looping {len(clouds)} clouds of {points:,.0f} points from {origin}", flush=True)
    return clouds


def _await_ready(player: Player, name: str, node: NodeProcess) -> None:
    spin_until(player, lambda: node.ready_after or node.status is not None, START_SECONDS)
    if not node.ready_after:
        raise SerlicError(f"the {name} did not start; its log is above")


def _figures(player: Player) -> dict[str, str]:
    raw = sum(len(cloud.data) for cloud, _ in player.sizes)
    points = sum(cloud.height * cloud.width for cloud, _ in player.sizes)
    coded = sum(size for _, size in player.sizes)
    back, span = len(player.arrivals), player.arrivals[-1] - player.arrivals[0]
    median, high, worst = np.percentile(player.latencies, [50, 95, 100]) * 1000
    return {
        "frames": f"{player.sent} sent, {back} returned, {player.sent - back} lost",
        "ratio": f"{raw / coded:.2f} to 1, {8 * coded / max(points, 1):.2f} bits a point",
        "rate": f"{(back - 1) / span:.1f} clouds a second" if span else "needs two clouds",
        "latency": f"median {median:.0f} ms, 95th percentile {high:.0f} ms, worst {worst:.0f} ms",
    }


def _previews(player: Player, seconds: float) -> dict[str, str]:
    if not player.voxels:
        return {}
    mbps = 8e-6 * sum(size for _, size in player.sizes) / seconds
    return {
        "preview": f"{len(player.voxels)} frames, {mbps:.2f} Mbit/s, voxels of "
        f"{100 * np.median(player.voxels):.1f} cm near the sensor"
    }

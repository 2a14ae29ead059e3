"""Measure what arrives from a best-effort driver, and over bad links. See `make links`."""

import argparse
import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test/support"))

from network import Host, Link, Program, is_permitted, wait, wrong_clouds
from serlic_ros.nodes.common.dds import profile_variable

CEILING, DELAY, LOSS = 100, 0.05, 0.01  # the encoder must find out the link's rate by itself
SETTLE_SECONDS, OUTAGE_SECONDS, FALL_SECONDS = 4, 10, 12
# Without CAP_NET_ADMIN, as users run it, a node's socket buffers stop at the system's limits.
AS_USER = ("setpriv", "--bounding-set=-net_admin")
# With a profile of the user's own the encoder sets nothing, so this shows what its settings buy.
EMPTY_PROFILE = """<profiles><participant profile_name="own" is_default_profile="true">
<rtps/></participant></profiles>"""


class Trial:
    """A driver, the encoder and a recorder on one host; the decoder and a viewer on the other."""

    def __init__(self, robot: Host, base: Host, link: Link, options: argparse.Namespace) -> None:
        self.robot, self.base, self.link, self.seconds = robot, base, link, options.seconds
        self.driver = robot.actor("driver", "best_effort", f"--input={options.input or ''}")
        self.recorder = robot.actor("listener", "points/serlic")
        self.viewer = base.actor("listener", "points/decoded")
        self._limited: Program | None = None

    def node(self, name: str, *arguments: str, **parameters: Any) -> Program:
        host = self.robot if name == "encoder" else self.base
        return host.node(name, *AS_USER, *arguments, **parameters)

    def connect(self) -> None:
        wait(lambda: self.viewer.messages() and self.recorder.messages())
        time.sleep(1)

    def view_limited(self, mbps: float) -> None:
        self.link.mbps, self.link.delay, self.link.loss = mbps, DELAY, LOSS
        self._limited = self.robot.actor("listener", "points/serlic_limited")
        self.node("encoder", max_mbps=CEILING)
        self.node("decoder", remap={"points/serlic": "points/serlic_limited"})
        self.connect()
        time.sleep(SETTLE_SECONDS)

    def voxels(self, start: float = 0, end: float = math.inf) -> dict[float, float]:
        """Near the sensor, by the stamp of each preview."""
        frames = self._limited.messages(start, end) if self._limited else {}
        return {stamp: frame["voxel"] for stamp, frame in frames.items() if frame["voxel"]}

    def delays(self, start: float, end: float) -> dict[float, float]:
        return {stamp: c["at"] - stamp for stamp, c in self.viewer.messages(start, end).items()}

    def shares(self, label: str, seconds: float = 0) -> tuple[float, float]:
        """Measure for a while; returns its start and its end."""
        start, carried = time.time(), self.link.carried
        time.sleep(seconds or self.seconds)
        end = time.time()
        mbps = 8e-6 * (self.link.carried - carried) / (end - start)
        time.sleep(1.5)
        sent, recorded = (len(each.messages(start, end)) for each in (self.driver, self.recorder))
        delays, voxels = self.delays(start, end), self.voxels(start, end)
        text = f"recorded {recorded} of {sent}, viewed {len(delays)}, {mbps:.2f} Mbit/s"
        if delays:
            median, high = 1000 * np.percentile([*delays.values()], [50, 95])
            text += f", late by {median:.0f} ms (95th percentile {high:.0f})"
        if voxels:
            text += f", {len(voxels)} previews at {100 * np.median([*voxels.values()]):.0f} cm"
        say(label, text)
        return start, end

    def resumes(self, label: str) -> None:
        """From now until the viewer has a cloud that was sent after now."""
        start = time.time()
        wait(lambda: self.viewer.messages(start))
        first = min(cloud["at"] for cloud in self.viewer.messages(start).values())
        say(label, f"back after {first - start:.1f} s")


def say(label: str, text: str) -> None:
    print(f"  {label:<24}{text}", flush=True)


@contextmanager
def trial(title: str, options: argparse.Namespace) -> Iterator[Trial]:
    print(title, flush=True)
    with Host() as robot, Host() as base, Link(robot, base) as link:
        yield (run := Trial(robot, base, link, options))
        link.loss = 1
        time.sleep(0.5)  # for what is on the way, so that every log is complete
        wrong = wrong_clouds(run.driver, run.viewer, run.voxels())
    if wrong:
        sys.exit(f"FAILED: {len(wrong)} clouds were wrong")


def thin(options: argparse.Namespace) -> None:
    for mbps in (4, 1):
        with trial(f"The limited topic over {mbps} Mbit/s", options) as run:
            run.view_limited(mbps)
            run.shares("steady")


def fall(options: argparse.Namespace) -> None:
    with trial("The link falls from 10 to 1 Mbit/s, and comes back", options) as run:
        run.view_limited(10)
        detail = np.median([*run.voxels(*run.shares("at 10 Mbit/s", FALL_SECONDS)).values()] or 0)
        run.link.mbps = 1
        start, end = run.shares("at 1 Mbit/s", FALL_SECONDS)
        delays = run.delays(start, end)
        last_late = max((stamp for stamp, delay in delays.items() if delay > 0.5), default=0)
        arrivals = [stamp + delay for stamp, delay in delays.items() if stamp > last_late]
        say("under 500 ms late", f"after {min(arrivals, default=math.inf) - start:.1f} s")
        run.link.mbps = 10
        start, end = run.shares("at 10 Mbit/s again", FALL_SECONDS)
        voxels = run.voxels(start, end)
        fine = [stamp for stamp in run.delays(start, end) if voxels.get(stamp, 0) <= 1.1 * detail]
        say("voxels within 10%", f"after {min(fine, default=math.inf) - start:.1f} s")
        run.link.loss = 1
        run.shares("outage", OUTAGE_SECONDS - 1.5)
        run.link.loss = LOSS
        run.resumes(f"after {OUTAGE_SECONDS} s of outage")


def losses(options: argparse.Namespace) -> None:
    for best_effort in (False, True):
        with trial(f"The full topic over a fast link, best_effort:={best_effort}", options) as run:
            run.node("encoder")
            run.node("decoder", best_effort=best_effort)
            run.connect()
            for run.link.loss in (0, 0.01, 0.05)[best_effort:]:
                run.shares(f"{run.link.loss:.0%} of packets lost", options.seconds / 2)


def restarts(options: argparse.Namespace) -> None:
    with trial("Each node killed and started again", options) as run:
        nodes = {name: run.node(name) for name in ("encoder", "decoder")}
        run.connect()
        for name, node in nodes.items():
            node.stop(signal.SIGKILL)
            run.node(name)
            run.resumes(name)
            run.shares("then", 2)


def drivers(options: argparse.Namespace) -> None:
    with (
        trial("An encoder with Fast DDS's own settings", options) as run,
        NamedTemporaryFile() as xml,
    ):
        Path(xml.name).write_text(EMPTY_PROFILE)
        encoder = run.node("encoder", "env", f"{profile_variable()}={xml.name}")
        wait(lambda: encoder.ready_after and run.driver.messages())
        time.sleep(2)
        run.shares("a best-effort driver", options.seconds / 2)


def main() -> None:
    trials = {run.__name__: run for run in (thin, fall, losses, restarts, drivers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", help="scans or a bag (default: simulated scans)")
    parser.add_argument("--seconds", type=float, default=30, help="for each steady figure")
    parser.add_argument("--only", choices=trials, nargs="+", default=[*trials])
    options = parser.parse_args()
    if not is_permitted():
        sys.exit("error: making network namespaces needs root and iproute2")
    for name in options.only:
        trials[name](options)


if __name__ == "__main__":
    main()

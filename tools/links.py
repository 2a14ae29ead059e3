"""Measure what arrives from a best-effort driver and over bad links. See `make links`."""

import argparse
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "test/support"))

from network import Host, Link, Program, is_permitted, wait, wrong_clouds
from serlic_ros.nodes.common.dds import profile_variable

OUTAGE_SECONDS = 10
# Without CAP_NET_ADMIN, as users run it, a node's socket buffers stop at the system's limits.
AS_USER = ("setpriv", "--bounding-set=-net_admin")
# With a profile of the user's own the encoder sets nothing, so these show what its settings buy.
PROFILE = """<profiles><participant profile_name="own" is_default_profile="true">
<rtps>{}</rtps></participant></profiles>"""
SMALL_BUFFER = """<defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
<listenSocketBufferSize>212992</listenSocketBufferSize>"""


class Trial:
    """A driver, the encoder and a recorder on one host; the decoder and a viewer on the other."""

    def __init__(self, robot: Host, base: Host, link: Link, options: argparse.Namespace) -> None:
        self.robot, self.base, self.link, self.seconds = robot, base, link, options.seconds
        self.driver = robot.actor("driver", "best_effort", f"--input={options.input or ''}")
        self.recorder = robot.actor("listener", "points/serlic")
        self.viewer = base.actor("listener", "points/decoded")

    def shares(self, label: str, seconds: float = 0) -> None:
        start, carried = time.time(), self.link.carried
        time.sleep(seconds or self.seconds)
        end = time.time()
        mbps = 8e-6 * (self.link.carried - carried) / (end - start)
        time.sleep(1.5)
        sent, viewed = len(self.driver.messages(start, end)), self.viewer.messages(start, end)
        delays = [1000 * (cloud["at"] - stamp) for stamp, cloud in viewed.items()]
        print(
            f"  {label:<28}recorded {len(self.recorder.messages(start, end))} of {sent}, viewed "
            f"{len(viewed)}, {mbps:.1f} Mbit/s"
            + (f", median latency {median(delays):.0f} ms" if delays else ""),
            flush=True,
        )

    def resumes(self, label: str) -> None:
        """From now until the viewer has a cloud that was sent after now."""
        start = time.time()
        wait(lambda: self.viewer.messages(start))
        first = min(cloud["at"] for cloud in self.viewer.messages(start).values())
        print(f"  {label:<28}back after {first - start:.1f} s", flush=True)

    def node(self, name: str, *arguments: str, **parameters: Any) -> Program:
        host = self.robot if name == "encoder" else self.base
        return host.node(name, *AS_USER, *arguments, **parameters)

    def connect(self) -> None:
        wait(lambda: self.viewer.messages() and self.recorder.messages())
        time.sleep(1)


@contextmanager
def trial(title: str, options: argparse.Namespace) -> Iterator[Trial]:
    print(title, flush=True)
    with Host() as robot, Host() as base, Link(robot, base) as link:
        yield (started := Trial(robot, base, link, options))
        wrong = wrong_clouds(started.driver, started.viewer)
    if wrong and "max_mbps" not in title:
        sys.exit(f"FAILED: {len(wrong)} clouds were wrong")


def drivers(options: argparse.Namespace) -> None:
    for label, own in (("ours", None), ("a buffer of 208 KB", SMALL_BUFFER), ("Fast DDS's", "")):
        with trial(f"The encoder's settings: {label}", options) as run, NamedTemporaryFile() as xml:
            Path(xml.name).write_text(PROFILE.format(own))
            chosen = [] if own is None else [f"{profile_variable()}={xml.name}"]
            encoder = run.node("encoder", "env", *chosen)
            wait(lambda encoder=encoder: encoder.ready_after and run.driver.messages())
            time.sleep(2)
            run.shares("a best-effort driver")


def losses(options: argparse.Namespace) -> None:
    for best_effort in (False, True):
        with trial(f"Decoder with best_effort:={best_effort}", options) as run:
            run.node("encoder")
            run.node("decoder", best_effort=best_effort)
            run.connect()
            for run.link.loss in (0, 0.01, 0.05):
                run.shares(f"{run.link.loss:.0%} of packets lost")
            run.link.loss = 1
            run.shares("outage", OUTAGE_SECONDS - 1.5)
            run.link.loss = 0
            run.resumes(f"after {OUTAGE_SECONDS} s of outage")


def restarts(options: argparse.Namespace) -> None:
    with trial("Each node killed and started again", options) as run:
        nodes = {name: run.node(name) for name in ("encoder", "decoder")}
        run.connect()
        for name, node in nodes.items():
            node.stop(signal.SIGKILL)
            run.node(name)
            run.resumes(name)
            run.shares("then", 3)


def slow(options: argparse.Namespace) -> None:
    for speed, limit in ((10, 0), (10, 9), (3, 2.5)):
        with trial(
            f"A link of {speed} Mbit/s" + f", max_mbps:={limit}" * (limit > 0), options
        ) as run:
            topic = "points/serlic_limited" if limit else "points/serlic"
            run.node("encoder", max_mbps=limit)
            run.node("decoder", remap={"points/serlic": topic})
            run.connect()
            run.robot.shell(f"tc qdisc add dev wire root tbf rate {speed}mbit burst 16k limit 1m")
            run.shares("slowed")


def main() -> None:
    trials = {run.__name__: run for run in (drivers, losses, restarts, slow)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", help="scans or a bag (default: simulated scans)")
    parser.add_argument("--seconds", type=float, default=20, help="for each figure")
    parser.add_argument("--only", choices=trials)
    options = parser.parse_args()
    if not is_permitted():
        sys.exit("error: making network namespaces needs root and iproute2")
    for name in [options.only] if options.only else trials:
        trials[name](options)


if __name__ == "__main__":
    main()

"""Start and stop the installed nodes, on this host alone. The node tests use this too."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from signal import SIGINT
from threading import Thread
from typing import IO, Any

import rclpy
from ament_index_python.packages import get_package_prefix
from rclpy.signals import SignalHandlerOptions

from serlic_ros.nodes.common.config import config_file
from serlic_ros.nodes.common.dds import tuned

STOP_SECONDS = 30


@contextmanager
def local_ros() -> Iterator[None]:
    """Start rclpy so that this process and its children reach no other host, and no robot."""
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    with tuned():
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        first = rclpy.create_node(f"serlic_{os.getpid()}")  # later ones share its participant
    try:
        yield
    finally:
        first.destroy_node()
        rclpy.shutdown()


class NodeProcess:
    """A command in a process of its own, which a `with` block stops at its end."""

    def __init__(self, command: list[str], log: IO[str] | None = None) -> None:
        self.ready_after: float | None = None  # seconds, until it logged that it is ready
        self._start = time.monotonic()
        self._process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        )
        self._relay = Thread(target=self._relay_log, args=[log or sys.stderr], daemon=True)
        self._relay.start()

    def __enter__(self) -> "NodeProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def status(self) -> int | None:
        """The exit status, or None until it has ended and its log is complete."""
        return None if self._relay.is_alive() else self._process.wait()

    def megabytes(self, entry: str = "VmRSS") -> float:
        """Its resident memory, or with "VmHWM" the peak of that."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(rf"{entry}:\s*(\d+)", status)[0]) * 1024 / 1e6

    def signal(self, number: int) -> None:
        self._process.send_signal(number)

    def stop(self, number: int = SIGINT) -> int:
        self.signal(number)
        try:
            self._process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._relay.join(STOP_SECONDS)
        return self._process.wait()

    def _relay_log(self, log: IO[str]) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                print(line, end="", file=log, flush=True)
                if "ready:" in line:
                    self.ready_after = time.monotonic() - self._start


def node_command(
    name: str, namespace: str, remap: dict[str, str] | None = None, **parameters: Any
) -> list[str]:
    """The command for `encoder` or `decoder`, with its file in config/ and then `parameters`."""
    command = [executable(name), "--ros-args", "-r", f"__ns:={namespace}"]
    command += ["--params-file", config_file(f"{name}.yaml")]
    for own, topic in (remap or {}).items():
        command += ["-r", f"{own}:={topic}"]
    for key, value in parameters.items():
        command += ["-p", f"{key}:={value!r}"]
    return command


def executable(name: str) -> str:
    return str(Path(get_package_prefix("serlic_ros"), "lib", "serlic_ros", name))

"""Hosts as network namespaces, joined by a link that loses packets."""

import fcntl
import json
import os
import random
import select
import signal
import struct
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from io import StringIO
from pathlib import Path
from threading import Event, Thread

from serlic_ros.nodes.demo.processes import NodeProcess, node_command

TUNSETIFF, IFF_TAP_NO_PI = 0x400454CA, 0x1002
WAIT_SECONDS = 90


def is_permitted():
    probe = "unshare --net --mount sh -c 'ip tuntap add mode tap && mount -t tmpfs shm /dev/shm'"
    return subprocess.run(probe, shell=True, capture_output=True, check=False).returncode == 0


def wait(condition):
    deadline = time.monotonic() + WAIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)


class Program(NodeProcess):
    def __init__(self, command):
        self.log = StringIO()
        super().__init__(command, self.log)

    def messages(self, start=0, end=float("inf")):
        """What an actor has said of the clouds sent in that time, by stamp."""
        lines = self.log.getvalue().split("\n")[:-1]
        said = (json.loads(line) for line in lines if line.startswith("{"))
        return {message["stamp"]: message for message in said if start <= message["stamp"] < end}


class Host(ExitStack):
    """Has a network and a /dev/shm of its own, and ends its programs when it is closed."""

    def __init__(self):
        super().__init__()
        set_up = "ip link set lo up && mount -t tmpfs shm /dev/shm && echo && exec cat"
        holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", set_up],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.enter_context(holder)
        assert holder.stdout.readline()
        self.pid = holder.pid
        self._enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", f"--wd={Path.cwd()}"]
        self._enter += ["env", "-u", "ROS_LOCALHOST_ONLY", "-u", "FASTDDS_BUILTIN_TRANSPORTS"]
        self._enter += ["ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET"]

    def shell(self, line):
        subprocess.run([*self._enter, "sh", "-c", line], check=True)

    def run(self, command):
        program = Program([*self._enter, *map(str, command)])
        self.callback(program.stop, signal.SIGKILL)
        return program

    def node(self, name, *wrapper, **parameters):
        return self.run([*wrapper, *node_command(name, "/", **parameters)])

    def actor(self, *arguments):
        return self.run([sys.executable, Path(__file__).with_name("actors.py"), *arguments])


class Link(ExitStack):
    """An Ethernet cable, `wire` at both ends, that drops the share `loss` of all packets."""

    def __init__(self, *hosts):
        super().__init__()
        self.loss = 0.0
        self.carried = 0  # bytes
        self._ends = [self._plug(host, number) for number, host in enumerate(hosts, 1)]
        self._closed = Event()
        thread = Thread(target=self._carry)
        thread.start()
        self.callback(thread.join)
        self.callback(self._closed.set)

    def _plug(self, host, number):
        end, name = os.open("/dev/net/tun", os.O_RDWR), f"serlic{host.pid}"
        self.callback(os.close, end)
        fcntl.ioctl(end, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP_NO_PI))
        subprocess.run(["ip", "link", "set", name, "netns", str(host.pid)], check=True)
        host.shell(
            f"ip link set {name} name wire && ip link set wire up && "
            f"ip address add 192.0.2.{number}/24 dev wire && ip route add default dev wire"
        )
        return end

    def _carry(self):
        chance = random.Random(0)
        while not self._closed.is_set():
            for end in select.select(self._ends, [], [], 0.1)[0]:
                packet = os.read(end, 2048)
                self.carried += len(packet)
                if chance.random() >= self.loss:
                    with suppress(OSError):  # the other host has gone
                        os.write(self._ends[end == self._ends[0]], packet)


def wrong_clouds(driver, viewer):
    sent = driver.messages()
    heard = viewer.messages().items()
    return [stamp for stamp, cloud in heard if cloud["digest"] != sent[stamp]["digest"]]

"""Hosts as network namespaces, joined by a link that is slow, or loses packets."""

import fcntl
import json
import math
import os
import random
import select
import signal
import struct
import subprocess
import sys
import time
from collections import deque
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

    def actor(self, *arguments, wrapper=()):
        return self.run(
            [*wrapper, sys.executable, Path(__file__).with_name("actors.py"), *arguments]
        )


class Link(ExitStack):
    """An Ethernet cable, `wire` at both ends. Each attribute holds for both directions."""

    def __init__(self, *hosts):
        super().__init__()
        self.loss = 0.0  # the share of packets
        self.delay = 0.0  # seconds
        self.mbps = math.inf
        self.buffer = 256_000  # bytes that may wait for a slow link
        self.carried = 0  # bytes
        self._ends = [self._plug(host, number) for number, host in enumerate(hosts, 1)]
        self._closed = Event()
        for ends in (self._ends, self._ends[::-1]):
            thread = Thread(target=self._carry, args=ends)
            thread.start()
            self.callback(thread.join)
        self.callback(self._closed.set)

    def _plug(self, host, number):
        end, name = os.open("/dev/net/tun", os.O_RDWR), f"serlic{host.pid}"
        self.callback(os.close, end)
        fcntl.ioctl(end, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP_NO_PI))
        subprocess.run(["ip", "link", "set", name, "netns", str(host.pid)], check=True)
        host.shell(
            f"ip link set {name} name wire && ip link set wire txqueuelen 10000 up && "
            f"ip address add 192.0.2.{number}/24 dev wire && ip route add default dev wire"
        )
        return end

    def _carry(self, source, sink):
        chance, on_the_way, free_at = random.Random(source), deque(), 0.0
        while not self._closed.is_set():
            wait = max(on_the_way[0][0] - time.monotonic(), 0) if on_the_way else 0.1
            if select.select([source], [], [], wait)[0]:
                packet, now, rate = os.read(source, 2048), time.monotonic(), self.mbps * 1e6 / 8
                if free_at - now <= self.buffer / rate:
                    free_at = max(free_at, now) + len(packet) / rate
                    self.carried += len(packet)
                    if chance.random() >= self.loss:
                        on_the_way.append((free_at + self.delay, packet))
            while on_the_way and on_the_way[0][0] <= time.monotonic():
                with suppress(OSError):  # the other host has gone
                    os.write(sink, on_the_way.popleft()[1])


def wrong_clouds(driver, viewer, previews=()):
    """`previews` has the stamps of the clouds that are not meant to come back whole."""
    sent = driver.messages()
    heard = (cloud for stamp, cloud in viewer.messages().items() if stamp not in previews)
    return [cloud["stamp"] for cloud in heard if cloud["digest"] != sent[cloud["stamp"]]["digest"]]

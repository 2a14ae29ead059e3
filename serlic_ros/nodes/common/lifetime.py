"""A node's process, from start to exit status."""

import gc
import re
import signal
import sys
import time
from contextlib import suppress
from threading import Event

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.signals import SignalHandlerOptions

from serlic_ros.errors import SerlicError
from serlic_ros.nodes.common.dds import tuned
from serlic_ros.nodes.common.node import BaseNode

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# Fast DDS 3 can crash when it is shut down while it still looks up its first peers' types.
_DISCOVERY_SECONDS = 0.5
_IN_TRANSIT_SECONDS = 0.15  # for what was sent before the signal, and is still in the middleware
_LAST_MESSAGES_SECONDS = 1.0  # for a publisher that never pauses
_BAD_ARGUMENTS = (
    rclpy_implementation.RCLError,
    rclpy_implementation.UnknownROSArgsError,
    ParameterException,
)


def run(kind: type[BaseNode], name: str) -> int:
    """Run a node until Ctrl-C or SIGTERM, and return the exit status."""
    ready, stop = Event(), Event()

    def on_signal(*_: object) -> None:
        repeated = stop.is_set()  # under `ros2 launch`, one Ctrl-C can arrive twice
        stop.set()
        if not ready.is_set() and not repeated:
            raise KeyboardInterrupt  # do not sit out the compiler

    try:
        with tuned(kind.reads_driver, kind.feeds_link):
            # rclpy's own handlers would end the context while frames are still to be published.
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            node = kind(name)
    except _BAD_ARGUMENTS as error:
        cause = re.sub(r", at \S+:\d+", "", " ".join(str(error).split()))  # a place in rcl's source
        print(f"[FATAL] [{name}]: {cause}", file=sys.stderr)
        return 1
    try:
        for number in STOP_SIGNALS:
            signal.signal(number, on_signal)
        node.start()
        ready.set()
        _spin(node, stop)
    except KeyboardInterrupt:
        pass
    except (SerlicError, ParameterException) as error:
        node.get_logger().fatal(str(error))
        time.sleep(_DISCOVERY_SECONDS)
        return 1
    finally:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        node.destroy_node()
        rclpy.shutdown()
    return 0


def _spin(node: BaseNode, stop: Event) -> None:
    gc.freeze()  # or each full collection walks Numba's objects, and delays a frame
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stop.is_set():
        executor.spin_once(timeout_sec=0.1)
        if not node.is_working():
            raise SerlicError("a worker thread has died")
    stopped_at = time.monotonic()
    while time.monotonic() < stopped_at + _IN_TRANSIT_SECONDS:
        executor.spin_once(timeout_sec=0.01)
    with suppress(TimeoutException):  # what has arrived is in flight too
        while time.monotonic() < stopped_at + _LAST_MESSAGES_SECONDS:
            handler, _, _ = executor.wait_for_ready_callbacks(timeout_sec=0.005)
            handler()
            handler.result()
    node.finish()

"""A node's process, from start to exit status."""

import gc
import signal
import time
from threading import Event

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from serlic_ros.errors import SerlicError
from serlic_ros.nodes.base import BaseNode
from serlic_ros.nodes.dds import tuned
from serlic_ros.nodes.subscription import DEPTH

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# Fast DDS 3 can crash when it is shut down while it still looks up its first peers' types.
_DISCOVERY_SECONDS = 0.5


def run(kind: type[BaseNode], name: str) -> int:
    """Run a node until Ctrl-C or SIGTERM, and return the exit status."""
    ready, stop = Event(), Event()

    def on_signal(*_: object) -> None:
        repeated = stop.is_set()  # under `ros2 launch`, one Ctrl-C can arrive twice
        stop.set()
        if not ready.is_set() and not repeated:
            raise KeyboardInterrupt  # do not sit out the compiler

    with tuned(kind.reads_driver, kind.feeds_link):
        # rclpy's own handlers would end the context while frames are still to be published.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = kind(name)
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
    for _ in range(DEPTH):  # what has arrived is in flight too
        executor.spin_once(timeout_sec=0)
    node.finish()

"""The base of every node: what `lifetime.run` needs of it, and its parameters and timers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node


class BaseNode(Node, ABC):
    # These two choose the middleware's settings; see dds.py.
    reads_driver = False
    feeds_link = False

    @abstractmethod
    def start(self) -> None:
        """Read the parameters, get ready, and only then subscribe and log `ready:`."""

    def is_working(self) -> bool:
        """False once a thread that the node needs has died."""
        return True

    def finish(self) -> None:
        """Publish what is in flight. The node has stopped spinning."""

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        """A timer on the steady clock: under `use_sim_time`, ROS time may stand still."""
        self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def setting(self, name: str, default: Any, description: str, **constraints: Any) -> Any:
        """Declare a parameter, read-only unless said otherwise, and return its value."""
        descriptor = ParameterDescriptor(
            description=description, **{"read_only": True} | constraints
        )
        return self.declare_parameter(name, default, descriptor).value

    def count_setting(
        self, name: str, default: int, description: str, least: int, most: int = 1000
    ) -> int:
        allowed = IntegerRange(from_value=least, to_value=most, step=1)
        return int(self.setting(name, default, description, integer_range=[allowed]))

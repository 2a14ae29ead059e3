"""What `lifetime.run` needs of a node."""

from abc import ABC, abstractmethod
from typing import Any

from rcl_interfaces.msg import IntegerRange, ParameterDescriptor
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

    def setting(self, name: str, default: Any, description: str, **constraints: Any) -> Any:
        """Declare a parameter, read-only unless said otherwise, and return its value."""
        descriptor = ParameterDescriptor(
            description=description, **{"read_only": True} | constraints
        )
        return self.declare_parameter(name, default, descriptor).value

    def count_setting(self, name: str, default: int, description: str, least: int) -> int:
        allowed = IntegerRange(from_value=least, to_value=1000, step=1)
        return int(self.setting(name, default, description, integer_range=[allowed]))

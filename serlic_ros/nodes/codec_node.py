"""What the encoder and the decoder share: subscription -> backlog -> pipeline -> publisher."""

from abc import ABC, abstractmethod
from threading import Thread
from typing import Any

from rcl_interfaces.msg import IntegerRange, ParameterDescriptor
from rclpy.node import Node

from serlic_ros.codec import Pipeline
from serlic_ros.nodes.backlog import Backlog
from serlic_ros.nodes.subscription import DEPTH, MatchedSubscription


class CodecNode(Node, ABC):
    """Runs each message of `source` through the codec's stages, and publishes it on `sink`."""

    source: tuple[type, str]  # message type and topic
    sink: tuple[type, str]

    @abstractmethod
    def load_codec(self) -> Pipeline:
        """Read the parameters, compile the kernels, and return the pipeline."""

    @abstractmethod
    def unwrap(self, message: Any) -> Any:
        """The first stage's input."""

    @abstractmethod
    def wrap(self, result: Any, header: Any) -> Any:
        """The message for the last stage's result."""

    def admit(self, message: Any) -> list[Any]:
        """The messages to code, now that this one has come."""
        return [message]

    def leftovers(self) -> list[Any]:
        """The messages that `admit` still holds when the node stops."""
        return []

    def device(self) -> str:
        return str(self.setting("device", "auto", "Where the network runs: auto, cpu or cuda"))

    def setting(self, name: str, default: Any, description: str, **constraints: Any) -> Any:
        """Declare a parameter that is read once, and return its value."""
        descriptor = ParameterDescriptor(description=description, read_only=True, **constraints)
        return self.declare_parameter(name, default, descriptor).value

    def start(self) -> None:
        """Subscribe only once the kernels are loaded, so that no frame waits for the compiler."""
        queue_size = self.setting(
            "queue_size",
            5,
            "Messages that may wait for the codec before the oldest is dropped",
            integer_range=[IntegerRange(from_value=1, to_value=1000, step=1)],
        )
        self.get_logger().info("loading the kernels; the first start compiles them")
        self._pipeline = self.load_codec()
        self._backlog = Backlog(queue_size)
        self._published = self._failed = 0
        self.output = self.create_publisher(*self.sink, DEPTH)
        self._threads = [Thread(target=job, daemon=True) for job in (self._feed, self._drain)]
        for thread in self._threads:
            thread.start()
        subscription = MatchedSubscription(self, *self.source, self._receive)
        self.get_logger().info(f"ready: {subscription.topic} -> {self.output.topic_name}")

    def is_working(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def finish(self) -> None:
        """Publish the frames in flight, and log the totals."""
        self._backlog.put(self.leftovers())
        self._backlog.close()
        for thread in self._threads:
            thread.join()
        self.get_logger().info(
            f"published {self._published}, dropped {self._backlog.dropped}, failed {self._failed}"
        )

    def _receive(self, message: Any) -> None:
        dropped = self._backlog.dropped
        self._backlog.put(self.admit(message))
        if self._backlog.dropped > dropped:
            self.get_logger().warning(
                f"messages arrive faster than they are coded; {self._backlog.dropped} dropped",
                throttle_duration_sec=5.0,
            )

    def _feed(self) -> None:
        for message in self._backlog:
            self._pipeline.put(self.unwrap(message), message.header)
        self._pipeline.close()

    def _drain(self) -> None:
        for outcome in self._pipeline:
            if outcome.error is None:
                self.output.publish(self.wrap(outcome.value, outcome.tag))
                self._published += 1
            else:
                self._failed += 1
                self.get_logger().error(
                    f"skipped a message ({self._failed} so far): {outcome.error}",
                    throttle_duration_sec=1.0,
                )

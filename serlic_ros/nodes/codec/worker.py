"""The threads between a subscription and a publisher: a backlog, then the codec's pipeline."""

import time
from collections.abc import Callable
from threading import Thread
from typing import Any, NamedTuple

from serlic_ros.codec import Pipeline
from serlic_ros.nodes.codec.backlog import Backlog
from serlic_ros.nodes.codec.output import Destination

_OBJECT_BYTES = 2048  # what Python needs to hold a message


class Arrival(NamedTuple):
    """A message on its way through a node."""

    message: Any
    sequence: int
    since: float
    is_for_link: bool = False  # the limited topic waits for its full frame

    @classmethod
    def now(cls, message: Any, sequence: int = 0) -> "Arrival":
        return cls(message, sequence, time.monotonic())

    def weight(self) -> int:
        """Its bytes in memory."""
        return len(self.message.data) + len(getattr(self.message, "model", b"")) + _OBJECT_BYTES


class CodecWorker:
    """Never holds up the subscription's callback, or another worker.

    `prepare` gives the pipeline its input when a message's turn has come, and `deliver` takes each
    result, in order.
    """

    def __init__(
        self,
        output: Destination,
        pipeline: Pipeline,
        queue_size: int,
        prepare: Callable[[Arrival], Any],
        deliver: Callable[[Arrival, Any], None],
    ) -> None:
        self._output, self._pipeline = output, pipeline
        self._prepare, self._deliver = prepare, deliver
        self._backlog = Backlog(queue_size, Arrival.weight)
        self._begun = self._ended = 0
        self._threads = [Thread(target=loop, daemon=True) for loop in (self._feed, self._drain)]
        for thread in self._threads:
            thread.start()

    def put(self, arrivals: list[Arrival], allowance: int = 0) -> None:
        """More than `queue_size` may wait, so long as they fit in `allowance` bytes."""
        if dropped := self._backlog.put(arrivals, allowance):
            self._output.count_dropped(dropped)

    def lag(self) -> int:
        """How many messages are waiting or being coded."""
        return len(self._backlog) + self._begun - self._ended

    def is_working(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def finish(self) -> None:
        """Deliver all that it holds."""
        self._backlog.close()
        self._threads[-1].join()

    def abandon(self) -> None:
        """Deliver only what has been begun."""
        self._backlog.clear()
        self.finish()

    def _feed(self) -> None:
        try:
            for arrival in self._backlog:
                item = self._prepare(arrival)
                self._begun += 1
                try:
                    self._pipeline.put(item, arrival)
                except RuntimeError:  # Python is exiting, and ends thread pools before `atexit`
                    break
        finally:
            self._pipeline.close()

    def _drain(self) -> None:
        for arrival, result, error in self._pipeline:
            self._ended += 1
            if error is None:
                self._deliver(arrival, result)
            else:
                self._output.count_failed(error)

"""Runs stages on threads of their own, each on a different frame."""

from __future__ import annotations

import contextlib
import functools
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

Stage = Callable[[Any], Any]
_MAX_CORES = 8


class Outcome(NamedTuple):
    """What became of one item: the last stage's value, or the error that stopped it."""

    tag: Any
    value: Any
    error: BaseException | None


class Pipeline:
    """Items go in with `put`, and their outcomes come out by iterating, in the same order.

    It holds few more items than it has threads, so `put` blocks while the stages, or the reader,
    are behind. An error in one item does not affect the next. `admit` sees each item first, in
    the caller's thread and so in their order.
    """

    def __init__(
        self, stages: Sequence[Stage], threads_a_stage: int = 1, admit: Stage = lambda item: item
    ) -> None:
        self._admit = admit
        self._stages = [(stage, ThreadPoolExecutor(threads_a_stage, "serlic")) for stage in stages]
        self._in_flight: queue.Queue[tuple[Any, Future[Any]] | None] = queue.Queue(
            len(stages) * threads_a_stage + 1
        )

    def put(self, item: Any, tag: Any = None) -> None:
        result: Future[Any] = Future()
        result.set_result(self._admit(item))
        for stage, threads in self._stages:
            result = threads.submit(_continue, stage, result)
        self._in_flight.put((tag, result))

    def close(self) -> None:
        """No more items will come. The threads end once they have done those that did."""
        for _, threads in self._stages:
            threads.shutdown(wait=False)
        self._in_flight.put(None)

    def __iter__(self) -> Iterator[Outcome]:
        for tag, result in iter(self._in_flight.get, None):
            error = result.exception()
            yield Outcome(tag, None if error else result.result(), error)

    def map(self, items: Iterable[Any]) -> Iterator[Any]:
        """The value of each item, as soon as it is ready. The first error is raised in its turn.

        A thread draws on `items`, so a source that blocks holds back no finished result.
        """
        abandoned = threading.Event()
        source_errors: list[BaseException] = []

        def feed() -> None:
            try:
                for item in items:
                    self.put(item)
                    if abandoned.is_set():
                        break
            except BaseException as error:  # noqa: BLE001  # raised again in the caller's thread
                source_errors.append(error)
            self.close()

        threading.Thread(target=feed, name="serlic-feed", daemon=True).start()
        try:
            for outcome in self:
                if outcome.error:
                    raise outcome.error
                yield outcome.value
        finally:
            abandoned.set()
            with contextlib.suppress(queue.Empty):  # makes room for the feeder's last item and end
                while True:
                    self._in_flight.get_nowait()
        if source_errors:
            raise source_errors[0]


def usable_cores() -> int:
    """Those that this process may run on, up to as many as the GIL lets a stream keep busy."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, _MAX_CORES)


def threads_for_stages() -> int:
    """For each of the encoder's three: enough to fill the cores if one has most of the work."""
    return usable_cores() // 2 + 1


def in_turn(stages: Sequence[Stage]) -> Stage:
    """The stages as one."""
    return lambda item: functools.reduce(lambda value, stage: stage(value), stages, item)


def _continue(stage: Stage, earlier: Future[Any]) -> Any:
    return stage(earlier.result())

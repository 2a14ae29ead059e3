"""Runs stages on threads of their own, each on a different frame."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

Stage = Callable[[Any], Any]

_QUEUE_LENGTH = 2


class Outcome(NamedTuple):
    """What became of one item: the last stage's value, or the error that stopped it."""

    tag: Any
    value: Any
    error: BaseException | None


class Pipeline:
    """Items go in with `put`, and their outcomes come out by iterating, in the same order.

    The queues are short, so `put` blocks while the stages, or the reader, are behind.
    """

    def __init__(self, stages: Sequence[Stage]) -> None:
        self._queues: list[queue.Queue[Outcome | None]] = [
            queue.Queue(_QUEUE_LENGTH) for _ in range(len(stages) + 1)
        ]
        for stage, inbox, outbox in zip(stages, self._queues, self._queues[1:], strict=False):
            name = f"serlic-{getattr(stage, '__name__', 'stage')}"
            threading.Thread(
                target=_work, args=(stage, inbox, outbox), name=name, daemon=True
            ).start()

    def put(self, item: Any, tag: Any = None) -> None:
        self._queues[0].put(Outcome(tag, item, None))

    def put_error(self, error: BaseException) -> None:
        """Send an error through, in its turn."""
        self._queues[0].put(Outcome(None, None, error))

    def close(self) -> None:
        """No more items will come. The threads end once all outcomes are read."""
        self._queues[0].put(None)

    def __iter__(self) -> Iterator[Outcome]:
        return _until_closed(self._queues[-1])


def _until_closed(inbox: queue.Queue[Outcome | None]) -> Iterator[Outcome]:
    while (outcome := inbox.get()) is not None:
        yield outcome


def _work(
    stage: Stage, inbox: queue.Queue[Outcome | None], outbox: queue.Queue[Outcome | None]
) -> None:
    for outcome in _until_closed(inbox):
        result = outcome
        if outcome.error is None:
            try:
                result = outcome._replace(value=stage(outcome.value))
            except BaseException as error:  # noqa: BLE001  # a Rust panic is no Exception
                result = Outcome(outcome.tag, None, error)
        outbox.put(result)
    outbox.put(None)


def stream(stages: Sequence[Stage], items: Iterable[Any]) -> Iterator[Any]:
    """The value of each item, as soon as it is ready. The first error is raised in its turn.

    A thread draws on `items`, so a source that blocks holds back no finished result.
    """
    pipeline, abandoned = Pipeline(stages), threading.Event()

    def feed() -> None:
        try:
            for item in items:
                pipeline.put(item)
                if abandoned.is_set():
                    break
        except BaseException as error:  # noqa: BLE001  # it is raised again in the caller's thread
            pipeline.put_error(error)
        pipeline.close()

    threading.Thread(target=feed, name="serlic-feed", daemon=True).start()
    outcomes = iter(pipeline)
    try:
        for outcome in outcomes:
            if outcome.error is not None:
                raise outcome.error
            yield outcome.value
    except BaseException:  # the reader stopped early, too
        abandoned.set()
        threading.Thread(
            target=_discard, args=(outcomes,), name="serlic-drain", daemon=True
        ).start()
        raise


def _discard(outcomes: Iterator[Outcome]) -> None:
    for _ in outcomes:
        pass

"""The queue between a subscription, which must never block, and the codec, which may."""

from collections import deque
from collections.abc import Iterator
from threading import Condition
from typing import Any


class Backlog:
    """Holds up to `size` messages; one more pushes out the oldest, which `dropped` counts."""

    def __init__(self, size: int) -> None:
        self.dropped = 0
        self._messages: deque[Any] = deque(maxlen=size)
        self._changed = Condition()
        self._closed = False

    def put(self, message: Any) -> None:
        with self._changed:
            self.dropped += len(self._messages) == self._messages.maxlen
            self._messages.append(message)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Any]:
        """Wait for each message, until the backlog is closed and empty."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._messages or self._closed)
                if not self._messages:
                    return
                message = self._messages.popleft()
            yield message

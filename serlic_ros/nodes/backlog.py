"""The queue between a subscription, which must never block, and the codec, which may."""

from collections import deque
from collections.abc import Iterator
from threading import Condition
from typing import Any


class Backlog:
    """Holds up to `size` messages; one more pushes out the oldest, which `dropped` counts."""

    def __init__(self, size: int) -> None:
        self.dropped = 0
        self._size = self._room = size
        self._messages: deque[Any] = deque()
        self._changed = Condition()
        self._closed = False

    def put(self, messages: list[Any]) -> None:
        """Several that come at once get extra room, until the codec has caught up with them."""
        with self._changed:
            self._room += max(len(messages) - 1, 0)
            self._messages += messages
            while len(self._messages) > self._room:
                self._messages.popleft()
                self.dropped += 1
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
                self._room = min(self._room, self._size + len(self._messages))
            yield message

"""The queue between a subscription, which must never block, and the codec, which may."""

from collections import deque
from collections.abc import Iterator
from threading import Condition
from typing import Any


class Backlog:
    """Holds up to `size` messages; one more pushes out the oldest."""

    def __init__(self, size: int) -> None:
        self._size = self._room = size
        self._messages: deque[Any] = deque()
        self._changed = Condition()
        self._closed = False

    def __len__(self) -> int:
        return len(self._messages)

    def put(self, messages: list[Any]) -> int:
        """Returns how many were pushed out.

        Several that come at once get extra room, until the codec has caught up with them.
        """
        with self._changed:
            self._room += max(len(messages) - 1, 0)
            self._messages += messages
            dropped = max(len(self._messages) - self._room, 0)
            for _ in range(dropped):
                self._messages.popleft()
            self._changed.notify()
        return dropped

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

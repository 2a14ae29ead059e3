"""The queue between a subscription, which must never block, and the codec, which may."""

from collections import deque
from collections.abc import Callable, Iterator
from threading import Condition
from typing import Any


class Backlog:
    """Holds up to `size` messages; one more pushes out the oldest. `weigh` gives one's bytes."""

    def __init__(self, size: int, weigh: Callable[[Any], int]) -> None:
        self._size = self._room = size
        self._weigh, self._bytes = weigh, 0
        self._messages: deque[Any] = deque()
        self._changed = Condition()
        self._closed = False

    def __len__(self) -> int:
        return len(self._messages)

    def put(self, messages: list[Any], allowance: int = 0) -> int:
        """Returns how many were pushed out. None is while all weigh no more than `allowance`.

        Several that come at once get extra room, until the codec has caught up with them.
        """
        with self._changed:
            self._room += max(len(messages) - 1, 0)
            self._messages += messages
            self._bytes += sum(map(self._weigh, messages))
            dropped = 0
            while len(self._messages) > self._room and self._bytes > allowance:
                self._pop()
                dropped += 1
            self._changed.notify()
        return dropped

    def clear(self) -> None:
        with self._changed:
            self._messages.clear()
            self._bytes = 0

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
                message = self._pop()
                self._room = min(self._room, self._size + len(self._messages))
            yield message

    def _pop(self) -> Any:
        message = self._messages.popleft()
        self._bytes -= self._weigh(message)
        return message

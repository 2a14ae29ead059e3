"""The way from the decoder's thread to a callback on another node's executor."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Condition
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.exceptions import InvalidHandle
from rclpy.node import Node

from serlic_ros.nodes.codec.decoder import DecoderNode
from serlic_ros.nodes.codec.output import Destination


class Handover(Destination):
    """Holds the decoder's `queue_size` clouds. Then a live one pushes out the oldest, while one
    from a bag holds up the decoder, in whose queue the rest wait compressed."""

    topic = "callback"

    def __init__(
        self,
        decoder: DecoderNode,
        user: Node,
        callback: Callable[[Any], None],
        group: CallbackGroup | None,
    ) -> None:
        super().__init__(decoder)
        self._decoder, self._user, self._callback = decoder, user, callback
        self._clouds: deque[Any] = deque()
        self._changed = Condition()
        self._is_open = True
        self._guard = user.create_guard_condition(self._call_back, group)

    def is_wanted(self) -> bool:
        """Until it is closed, or the user's node is destroyed."""
        with suppress(InvalidHandle), self._user.handle:
            return self._is_open
        return False

    def publish(self, message: Any) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_full() or self._decoder.is_live)
            if self._is_full():
                self._clouds.popleft()
                self.count_dropped(1)
            if self._is_open:
                self._clouds.append(message)
                self._wake_executor()

    def close(self) -> None:
        with self._changed:
            self._is_open = False
            self._clouds.clear()
            self._changed.notify()
            self._user.destroy_guard_condition(self._guard)

    def _is_full(self) -> bool:
        return bool(len(self._clouds) >= self._decoder.queue_size)

    def _wake_executor(self) -> None:
        with suppress(InvalidHandle):  # the user's node has just been destroyed
            self._guard.trigger()

    def _call_back(self) -> None:
        """One cloud at a time, so that the node's other callbacks get their turns."""
        with self._changed:
            if not self._clouds:
                return
            cloud = self._clouds.popleft()
            self._changed.notify()
            if self._clouds:
                self._wake_executor()
        self._callback(cloud)

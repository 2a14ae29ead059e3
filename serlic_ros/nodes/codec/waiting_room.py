"""Where frames wait in the decoder for a model of the user's own, which some messages carry."""

from collections import deque
from collections.abc import Callable
from typing import Any

from serlic_ros.codec import accept_model
from serlic_ros.errors import MissingModelError, ModelError, SerlicError
from serlic_ros.model.files import hash_of
from serlic_ros.model.store import find_model

_MAX_WAITING_BYTES = 64 << 20


class WaitingRoom:
    """Holds up to `size` messages, in order, until the model that the first needs has come."""

    def __init__(self, size: int, complain: Callable[[SerlicError], None]) -> None:
        self._size, self._complain = size, complain
        self._waiting: deque[tuple[Any, str | None]] = deque()

    def admit(self, message: Any, needed: str | None) -> list[Any]:
        """The messages that may now go on. One that has waited too long goes on too, and fails.

        `needed` is the hash of the message's model.
        """
        if len(message.model):
            self._take_model(bytes(message.model), needed)
        self._waiting.append((message, needed))
        released = []
        while self._waiting and (self._is_full() or self._is_here(self._waiting[0][1])):
            released.append(self._waiting.popleft()[0])
        return released

    def release_all(self) -> list[Any]:
        released = [message for message, _ in self._waiting]
        self._waiting.clear()
        return released

    def _take_model(self, model: bytes, needed: str | None) -> None:
        try:
            if needed not in (None, found := hash_of(model).hex()):
                raise ModelError(f"it has hash {found}, but its frame needs {needed}")
            accept_model(model)
        except ModelError as error:
            self._complain(ModelError(f"ignored a model that came with a frame: {error}"))

    def _is_full(self) -> bool:
        size = sum(len(message.data) + len(message.model) for message, _ in self._waiting)
        return len(self._waiting) > self._size or size > _MAX_WAITING_BYTES

    def _is_here(self, model_hash: str | None) -> bool:
        try:
            return model_hash is None or bool(find_model(bytes.fromhex(model_hash)))
        except ModelError as error:
            self._complain(MissingModelError(f"waiting for a model to arrive: {error}"))
            return False

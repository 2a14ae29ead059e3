"""Counts the messages that a topic's publishers sent, and that never reached the callback."""

from collections.abc import Mapping, Sequence
from typing import Any


class LossCounter:
    """By the numbers that the middleware gives each publisher's messages, which miss no loss.

    Where it gives none, or does not say whose they are, its own reports of loss must do.
    """

    def __init__(self) -> None:
        self.lost = 0
        self._publishers: Sequence[bytes] = ()
        self._last: dict[bytes, int] = {}  # by publisher
        self._is_numbered = False

    def follow(self, publishers: Sequence[bytes]) -> None:
        """The topic's publishers are now those with these GIDs."""
        if gone := set(self._publishers) - set(publishers):
            self._last = {gid: number for gid, number in self._last.items() if gid not in gone}
        self._publishers = publishers

    def restart(self) -> None:
        """What was sent until the next message was not wanted."""
        self._last.clear()

    def on_report(self, event: Any) -> None:
        if not self._is_numbered:
            self.lost += event.total_count_change

    def is_new(self, info: Mapping[str, Any]) -> bool:
        """Count the gap before a message. A latched one comes again with each new subscription."""
        number, publisher = info.get("publication_sequence_number"), self._sender(info)
        self._is_numbered = bool(number and publisher)
        if not number or not publisher:
            self.restart()
            return True
        last = self._last.get(publisher, number - 1)
        if number <= last and info.get("publisher_gid"):  # or it may be a new publisher's
            return False
        self._last[publisher] = number
        self.lost += max(number - last - 1, 0)
        return True

    def _sender(self, info: Mapping[str, Any]) -> bytes | None:
        if gid := info.get("publisher_gid"):
            return bytes(gid["data"])
        return self._publishers[0] if len(self._publishers) == 1 else None

"""The live encoder's check of its own frames."""

import time
from typing import Any

from serlic_ros.codec import Decoder, describe
from serlic_ros.compare import broken_promises
from serlic_ros.errors import SerlicError
from serlic_ros.selection import FieldNames

_CPU_SHARE = 0.02  # of one core
_LEAST_SECONDS = 1.0
_PATIENCE_SECONDS = 10.0


class SpotCheck:
    """Decodes a frame now and then, as seldom as keeps that to a small share of the time."""

    def __init__(self, device: str, fields: FieldNames = None) -> None:
        self._decoder, self._fields = Decoder(device=device), fields
        self._due = 0.0

    def is_due(self, lag: int) -> bool:
        """While no cloud is under way, or after a long wait for that, while only one is."""
        return lag <= 1 and time.monotonic() >= self._due + lag * _PATIENCE_SECONDS

    def mismatch(self, cloud: Any, frame: bytes) -> str | None:
        """What is wrong with the frame, if anything."""
        start = time.monotonic()
        try:
            restored, precision = self._decoder(frame), describe(frame).precision
            broken = broken_promises(cloud, restored, precision, self._fields)
        except SerlicError as error:
            broken = [str(error)]
        self._due = start + max((time.monotonic() - start) / _CPU_SHARE, _LEAST_SECONDS)
        return broken[0] if broken else None

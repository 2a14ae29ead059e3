"""When a model of the user's own is sent along with a topic's frames."""

import math

REPEAT_SECONDS = 1.0  # with messages at any steady rate, two seconds then hold a copy


def messages_a_copy(period: float) -> int:
    """How many messages share one copy of the model, if they come every `period` seconds."""
    return math.ceil(round(REPEAT_SECONDS / period, 6))


class ModelSchedule:
    """Picks the messages of one topic that carry the model, so that any two seconds decode."""

    def __init__(self) -> None:
        self._last: tuple[float, ...] | None = None

    def is_due(self, *seconds: float) -> bool:
        """Call once for each message, with its time by each clock that a cut could go by."""
        is_due = self._last is None or any(
            not 0 <= now - then < REPEAT_SECONDS
            for now, then in zip(seconds, self._last, strict=True)
        )
        if is_due:
            self._last = seconds
        return is_due

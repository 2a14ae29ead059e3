"""When a model of the user's own is sent along with a topic's frames."""

REPEAT_SECONDS = 1.0  # with messages at any steady rate, two seconds then hold a copy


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

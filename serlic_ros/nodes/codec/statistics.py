"""An output topic's counts and times, and the diagnostic status that they make."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from threading import Lock
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

# The counts that mean trouble, worst first.
_TROUBLES = {
    "failed": (DiagnosticStatus.ERROR, "messages could not be coded"),
    "dropped": (DiagnosticStatus.WARN, "messages come faster than they are coded"),
    "lost": (DiagnosticStatus.WARN, "messages are lost before they reach the node"),
}


class TopicStatistics:
    """Any thread may add to it. Counts run from the start, and means from the last `status`."""

    def __init__(self) -> None:
        self.counts = Counter(dict.fromkeys(("received", "published", *_TROUBLES), 0))
        self._counted = self.counts.copy()
        self._samples: defaultdict[str, list[float]] = defaultdict(list)
        self._since = time.monotonic()
        self._lock = Lock()

    def declare(self, *names: str) -> None:
        """These counts are reported even while they are 0."""
        for name in names:
            self.count(name, 0)

    def count(self, name: str, more: int = 1) -> None:
        with self._lock:
            self.counts[name] += more

    def sample(self, **values: float) -> None:
        with self._lock:
            for name, value in values.items():
                self._samples[name].append(value)

    def timed(self, name: str, stage: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def run(item: Any) -> Any:
            start = time.monotonic()
            result = stage(item)
            self.sample(**{f"{name}_ms": 1000 * (time.monotonic() - start)})
            return result

        return run

    def status(self, name: str, calm: str) -> DiagnosticStatus:
        """`calm` is the message for when nothing has gone wrong since the last call."""
        with self._lock:
            samples, self._samples = self._samples, defaultdict(list)
            new, self._counted = self.counts - self._counted, self.counts.copy()
        seconds, self._since = time.monotonic() - self._since, time.monotonic()
        raw, coded = sum(samples.pop("raw_bytes", [])), sum(samples.pop("coded_bytes", []))
        values = {
            "input_hz": new["received"] / seconds,
            "output_hz": new["published"] / seconds,
            "ratio": raw / max(coded, 1),
            "compressed_mbps": 8e-6 * coded / seconds,
            **{key: sum(taken) / len(taken) for key, taken in sorted(samples.items())},
        }
        texts = {key: f"{value:.4g}" for key, value in values.items()} | dict(self._counted)
        troubles = (trouble for key, trouble in _TROUBLES.items() if new[key])
        level, message = next(troubles, (DiagnosticStatus.OK, calm))
        pairs = [KeyValue(key=key, value=str(text)) for key, text in texts.items()]
        return DiagnosticStatus(level=level, name=name, message=message, values=pairs)

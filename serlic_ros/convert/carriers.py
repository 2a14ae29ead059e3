"""Put the user's own model into enough of a file's messages for any two seconds to decode alone."""

from collections import defaultdict, deque
from dataclasses import dataclass, replace

from serlic_ros.io.bags.messages import parse_compressed, serialize_compressed
from serlic_ros.io.bags.records import Content, Message, Write, weight
from serlic_ros.model.travel import REPEAT_SECONDS, ModelSchedule

_MAX_HELD_BYTES, _MAX_HELD = 64 << 20, 50_000


@dataclass
class _Held:
    record: Content
    is_open: bool = False  # a frame that gets the model, unless another of its topic follows soon


class Carriers:
    """One message a second carries it, and so does the last before a pause or the file's end.

    To know which is the last, records are held back for up to a second of the bag's time.
    """

    def __init__(self, model: bytes, write: Write) -> None:
        self._model, self._write = model, write
        self._schedules = defaultdict[str, ModelSchedule](ModelSchedule)
        self._held, self._bytes = deque[_Held](), 0
        self._last: dict[str, tuple[_Held, tuple[float, float]]] = {}

    def write(self, record: Content, is_frame: bool = False) -> None:
        if not self._held and not (is_frame and self._model):
            self._write(record)
            return
        if is_frame and isinstance(record, Message):
            self._held.append(self._hold_frame(record))
        else:
            self._held.append(_Held(record))
        self._bytes += weight(self._held[-1].record)
        while self._held and not self._must_wait(self._held[0], record):
            self._release()

    def close(self) -> None:
        while self._held:
            self._release()

    def _hold_frame(self, message: Message) -> _Held:
        name, stamp = (
            message.topic.name,
            parse_compressed(message.data, message.topic.encoding).header.stamp,
        )
        times = message.log_time / 1e9, stamp.sec + stamp.nanosec / 1e9
        if name in self._last:
            before, then = self._last[name]
            if all(0 <= a - b < REPEAT_SECONDS for a, b in zip(times, then, strict=True)):
                before.is_open = False
        is_due = self._schedules[name].is_due(*times)
        held = _Held(self._with_model(message)) if is_due else _Held(message, is_open=True)
        self._last[name] = held, times
        return held

    def _must_wait(self, first: _Held, newest: Content) -> bool:
        if not first.is_open or self._bytes > _MAX_HELD_BYTES or len(self._held) > _MAX_HELD:
            return False
        assert isinstance(first.record, Message)
        waited = newest.log_time - first.record.log_time if isinstance(newest, Message) else 0
        return waited < REPEAT_SECONDS * 1e9

    def _release(self) -> None:
        held = self._held.popleft()
        self._bytes -= weight(held.record)
        if held.is_open and isinstance(held.record, Message):
            held.record = self._with_model(held.record)
        self._write(held.record)

    def _with_model(self, message: Message) -> Message:
        encoding = message.topic.encoding
        carrier = replace(parse_compressed(message.data, encoding), model=self._model)
        return message._replace(data=serialize_compressed(carrier, encoding))

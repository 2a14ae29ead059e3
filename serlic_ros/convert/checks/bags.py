"""Compare a compressed bag with its original, message by message in the stored order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import zip_longest
from pathlib import Path

from serlic_ros.codec.frame.container import unseal
from serlic_ros.convert.checks.census import take_census
from serlic_ros.convert.checks.description import compare_descriptions
from serlic_ros.convert.checks.ledger import Census, Ledger
from serlic_ros.convert.checks.verdict import Terms, Verdict, compare_cloud
from serlic_ros.convert.report import ProgressMeter
from serlic_ros.convert.workers import FrameJob, Workers
from serlic_ros.errors import ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.message_types import CLOUD, COMPRESSED, holds
from serlic_ros.io.bags.messages import parse_cloud, parse_compressed
from serlic_ros.io.bags.naming import SUFFIX, compressed_topic
from serlic_ros.io.bags.records import SOURCE_TYPE, Damage, Message, Topic
from serlic_ros.io.bags.source_types import without_source_type
from serlic_ros.io.folders import size_of
from serlic_ros.io.inputs import find_inputs
from serlic_ros.io.models import BagModels

MessagePair = tuple[Message, Message]
_PROGRESS = Message._fields.index("progress")  # from it on, they are no part of the message


class BagCheck:
    def __init__(self, original: Bag, path: Path, verdict: Verdict, terms: Terms) -> None:
        compressed = find_inputs(path)[0]
        if not isinstance(compressed, Bag) or compressed.path != path:
            raise ReadError(f"{path}: no bag, as {original.path} is")
        self._original, self._compressed = original, compressed
        self._verdict, self._terms, self._models = verdict, terms, BagModels(compressed)

    def run(self, workers: Workers, meter: ProgressMeter) -> None:
        verdict = self._verdict
        before, after, done = _Contents(self._original), _Contents(self._compressed), 0
        size = size_of(self._original.path) / max(1, len(self._original.files))
        both, last = zip_longest(before.messages(), after.messages()), 0.0
        pairs = ((a, b) for a, b in both if a and b and a[:_PROGRESS] != b[:_PROGRESS])
        for (old, new), outcome in workers.map(pairs, self._job, _pair_weight):
            if outcome is not None:
                verdict.add(old.topic.name, self._where(old), outcome)
                done, last = done + (old.progress < last), old.progress
                meter.show((done + old.progress) * size)
            if fault := self._difference(old, new):
                verdict.fail(f"{self._where(old)}: {fault}")
        self._compare_contents(before, after)
        # Damage is reported anyway, and only our own reader gets past it.
        if not before.damage and not after.damage:
            self._compare_censuses(before, after)

    def _compare_censuses(self, before: _Contents, after: _Contents) -> None:
        verdict, path = self._verdict, self._compressed.path
        old, new = take_census(self._original), take_census(self._compressed)
        for census, contents in ((old, before), (new, after)):
            contents.check_against(census, verdict)
        for name, _ in old.others - new.others:
            verdict.fail(f"{path}: {name} is missing or changed")
        for fault in compare_descriptions(old.descriptions, new.descriptions):
            verdict.fail(f"{path}: {fault}")

    def _where(self, message: Message) -> str:
        return f"{self._compressed.path}: {message.topic.name} at {message.log_time} ns"

    def _job(self, pair: MessagePair) -> FrameJob | None:
        old, new = pair
        if not _is_coded(old.topic, new.topic):
            return None
        cloud, seq, trailer, source = parse_cloud(old.data, old.topic.encoding, old.topic.type)
        message = parse_compressed(new.data, new.topic.encoding)
        if (message.header, message.seq) != (cloud.header, seq):
            raise ReadError(f"the header was {cloud.header}, but is {message.header}")
        if message.trailer != trailer:
            raise ReadError("the bytes after the message's last field changed")
        if unseal(message.data)[0].source_message != source:
            raise ReadError("the message's type, or a value beside its points, changed")
        model = self._models.needed_by(message)
        return partial(compare_cloud, cloud, message.data, model, self._terms)

    def _difference(self, old: Message, new: Message) -> str | None:
        if (old.log_time, old.publish_time) != (new.log_time, new.publish_time):
            return f"in its place is a message of {new.topic.name} at {new.log_time} ns"
        if fault := _topic_difference(old.topic, new.topic):
            return fault
        if old.sequence != new.sequence:
            return f"its number was {old.sequence}, but is {new.sequence}"
        return (
            None if _is_coded(old.topic, new.topic) or old.data == new.data else "its bytes changed"
        )

    def _compare_contents(self, before: _Contents, after: _Contents) -> None:
        verdict, path = self._verdict, self._compressed.path
        verdict.damage += before.damage
        for cause in after.damage:
            verdict.fail(cause)
        for name, count in before.counts.items():
            names = [name] if name + SUFFIX in before.counts else [name, name + SUFFIX]
            found = [after.counts.pop(other) for other in names if other in after.counts]
            verdict.topic(name).original += count
            verdict.topic(name).compressed += sum(found)
            if not found or sum(found) != count:
                now = f"has {sum(found)}" if found else "is missing"
                verdict.fail(f"{path}: {name} had {count} messages, but {now}")
        for name, count in after.counts.items():
            verdict.topic(name).compressed += count
            verdict.fail(f"{path}: {name} is not in the original")


class _Contents:
    """Takes note of a bag's other records while its messages are drawn."""

    def __init__(self, bag: Bag) -> None:
        self._bag, self._ledger = bag, Ledger()
        self.counts = Counter[str]()
        self.damage: list[str] = []

    def messages(self) -> Iterator[Message]:
        for record in self._bag.records():
            if isinstance(record, Message):
                self.counts[record.topic.name] += 1
                self._ledger.add(record.log_time, record.data)
                yield record
            elif isinstance(record, Topic):
                self.counts[record.name] += 0
            elif isinstance(record, Damage):
                self.damage.append(record.cause)

    def check_against(self, census: Census, verdict: Verdict) -> None:
        for fault in census.faults:
            verdict.fail(fault)
        if not census.faults and census.messages.total() != self._ledger.total():
            verdict.fail(
                f"{self._bag.path}: it holds {census.messages.count} messages, which are not the "
                f"{self._ledger.count} that were read"
            )


@lru_cache(maxsize=4096)
def _topic_difference(old: Topic, new: Topic) -> str | None:
    is_coded = _is_coded(old, new)
    expected = compressed_topic(old) if is_coded else old
    if SOURCE_TYPE not in dict(new.properties) and is_coded:  # as in sqlite3
        expected = without_source_type(expected)
    if (expected.name, expected.type, expected.encoding) != (new.name, new.type, new.encoding):
        return f"in its place is a message of {new.name}, {new.type}"
    if sorted(expected.properties) != sorted(new.properties):
        return "its topic's QoS or other properties changed"
    return (
        "its type's definition changed"
        if not is_coded and old.definition != new.definition
        else None
    )


def _is_coded(old: Topic, new: Topic) -> bool:
    return old.name != new.name and holds(old, CLOUD) and holds(new, COMPRESSED)


def _pair_weight(pair: MessagePair) -> int:
    return sum(len(message.data) for message in pair)

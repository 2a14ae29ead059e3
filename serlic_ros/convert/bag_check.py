"""Compare a compressed bag with its original, message by message in the stored order."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from itertools import zip_longest
from pathlib import Path

from mcap.records import Attachment

from serlic_ros.convert.report import Meter
from serlic_ros.convert.verdict import Verdict, compare_cloud, compare_files
from serlic_ros.convert.workers import Job, Workers
from serlic_ros.errors import ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.description import is_description
from serlic_ros.io.bags.messages import CLOUD, COMPRESSED, holds, parse_cloud, parse_compressed
from serlic_ros.io.bags.naming import SUFFIX, compressed_topic
from serlic_ros.io.bags.records import Damage, Message, Topic, weight
from serlic_ros.io.folders import size_of
from serlic_ros.io.inputs import find_inputs
from serlic_ros.io.models import BagModels

Pair = tuple[Message | None, Message | None]


class BagCheck:
    def __init__(self, original: Bag, path: Path, verdict: Verdict, device: str) -> None:
        compressed = find_inputs(path)[0]
        if not isinstance(compressed, Bag) or compressed.path != path:
            raise ReadError(f"{path}: no bag, as {original.path} is")
        self._original, self._compressed = original, compressed
        self._verdict, self._device, self._models = verdict, device, BagModels(compressed)
        self._renamed = cache(compressed_topic)

    def run(self, workers: Workers, meter: Meter) -> None:
        verdict, path = self._verdict, self._compressed.path
        before, after, done = _Contents(self._original), _Contents(self._compressed), 0
        size = size_of(self._original.path) / max(1, len(self._original.files))
        pairs, last = zip_longest(before.messages(), after.messages()), 0.0
        for (old, new), outcome in workers.map(pairs, self._job, _pair_weight):
            if old and new:
                where = f"{path}: {old.topic.name} at {old.log_time} ns"
                if outcome is not None:
                    verdict.add(old.topic.name, where, outcome)
                    done, last = done + (old.progress < last), old.progress
                    meter.show((done + old.progress) * size)
                if fault := self._difference(old, new):
                    verdict.fail(f"{where}: {fault}")
        self._compare_contents(before, after)
        for file in self._original.other_files():
            compare_files(file, path / file.relative_to(self._original.path), verdict)

    def _job(self, pair: Pair) -> Job | None:
        old, new = pair
        if not (old and new and _is_coded(old, new)):
            return None
        cloud, seq = parse_cloud(old.data, old.topic.encoding)
        message = parse_compressed(new.data, new.topic.encoding)
        if (message.header, message.seq) != (cloud.header, seq):
            raise ReadError(f"the header was {cloud.header}, but is {message.header}")
        model = self._models.needed_by(message)
        return partial(compare_cloud, cloud, message.data, model, self._device)

    def _difference(self, old: Message, new: Message) -> str | None:
        if (old.log_time, old.publish_time) != (new.log_time, new.publish_time):
            return f"in its place is a message of {new.topic.name} at {new.log_time} ns"
        topic = self._renamed(old.topic) if _is_coded(old, new) else old.topic
        if (topic.name, topic.type) != (new.topic.name, new.topic.type):
            return f"in its place is a message of {new.topic.name}, {new.topic.type}"
        if sorted(topic.properties) != sorted(new.topic.properties):
            return "its topic's QoS or other properties changed"
        return None if _is_coded(old, new) or old.data == new.data else "its bytes changed"

    def _compare_contents(self, before: _Contents, after: _Contents) -> None:
        verdict, path = self._verdict, self._compressed.path
        verdict.damage += before.damage
        # A bag with no clouds is copied, with whatever damage it has.
        is_copy = not after.has_frames and len(after.damage) == len(before.damage)
        for cause in () if is_copy else after.damage:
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
        for name, _ in before.extras - after.extras:
            verdict.fail(f"{path}: the attachment or metadata {name!r} is missing or changed")


class _Contents:
    """Takes note of a bag's other records while its messages are drawn."""

    def __init__(self, bag: Bag) -> None:
        self._bag, self.has_frames = bag, False
        self.counts, self.extras = Counter[str](), Counter[tuple[str, bytes]]()
        self.damage: list[str] = []

    def messages(self) -> Iterator[Message]:
        for record in self._bag.records():
            if isinstance(record, Message):
                self.counts[record.topic.name] += 1
                yield record
            elif isinstance(record, Topic):
                self.counts[record.name] += 0
                self.has_frames |= holds(record, COMPRESSED)
            elif isinstance(record, Damage):
                self.damage.append(record.cause)
            elif isinstance(record, Attachment) or not is_description(record):
                self.extras[record.name, hashlib.sha256(repr(record).encode()).digest()] += 1


def _is_coded(old: Message, new: Message) -> bool:
    return holds(old.topic, CLOUD) and holds(new.topic, COMPRESSED)


def _pair_weight(pair: Pair) -> int:
    return sum(weight(message) for message in pair if message)

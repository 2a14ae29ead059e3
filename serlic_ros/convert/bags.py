"""Convert one bag, file by file and record by record."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from mcap.records import Metadata

from serlic_ros.convert.carriers import Carriers
from serlic_ros.convert.directions import Direction
from serlic_ros.convert.jobs import Coded
from serlic_ros.convert.report import ProgressMeter, Result
from serlic_ros.convert.workers import FrameJob, Workers
from serlic_ros.errors import FieldError, MissingReferenceError, ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.description import FILE_NAME, RECORD_TEXT, Description, is_description
from serlic_ros.io.bags.message_types import CLOUD, holds
from serlic_ros.io.bags.records import Damage, Message, Record, Topic, weight
from serlic_ros.io.bags.storage import Storage, bag_suffix
from serlic_ros.io.copies import copy_entry

_RUN_BYTES = 1 << 18
_MESSAGE_BYTES = 256  # that Python needs beside a message's data


class BagConversion:
    def __init__(self, bag: Bag, direction: Direction, workers: Workers, result: Result) -> None:
        """Raises `NoCloudsError` if there is nothing to convert."""
        self._bag, self._direction, self._workers, self._result = bag, direction, workers, result
        self._route = direction.route(bag, result)
        self._rename = cache(self._route.rename)
        self._moved: dict[str, Topic] = {}
        self._stayed, self._written = Counter[str](), Counter[str]()
        self._skipped = Counter[str]()  # of those that stayed, the sound previews
        self._first_fault: dict[str, str] = {}

    def write(self, draft: Path, meter: ProgressMeter) -> None:
        bag, done, by_file = self._bag, 0, dict[str, int]()
        if bag.description:
            draft.mkdir()
        for split in bag.splits():
            if isinstance(split, Damage):
                self._result.damage.append(split.cause)
                continue
            before, size = self._written.total(), split.path.stat().st_size
            with split.writer(draft / split.path.name if bag.description else draft) as write:
                for progress in self._convert(split, Carriers(self._direction.own_model, write)):
                    meter.show(done + progress * size)
            by_file[split.path.name], done = self._written.total() - before, done + size
        if not by_file:
            raise ReadError(f"{bag.path}: no file is readable: {'; '.join(self._result.damage)}")
        self._result.messages = self._written.total()
        for name, count in self._skipped.items():
            text = f"{count} previews on {name} need a frame that is missing, and stay undecoded"
            self._result.warnings.append(text)
        for name, count in (self._stayed - self._skipped).items():
            text = f"{count} on {name}; the first, {self._first_fault[name]}"
            self._direction.note_bad_messages(self._result, text)
        if bag.description:
            self._finish_folder(draft, by_file)

    def _convert(self, split: Storage, output: Carriers) -> Iterator[float]:
        """Yields how much of the file is done."""
        descriptions, write, written = [], output.write, self._written
        for record, value in self._workers.map(self._in_runs(split), self._job, _weight):
            if isinstance(record, list):
                written.update([message.topic.name for message in record])
                for message in record:
                    write(message)
                yield record[-1].progress
            elif isinstance(record, Message):
                message = self._converted(record, value)
                written[message.topic.name] += 1
                write(message, is_frame=message is not record)
                yield record.progress
            elif isinstance(record, Topic):
                write(self._declared(record))
            elif isinstance(record, Damage):
                self._result.damage.append(record.cause)
            elif isinstance(record, Metadata) and is_description(record):
                descriptions.append(record)  # they count messages that may be yet to come
            else:
                write(record)
        for record in descriptions:
            write(self._described(record))
        output.close()

    def _declared(self, topic: Topic) -> Topic:
        if self._is_chosen(topic):
            self._moved[topic.name] = self._rename(topic, None)
            return self._moved[topic.name]
        if topic.type.endswith("/CustomMsg") and not holds(topic, CLOUD):
            text = f"{topic.name} stays as it is, since its {topic.type} is not Livox's"
            self._result.warnings += [text] * (text not in self._result.warnings)
        return topic

    def _is_chosen(self, topic: Topic) -> bool:
        return topic.name in self._route.names and holds(topic, self._direction.kind)

    def _in_runs(self, split: Storage) -> Iterator[Record | list[Message]]:
        """Messages that only pass through come in lists, since a bag may have millions."""
        run, size, names = list[Message](), 0, self._route.names
        for record in split.records():
            passes = isinstance(record, Message) and not (
                record.topic.name in names and self._is_chosen(record.topic)
            )
            if run and (not passes or size > _RUN_BYTES):
                yield run
                run, size = [], 0
            if passes and isinstance(record, Message):
                run.append(record)
                size += len(record.data) + _MESSAGE_BYTES
            else:
                yield record
        if run:
            yield run

    def _job(self, item: Record | list[Message]) -> FrameJob | None:
        return self._route.job(item) if isinstance(item, Message) else None

    def _converted(self, message: Message, value: Coded | Exception) -> Message:
        name = message.topic.name
        if isinstance(value, FieldError):
            raise FieldError(f"{self._bag.path}: {name}: {value}")
        if isinstance(value, self._direction.bad_message):
            self._stayed[name] += 1
            if isinstance(value, MissingReferenceError):
                self._skipped[name] += 1
            else:
                self._first_fault.setdefault(name, f"at {message.log_time} ns: {value}")
            return message
        if isinstance(value, Exception):
            raise value
        if value.is_preview:
            self._result.frames += 1
            self._result.previews += 1
        else:
            self._result.count(value.precision or 0.0)
        return message._replace(topic=self._rename(message.topic, value.kind), data=value.data)

    def _described(self, record: Metadata) -> Metadata:
        with suppress(ValueError):  # what is no description has no topics to rename
            description = Description(record.metadata[RECORD_TEXT])
            description.move_topics(self._moved, self._stayed)
            return Metadata(record.name, record.metadata | {RECORD_TEXT: str(description)})
        return record

    def _finish_folder(self, draft: Path, by_file: dict[str, int]) -> None:
        for file in self._bag.other_entries():
            copy_entry(file, draft / file.relative_to(self._bag.path))
            if bag_suffix(file):
                self._result.warnings.append(f"{file} is not in {FILE_NAME}, and is only copied")
        for file in filter(Path.is_symlink, self._bag.files):
            self._result.warnings.append(f"{file} is a link; the output has what it leads to")
        description = Description(str(self._bag.description))
        description.move_topics(self._moved, self._stayed)
        description.recount(self._written, by_file, Path(self._result.output).name)
        (draft / FILE_NAME).write_text(str(description), "utf-8")


def _weight(item: Record | list[Message]) -> int:
    if isinstance(item, list):
        return sum([len(message.data) for message in item]) + _MESSAGE_BYTES * len(item)
    return weight(item)

"""All that differs between compressing and restoring."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from serlic_ros.convert import jobs
from serlic_ros.convert.report import Result
from serlic_ros.convert.workers import Job
from serlic_ros.errors import CloudError, FrameError, ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.messages import CLOUD, COMPRESSED, parse_compressed, serialize_compressed
from serlic_ros.io.bags.naming import (
    SUFFIX,
    NoCloudsError,
    choose,
    compressed_topic,
    is_chosen,
    restored_topic,
)
from serlic_ros.io.bags.records import Message, Topic
from serlic_ros.io.inputs import PackedFile, ScanFile
from serlic_ros.io.models import BagModels
from serlic_ros.io.output import OutputError
from serlic_ros.io.scans import FORMATS, packed, scan_suffix


@dataclass(frozen=True)
class Route:
    """How one bag's messages are converted."""

    names: Collection[str]  # of the topics to convert
    rename: Callable[[Topic], Topic]
    job: Callable[[Message], Job]


@dataclass(frozen=True)
class Compress:
    settings: jobs.Settings
    topics: tuple[str, ...]

    kind, file_kind, bad_message = CLOUD, ScanFile, CloudError

    def key(self) -> list[object]:
        """Whatever changes the output."""
        settings = self.settings
        return ["compress", settings.precision, settings.model_hash, sorted(self.topics)]

    def route(self, bag: Bag, result: Result) -> Route:
        topics = bag.topics
        names = _names_to_convert(self, bag, topics, result)
        taken = {topic.name for topic in topics}
        twins = sorted(name for name in names if name + SUFFIX in taken)
        notes = [f"{name} stays as it is, since the bag has {name}{SUFFIX}" for name in twins]
        if len(twins) == len(names):
            raise NoCloudsError(f"{bag.path}: no clouds are left to compress: {notes[0]}")
        result.warnings += notes
        counts = Counter[str]()

        def job(message: Message) -> Job:
            counts[message.topic.name] += 1
            encoding, sequence = message.topic.encoding, counts[message.topic.name]
            return partial(jobs.encode_message, message.data, encoding, sequence, self.settings)

        return Route(names - {*twins}, compressed_topic, job)

    def first_of_topic(self, message: Message) -> Message:
        """Each file decodes alone, so each of its topics starts with the user's own model."""
        if not self.settings.own_model:
            return message
        encoding = message.topic.encoding
        carrier = replace(parse_compressed(message.data, encoding), model=self.settings.own_model)
        return replace(message, data=serialize_compressed(carrier, encoding))

    def note_bad_messages(self, result: Result, text: str) -> None:
        result.warnings.append(f"malformed clouds passed through unchanged: {text}")

    def file_name(self, path: Path) -> str:
        return packed_name(path)

    def file_job(self, path: Path, target: Path) -> Job:
        if target.suffix.lower() != packed.SUFFIX:
            raise OutputError(f"the output {target} must end in {packed.SUFFIX}")
        return partial(jobs.encode_scan, path.read_bytes(), path, self.settings)


@dataclass(frozen=True)
class Decompress:
    device: str
    topics: tuple[str, ...]

    kind, file_kind, bad_message = COMPRESSED, PackedFile, FrameError

    def key(self) -> list[object]:
        return ["decompress", sorted(self.topics)]

    def route(self, bag: Bag, result: Result) -> Route:
        topics, models = bag.topics, BagModels(bag)
        names = _names_to_convert(self, bag, topics, result)

        def job(message: Message) -> Job:
            compressed = parse_compressed(message.data, message.topic.encoding)
            compressed = replace(compressed, model=models.needed_by(compressed))
            return partial(jobs.decode_message, compressed, message.topic.encoding, self.device)

        taken = {topic.name for topic in topics}
        return Route(names, partial(restored_topic, bag=bag, taken=taken), job)

    def first_of_topic(self, message: Message) -> Message:
        return message

    def note_bad_messages(self, result: Result, text: str) -> None:
        result.damage.append(f"{result.input}: damaged frames passed through undecoded: {text}")

    def file_name(self, path: Path) -> str:
        if scan_suffix(Path(path.stem)):
            return path.stem
        with suppress(ReadError, OSError):  # `file_job` reports it
            return path.stem + packed.read_packed(path).suffix
        return path.stem

    def file_job(self, path: Path, target: Path) -> Job:
        scan = packed.read_packed(path)
        if scan.suffix not in FORMATS:
            raise ReadError(f"{path}: a frame of no known scan format; use serlic_ros.read")
        if scan_suffix(target) != scan.suffix:
            name = FORMATS[scan.suffix].name
            raise OutputError(f"{path} holds a {name} scan, so {target} must end in {scan.suffix}")
        return partial(jobs.decode_scan, scan, self.device)


Direction = Compress | Decompress


def _names_to_convert(
    direction: Direction, bag: Bag, topics: list[Topic], result: Result
) -> set[str]:
    found = choose(bag, topics, [direction.kind], direction.topics)
    absent = (name for name in direction.topics if not any(is_chosen(t, [name]) for t in found))
    result.warnings += [f"no clouds on {name}" for name in absent]
    return {topic.name for topic in found}


def packed_name(path: Path) -> str:
    return path.name + packed.SUFFIX

"""All that differs between compressing and restoring."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from serlic_ros.convert import jobs
from serlic_ros.convert.pairs import Pair
from serlic_ros.convert.report import Result
from serlic_ros.convert.source_kind import source_kind
from serlic_ros.convert.workers import FrameJob
from serlic_ros.errors import CloudError, FrameError, MissingReferenceError, ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.message_types import CLOUD, COMPRESSED, is_livox
from serlic_ros.io.bags.messages import parse_compressed
from serlic_ros.io.bags.naming import (
    SUFFIX,
    NoCloudsError,
    choose,
    compressed_topic,
    is_chosen,
    restored_topic,
)
from serlic_ros.io.bags.records import Message, Topic
from serlic_ros.io.inputs import Input, PackedFile, ScanFile
from serlic_ros.io.models import BagModels
from serlic_ros.io.output import OutputError
from serlic_ros.io.scans import FORMATS, is_bin, is_no_scan, packed, scan_suffix
from serlic_ros.io.scans.raw import find_columns
from serlic_ros.preview import PreviewDecoder, is_preview


@dataclass(frozen=True)
class Route:
    """How one bag's messages are converted."""

    names: Collection[str]  # of the topics to convert
    rename: Callable[[Topic, str | None], Topic]  # also takes a restored message's type
    job: Callable[[Message], FrameJob]


@dataclass(frozen=True)
class Compress:
    settings: jobs.Settings
    topics: tuple[str, ...]

    kind, bad_message = CLOUD, CloudError

    def key(self) -> list[object]:
        """Whatever changes the output."""
        settings = self.settings
        chosen = settings.precision, settings.columns, settings.model_hash
        return ["compress", *chosen, sorted(self.topics), *(settings.fields or ())]

    def route(self, bag: Bag, result: Result) -> Route:
        topics = bag.topics
        names = _names_to_convert(self, bag, topics, result)
        taken = {topic.name for topic in topics}
        causes = {name: f"the bag has {name}{SUFFIX}" for name in names if name + SUFFIX in taken}
        for name in names & {topic.name for topic in topics if is_livox(topic)}:
            if not any(message.topic.name == name for message in bag.messages()):
                causes[name] = "it is empty"  # and no frame could tell its type
        notes = [f"{name} stays as it is, since {cause}" for name, cause in sorted(causes.items())]
        if len(causes) == len(names):
            raise NoCloudsError(f"{bag.path}: no clouds are left to compress: {notes[0]}")
        result.warnings += notes
        counts = Counter[str]()

        def job(message: Message) -> FrameJob:
            topic = message.topic
            counts[topic.name] += 1
            parts = message.data, topic.encoding, topic.type, counts[topic.name]
            return partial(jobs.encode_message, *parts, self.settings)

        return Route(names - {*causes}, lambda topic, _: compressed_topic(topic), job)

    @property
    def own_model(self) -> bytes:
        return self.settings.own_model

    def note_bad_messages(self, result: Result, text: str) -> None:
        result.warnings.append(f"malformed clouds passed through unchanged: {text}")

    def coded_name(self, item: Input, _folder: Path) -> str | None:
        is_scan = isinstance(item, ScanFile) and not is_no_scan(item.path, self.settings.columns)
        return packed_name(item.path) if is_scan else None

    def other_output(self, pair: Pair) -> Path | None:
        """Where other `columns` would have put a `.bin` file."""
        path = pair.item.path
        if not (isinstance(pair.item, ScanFile) and is_bin(path)):
            return None
        return pair.target.with_name(path.name if pair.is_coded else packed_name(path))

    def file_job(self, pair: Pair, result: Result) -> FrameJob | None:
        path, target = pair.item.path, pair.target
        if not isinstance(pair.item, ScanFile):
            return None
        is_packed = target.suffix.lower() == packed.SUFFIX
        if not is_packed and (pair.is_coded or not is_bin(target)):
            raise OutputError(f"the output {target} must end in {packed.SUFFIX}")
        if pair.is_coded:
            columns = find_columns(path, self.settings.columns) if is_bin(path) else None
            return partial(jobs.encode_scan, path.read_bytes(), path, columns, self.settings)
        result.warnings.append(self._no_scan_warning())
        return partial(jobs.wrap_file, path.read_bytes(), path) if is_packed else None

    def _no_scan_warning(self) -> str:
        given = self.settings.columns
        return "kept byte for byte, since it is no scan " + (
            f"of {','.join(given)}"
            if given
            else "like KITTI's or nuScenes'; --columns names the columns of other scans"
        )


@dataclass(frozen=True)
class Decompress:
    device: str
    topics: tuple[str, ...]

    kind, bad_message, own_model = COMPRESSED, FrameError, b""

    def key(self) -> list[object]:
        return ["decompress", sorted(self.topics)]

    def route(self, bag: Bag, result: Result) -> Route:
        topics, models = bag.topics, BagModels(bag)
        names = _names_to_convert(self, bag, topics, result)
        previews = defaultdict[str, PreviewDecoder](PreviewDecoder)

        def job(message: Message) -> FrameJob:
            compressed = parse_compressed(message.data, message.topic.encoding)
            if is_preview(compressed.data):  # each needs the one before, so no worker can take it
                if not (cloud := previews[message.topic.name](compressed.data)):
                    raise MissingReferenceError("it needs an earlier frame, which is missing")
                return partial(jobs.write_preview, cloud, compressed, message.topic.encoding)
            compressed = replace(compressed, model=models.needed_by(compressed))
            return partial(jobs.decode_message, compressed, message.topic.encoding, self.device)

        taken = {topic.name for topic in topics}
        restored = cache(partial(restored_topic, bag=bag, taken=taken))
        return Route(
            names, lambda topic, kind: restored(topic, kind or source_kind(topic, bag)), job
        )

    def note_bad_messages(self, result: Result, text: str) -> None:
        result.damage.append(f"{result.input}: damaged frames passed through undecoded: {text}")

    def coded_name(self, item: Input, _folder: Path) -> str | None:
        if not isinstance(item, PackedFile):
            return None
        stem = item.path.stem
        if not scan_suffix(Path(stem)):
            with suppress(ReadError, OSError):  # `file_job` reports it
                return stem + packed.read_packed(item.path).suffix
        return stem

    def other_output(self, _pair: Pair) -> None:
        return None

    def file_job(self, pair: Pair, _result: Result) -> FrameJob | None:
        path, target = pair.item.path, pair.target
        if not pair.is_coded:
            return None
        scan = packed.read_packed(path)
        if scan.suffix not in FORMATS:
            raise ReadError(f"{path}: a frame of no known scan format; use serlic_ros.read")
        if scan_suffix(target) != scan.suffix:
            raise OutputError(
                f"{path} was a {scan.suffix} file, so {target} must end in {scan.suffix}; "
                "`serlic export` writes other formats"
            )
        return partial(jobs.decode_scan, scan, self.device)


Direction = Compress | Decompress


def check_for_clouds(direction: Direction, pairs: list[Pair]) -> None:
    """An input with nothing to convert would only be copied. That is right for `.bin` files."""
    errors = []
    for pair in pairs:
        if pair.is_coded or (isinstance(pair.item, ScanFile) and is_no_scan(pair.item.path)):
            return
        if isinstance(pair.item, Bag):
            try:
                direction.route(pair.item, Result("", ""))
                return
            except (ReadError, OSError) as error:
                errors.append(error)
    source, verb = pairs[0].item.path, direction.key()[0]
    raise errors[0] if errors else NoCloudsError(f"{source}: holds no clouds to {verb}")


def _names_to_convert(
    direction: Direction, bag: Bag, topics: list[Topic], result: Result
) -> set[str]:
    found = choose(bag, topics, [direction.kind], direction.topics)
    absent = (name for name in direction.topics if not any(is_chosen(t, [name]) for t in found))
    result.warnings += [f"no clouds on {name}" for name in absent]
    return {topic.name for topic in found}


def packed_name(path: Path) -> str:
    return path.name + packed.SUFFIX

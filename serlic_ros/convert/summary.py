"""What a bag, scan or folder holds, and where its bits go, without decoding it."""

from dataclasses import dataclass, field
from pathlib import Path

from serlic_ros import codec
from serlic_ros.cloud import Cloud
from serlic_ros.codec.frame.columns import PADDING
from serlic_ros.convert.report import SCANS, Progress, ProgressMeter
from serlic_ros.convert.run import PathName
from serlic_ros.errors import CloudError, FrameError, ModelError, ReadError
from serlic_ros.io.bags.bag import Bag
from serlic_ros.io.bags.message_types import CLOUD, COMPRESSED, holds
from serlic_ros.io.bags.messages import parse_cloud, parse_compressed
from serlic_ros.io.bags.records import Damage, Message, Topic
from serlic_ros.io.folders import size_of
from serlic_ros.io.inputs import Input, PackedFile, ScanFile, find_inputs
from serlic_ros.io.scans import read_scan
from serlic_ros.io.scans.packed import SUFFIX, read_packed
from serlic_ros.io.scans.raw import NoScanError
from serlic_ros.io.unfinished import unfinished
from serlic_ros.model.files import hash_of
from serlic_ros.model.store import find_model, is_shipped, shipped_name
from serlic_ros.preview import describe_preview, is_preview


@dataclass
class TopicSummary:
    name: str
    type: str
    messages: int = 0
    bytes: int = 0
    frames: int = 0  # the messages that hold a sound cloud, compressed or not
    malformed: int = 0
    points: int = 0
    precisions: list[float] = field(default_factory=list)
    models: dict[str, str] = field(default_factory=dict)  # what each hash stands for
    bits_by_field: dict[str, float] = field(default_factory=dict)  # a point
    previews: int = 0  # of `frames`
    voxels: list[float] = field(default_factory=list)  # their finest and coarsest, near the sensor
    left_out: list[str] = field(default_factory=list)  # fields that some frame lacks on request


@dataclass
class Summary:
    bytes: int
    topics: list[TopicSummary]
    damage: list[str]


def summarize(path: PathName, *, progress: Progress | None = None) -> Summary:
    """Topics of the same name and type are pooled over a folder, and so are its scan files."""
    inputs, tally = find_inputs(Path(path)), _Tally()
    total = sum(size_of(item.path) for item in inputs)
    meter = ProgressMeter(total, progress)
    for item in inputs:
        try:
            tally.add(item, meter)
        except (ReadError, FrameError) as error:
            if item.path == Path(path):
                raise
            if not isinstance(error, NoScanError):  # labels and the like
                tally.damage.append(str(error))
        meter.advance(size_of(item.path))
    return Summary(total, tally.finish(), tally.damage)


class _Tally:
    def __init__(self) -> None:
        self.damage: list[str] = []
        self._topics: dict[tuple[str, str], TopicSummary] = {}
        self._carried: set[str] = set()

    def add(self, item: Input, meter: ProgressMeter) -> None:
        if isinstance(item, ScanFile):
            cloud = read_scan(item.path).cloud
            _add_cloud(self._count(SCANS, "uncompressed", size_of(item.path)), cloud)
        elif isinstance(item, PackedFile):
            scan = read_packed(item.path)
            topic = self._count(SCANS, SUFFIX, size_of(item.path))
            if scan.frame:
                self._add_frame(topic, scan.frame, scan.model)
        elif isinstance(item, Bag):
            size = size_of(item.path)
            self.damage += unfinished(item)
            for record in item.records():
                if isinstance(record, Message):
                    if self._add_message(record):
                        meter.show(record.progress * size)
                elif isinstance(record, Topic):
                    self._topic(record.name, record.type)
                elif isinstance(record, Damage):
                    self.damage.append(record.cause)

    def finish(self) -> list[TopicSummary]:
        for topic in self._topics.values():
            bits, points = topic.bits_by_field, topic.points
            topic.bits_by_field = {name: bits[name] / points for name in bits if points}
            topic.models = {key: _model_name(key, key in self._carried) for key in topic.models}
        return [self._topics[key] for key in sorted(self._topics)]

    def _topic(self, name: str, kind: str) -> TopicSummary:
        if (name, kind) not in self._topics:
            self._topics[name, kind] = TopicSummary(name, kind)
        return self._topics[name, kind]

    def _count(self, name: str, kind: str, size: int) -> TopicSummary:
        topic = self._topics.get((name, kind)) or self._topic(name, kind)
        topic.messages += 1
        topic.bytes += size
        return topic

    def _add_message(self, message: Message) -> bool:
        """Whether its topic is one of clouds."""
        source, data = message.topic, message.data
        topic = self._count(source.name, source.type, len(data))
        if not source.type.endswith(
            ("PointCloud2", "CompressedCloud", "CustomMsg")
        ):  # the quick answer for most of a bag
            return False
        try:
            if holds(source, CLOUD):
                _add_cloud(topic, parse_cloud(data, source.encoding, source.type)[0])
            elif holds(source, COMPRESSED):
                compressed = parse_compressed(data, source.encoding)
                self._add_frame(topic, compressed.data, compressed.model)
        except CloudError:
            topic.malformed += 1
        except FrameError as error:
            if not topic.malformed:
                self.damage.append(f"{source.name} at {message.log_time} ns: {error}")
            topic.malformed += 1
        return topic.frames > 0

    def _add_frame(self, topic: TopicSummary, frame: bytes, model: bytes) -> None:
        if model:
            self._carried.add(hash_of(model).hex())
        if is_preview(frame):
            view = describe_preview(frame)
            _add_bits(topic, view.points, {name: 8 * n for name, n in view.bytes_by_field.items()})
            sizes = [*topic.voxels, view.voxel]
            topic.previews, topic.voxels = topic.previews + 1, [min(sizes), max(sizes)]
            return
        info = codec.describe(frame)
        _add_bits(topic, info.points, {name: 8 * n for name, n in info.bytes_by_field.items()})
        topic.models[info.model_hash or "none"] = ""
        topic.precisions = sorted({*topic.precisions, info.precision})
        topic.left_out = list(dict.fromkeys([*topic.left_out, *(info.left_out or ())]))


def _add_cloud(topic: TopicSummary, cloud: Cloud) -> None:
    points, bits = cloud.height * cloud.width, dict[str, int]()
    for entry in cloud.sized_fields:
        bits[entry.name] = bits.get(entry.name, 0) + 8 * (entry.end - entry.offset) * points
    bits[PADDING] = max(0, 8 * len(cloud.data) - sum(bits.values()))
    _add_bits(topic, points, bits)


def _add_bits(topic: TopicSummary, points: int, bits: dict[str, int]) -> None:
    topic.frames += 1
    topic.points += points
    for name, count in bits.items():
        topic.bits_by_field[name] = topic.bits_by_field.get(name, 0) + count


def _model_name(key: str, is_carried: bool) -> str:
    if key == "none":
        return "no model"
    if is_carried:
        return "your own, included"
    try:
        model = find_model(bytes.fromhex(key))
    except ModelError:
        return "missing"
    if not is_shipped(model):
        return "your own, not included but on this machine"
    return shipped_name(model) or "an earlier edition of a shipped model"

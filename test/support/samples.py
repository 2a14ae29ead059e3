"""Bags and scan files for the tests. Other libraries write them and read them back."""

import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from ruamel.yaml import YAML

from serlic_ros.io.bags.livox import MESSAGE_FIELDS, POINT_FIELDS
from serlic_ros.model import files, store
from serlic_ros.simulate import scan

ROOT = Path(__file__).resolve().parents[2]
CLOUD, COMPRESSED = "sensor_msgs/msg/PointCloud2", "serlic_ros/msg/CompressedCloud"
STRING = "std_msgs/msg/String"
CLOUDS = [scan(frame=frame, lines=8, columns=64) for frame in range(3)]
MALFORMED = replace(CLOUDS[0], data=CLOUDS[0].data[:100])
LIVOX_PACKAGES = ("livox_ros_driver", "livox_ros_driver2", "livox_interfaces")
NEVER = QosTime(0, 0)
QOS = Qos(
    QosHistory.KEEP_LAST, 7, QosReliability.BEST_EFFORT, QosDurability.VOLATILE,
    NEVER, NEVER, QosLiveliness.AUTOMATIC, NEVER, False,
)  # fmt: skip


@cache
def typestore(encoding="cdr"):
    types = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_JAZZY)
    types.register(get_types_from_msg((ROOT / "msg/CompressedCloud.msg").read_text(), COMPRESSED))
    for package in LIVOX_PACKAGES:
        types.register(get_types_from_msg(POINT_FIELDS, f"{package}/msg/CustomPoint"))
        types.register(get_types_from_msg(MESSAGE_FIELDS, f"{package}/msg/CustomMsg"))
    return types


@dataclass
class Livox:
    """A cloud of `simulate.scan`, as Livox's driver would send it."""

    cloud: object
    package: str = "livox_ros_driver2"
    timebase: int = 2**63 + 5

    def rows(self):
        return [
            (5000 * n, x, y, z, int(intensity) % 256, 16 * (n % 7 == 0), ring % 6)
            for n, (x, y, z, intensity, ring, _) in enumerate(self.cloud.points.tolist())
        ]

    def message(self, types, header):
        points = [types[f"{self.package}/msg/CustomPoint"](*row) for row in self.rows()]
        values = self.timebase, len(points) + 1, 192, np.uint8([1, 2, 3])
        return types[f"{self.package}/msg/CustomMsg"](header, *values, points)


def serialize(content, encoding="cdr", sequence=0):
    """The type and the bytes of a text, a cloud, a `Livox`, or a (cloud, frame, model)."""
    types = typestore(encoding).types
    if isinstance(content, str):
        message = types[STRING](content)
    else:
        cloud = content[0] if isinstance(content, tuple) else getattr(content, "cloud", content)
        header = types["std_msgs/msg/Header"](
            stamp=types["builtin_interfaces/msg/Time"](**vars(cloud.header.stamp)),
            frame_id=cloud.header.frame_id,
            **({"seq": 7} if encoding == "ros1" else {}),
        )
        if isinstance(content, tuple):
            arrays = (np.frombuffer(part, np.uint8) for part in content[1:])
            message = types[COMPRESSED](header, sequence, *arrays)
        elif isinstance(content, Livox):
            message = content.message(types, header)
        else:
            fields = [types["sensor_msgs/msg/PointField"](**vars(field)) for field in cloud.fields]
            data = np.frombuffer(cloud.data, np.uint8)
            message = types[CLOUD](
                **vars(cloud) | {"header": header, "fields": fields, "data": data}
            )
    write = getattr(typestore(encoding), f"serialize_{encoding}")
    return message.__msgtype__, bytes(write(message, message.__msgtype__))


def drive(clouds=CLOUDS):
    """(topic, content) for each message."""
    return [pair for n, c in enumerate(clouds) for pair in (("/points", c), ("/chatter", f"n{n}"))]


def write_mcap(path, messages, encoding="cdr", **options):
    channels = {}
    with path.open("wb") as stream:
        writer = McapWriter(stream, **{"compression": CompressionType.NONE} | options)
        writer.start("ros1" if encoding == "ros1" else "ros2")
        for number, (topic, content) in enumerate(messages):
            kind, data = serialize(content, encoding)
            if topic not in channels:
                version = 1 if encoding == "ros1" else 2
                text = typestore(encoding).generate_msgdef(kind, ros_version=version)[0]
                name = kind.replace("/msg/", "/") if encoding == "ros1" else kind
                schema = writer.register_schema(name, f"ros{version}msg", text.encode())
                channels[topic] = writer.register_channel(topic, encoding, schema, {"by": "me"})
            writer.add_message(channels[topic], 1000 + number, data, 900 + number, number)
        writer.add_attachment(1, 2, "calibration.yaml", "text/yaml", b"pitch: 0.1")
        writer.add_metadata("robot", {"name": "rover"})
        writer.finish()
    return path


def _fill(writer, messages, encoding, start=1000, **options):
    connections = {}
    with writer:
        for number, (topic, content) in enumerate(messages):
            kind, data = serialize(content, encoding)
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, kind, typestore=typestore(encoding), **options
                )
            writer.write(connections[topic], start + number, data)


def write_ros1(path, messages, compression=None, chunk_size=1 << 20):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = chunk_size
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    _fill(writer, messages, "ros1", callerid="/driver", latching=1)
    return path


def write_rosbag2(path, messages, storage="MCAP", compression=None, start=1000):
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    writer.set_custom_data("site", "Orléans")
    _fill(writer, messages, "cdr", start, offered_qos_profiles=[QOS])
    return path


def write_split(path, splits, storage="MCAP"):
    """A rosbag2 folder with a file for each list of messages."""
    document = None
    for number, messages in enumerate(splits):
        part = path.with_name(f"{path.name}_{number}")
        write_rosbag2(part, messages, storage, start=1000 * (number + 1))
        more = YAML(typ="safe").load(part / "metadata.yaml")
        info = (document := document or more)["rosbag2_bagfile_information"]
        if number:
            more = more["rosbag2_bagfile_information"]
            for key in ("relative_file_paths", "files", "message_count"):
                info[key] += more[key]
            key = "topics_with_message_count"
            for entry, other in zip(info[key], more[key], strict=True):
                entry["message_count"] += other["message_count"]
        shutil.copytree(part, path, dirs_exist_ok=True)
        shutil.rmtree(part)
    YAML().dump(document, path / "metadata.yaml")
    return path


def stored(path):
    """(topic, type, hash, QoS or latching, time, bytes) of each message, as rosbags reads it."""
    with AnyReader([path], default_typestore=typestore()) as reader:
        return [
            (c.topic, c.msgtype, c.digest, c.ext, time, bytes(data))
            for c, time, data in reader.messages()
        ]


def snapshot(path):
    found = [path] if path.is_file() else sorted(path.rglob("*"))
    return {str(f.relative_to(path)): f.read_bytes() for f in found if f.is_file()}


def write_kitti(path, cloud=CLOUDS[0], names=("x", "y", "z", "intensity")):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.stack([cloud.points[name].astype("<f4") for name in names], axis=1).tofile(path)
    return path


def write_own_model(path):
    config, calibration, tensors = files.from_bytes(store.load_model("general").data)
    tensors["head.bias"] = tensors["head.bias"] + np.random.default_rng().uniform(
        0, 0.05, config.outputs
    )
    path.write_bytes(files.to_bytes(config, calibration, tensors))
    return path


def forget_models(folder):
    """As if this were another machine."""
    store._accepted.clear()
    for file in folder.iterdir():
        file.unlink()


def serlic_command(*arguments, flags=()):
    return [sys.executable, *flags, "-m", "serlic_ros.cli", *map(str, arguments)]


def serlic(*arguments, flags=(), **options):
    command = serlic_command(*arguments, flags=flags)
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)

"""Frames: each mutant is decoded with the checksum as it was, and with the checksum repaired."""

import math
import struct
from dataclasses import replace
from random import Random

import golden
from fuzzing.edits import REAL, WHOLE, Edit
from serlic_ros import Cloud, SerlicError, decode
from serlic_ros.cloud import Header, Time
from serlic_ros.codec import describe
from serlic_ros.codec.frame.container import MAGIC, Envelope, body_checksum, seal, unseal
from serlic_ros.io.bags.messages import parse_cloud, serialize_cloud

_CHECKSUM = slice(len(MAGIC) + 1, len(MAGIC) + 9)
_SLOW = ("paper-light", "paper-standard")  # smaller models cover their code
_GEOMETRY = 2  # the section
_NUMBERS_END = 170  # about where the grid's scale and the sensor's numbers end


def repaired(frame: bytes) -> bytes:
    body = frame[_CHECKSUM.stop :]
    start = frame[: _CHECKSUM.start]
    return start + body_checksum(max(start[-1:] + b"\1"), body) + body


class Frames:
    def __init__(self) -> None:
        names = golden.listed(golden.FOLDER / golden.FRAMES)
        self.seeds = [golden.load_frame(name) for name in names if not name.startswith(_SLOW)]
        self._originals = {frame: decode(frame) for frame in self.seeds}
        self._data = {cloud.data for cloud in self._originals.values()}
        self._parts = [unseal(frame) for frame in self.seeds]

    def mutate(self, data: bytes, random: Random, edit: Edit) -> bytes:
        if random.random() < 0.15:
            return edit(data, random)
        try:
            envelope, views = unseal(repaired(data))
        except SerlicError:  # start afresh, or the run would stay in the header
            data = random.choice(self.seeds)
            envelope, views = unseal(data)
        sections, way = list(map(bytes, views)), random.random()
        other, others = random.choice(self._parts)
        place = random.choices(range(len(sections)), [len(s) ** 0.5 + 1 for s in sections])[0]
        if way < 0.12:
            envelope = forged_envelope(envelope, other, random)
        elif way < 0.18:
            sections[place] = bytes(others[min(place, len(others) - 1)])
        elif way < 0.33 and len(sections) > _GEOMETRY:
            geometry, at = sections[_GEOMETRY], random.randrange(_NUMBERS_END)
            number = struct.pack("<d", random.choice(REAL))
            sections[_GEOMETRY] = geometry[:at] + number + geometry[at + len(number) :]
        else:
            sections[place] = edit(sections[place], random)
        return data[: _CHECKSUM.stop] + seal(envelope, sections)[_CHECKSUM.stop :]

    def check(self, data: bytes) -> list[str]:
        forged = repaired(data)
        if forged in self._originals:  # nothing changed but, perhaps, the checksum
            assert _decoded(data) == self._originals.get(data)
            return []
        assert _decoded(data) is None, "damage went unnoticed"
        if (cloud := _decoded(forged)) is None:
            return ["checksum as it was: refused", "checksum repaired: refused"]
        assert cloud.data in self._data, "wrong points"
        assert parse_cloud(serialize_cloud(cloud, "cdr"), "cdr")[0] == cloud
        assert len(cloud.points) == cloud.height * cloud.width
        assert math.isfinite(describe(forged).precision)
        return ["checksum as it was: refused", "checksum repaired: the original's bytes"]


def _decoded(frame: bytes) -> Cloud | None:
    try:
        describe(frame)
        return decode(frame)
    except SerlicError:
        return None


def forged_envelope(envelope: Envelope, other: Envelope, random: Random) -> Envelope:
    cloud, number = envelope.cloud, random.choice([*WHOLE, *range(12), *range(12)])
    fields, points = list(cloud.fields), cloud.height * cloud.width
    if fields:
        place = random.randrange(len(fields))
        name = random.choice(["", "x", "z", "rgb", "intensity", "a\0"])
        change = {"name": name, "offset": number, "datatype": number, "count": number}
        fields[place] = replace(fields[place], **dict([random.choice(list(change.items()))]))
    size = number * cloud.point_step
    if random.random() < 0.15 and size < 1 << 64:  # sizes that agree with each other
        cloud = replace(cloud, height=1, width=number, row_step=size)
        return replace(envelope, cloud=cloud, data_size=size)
    changes = [
        {"fields": fields},
        {"fields": fields},
        {"fields": other.cloud.fields},
        {"header": Header(Time(-(number // 2), number // 2), cloud.header.frame_id)},
        {"is_bigendian": not cloud.is_bigendian},
        {"height": points, "width": 1, "row_step": cloud.point_step},
        {random.choice(["height", "width", "point_step", "row_step"]): number},
    ]
    return replace(
        envelope,
        **random.choice(
            [
                *({"cloud": replace(cloud, **change)} for change in changes),
                {"data_size": number},
                {"precision": random.choice(REAL)},
                {"is_opaque": not envelope.is_opaque},
                {"is_turned": not envelope.is_turned},
                {"model_hash": other.model_hash, "modelled_column": number % 4},
            ]
        ),
    )

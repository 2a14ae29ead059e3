"""Previews: each mutant has its checksum repaired, and follows the frames that it may refer to."""

import copy
from dataclasses import replace
from random import Random

import golden_previews
from fuzzing.edits import REAL, WHOLE, Edit
from fuzzing.frames import forged_envelope, repaired
from serlic_ros import SerlicError
from serlic_ros.codec import describe
from serlic_ros.codec.frame.container import checksum, seal, unseal
from serlic_ros.codec.frame.wire import Writer
from serlic_ros.preview import PreviewDecoder, describe_preview
from serlic_ros.preview.frame import read_frame


class Previews:
    def __init__(self) -> None:
        files = [file for stream in golden_previews.streams().values() for file in stream]
        self.seeds = [file.read_bytes() for file in files]
        self._decoders, self._data, decoder = {}, set(), PreviewDecoder()
        for frame in self.seeds:
            self._data.add(decoder(frame).data)
            self._decoders[checksum(frame)] = copy.copy(decoder)

    def mutate(self, data: bytes, random: Random, edit: Edit) -> bytes:
        if random.random() < 0.1:
            return edit(data, random)
        try:
            envelope, views = unseal(repaired(data))
        except SerlicError:
            envelope, views = unseal(random.choice(self.seeds))
        other, others = unseal(random.choice(self.seeds))
        sections, way, place = [*map(bytes, views)], random.random(), random.randrange(len(views))
        if way < 0.1:
            envelope = forged_envelope(envelope, other, random)
        elif way < 0.15:
            envelope = replace(envelope, precision=random.choice([1e-9, 1e18, 0.01, *REAL]))
        elif way < 0.25:
            sections[place] = bytes(others[place % len(others)])
        elif way < 0.45:  # a number of the settings, or the size of a bin
            writer, at = Writer(), random.randrange(32)
            writer.number(random.choice([*WHOLE, *range(20), 1 << 20, 1 << 25, 1 << 47]))
            sections[place] = sections[place][:at] + writer.finish() + sections[place][at + 1 :]
        else:
            sections[place] = edit(sections[place], random)
        return seal(envelope, sections)

    def check(self, data: bytes) -> list[str]:
        forged = repaired(data)
        try:
            describe(forged)
            info = describe_preview(forged)
            before = self._decoders.get(read_frame(forged)[1].reference, PreviewDecoder())
            cloud = copy.copy(before)(forged)
        except SerlicError as error:
            if isinstance(error.__context__, MemoryError):
                raise
            return ["refused"]
        if cloud is None:
            return ["skipped"]
        assert cloud.data in self._data, "wrong voxels"
        assert len(cloud.points) == info.points
        return ["the original's voxels"]

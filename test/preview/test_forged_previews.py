"""Previews whose checksum is right and whose content is not."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import serlic_ros
from fuzzing.previews import Previews
from fuzzing.target import sample
from previews import assert_voxels, street
from serlic_ros.codec.frame.container import seal, unseal
from serlic_ros.codec.frame.wire import Writer
from serlic_ros.errors import FrameError, ModelError
from serlic_ros.preview import PreviewDecoder, is_preview
from serlic_ros.preview.decisions import new_log, write_decisions


@pytest.fixture(scope="module")
def frames():
    return list(serlic_ros.preview_stream([street(0), street(1)], voxel=0.4))


def forged(frame, points=None, **sections):
    envelope, parts = unseal(frame)
    if points is not None:
        cloud = replace(envelope.cloud, width=points, row_step=16 * points)
        envelope = replace(envelope, cloud=cloud, data_size=16 * points)
    names = ("settings", "octree", "shades", "strays")
    return seal(envelope, [sections.get(n, bytes(p)) for n, p in zip(names, parts, strict=True)])


def test_a_seeded_sample_of_the_fuzzers_previews():
    outcomes = sample(Previews(), 1500)
    assert outcomes["refused"] > 1000
    assert min(outcomes["skipped"], outcomes["the original's voxels"]) > 5


def test_damage_is_refused_and_leaves_the_decoder_as_it_was(frames):
    decoder = PreviewDecoder()
    decoder(frames[0])
    damaged = frames[1][:-9] + bytes(9)
    assert not is_preview(damaged)
    with pytest.raises(FrameError, match="checksum does not match"):
        decoder(damaged)
    with pytest.raises(FrameError, match="damaged"):
        decoder(forged(frames[1], octree=bytes(unseal(frames[0])[1][1])))
    assert_voxels(decoder(frames[1]), street(1), 0.4)


def test_weights_of_a_later_edition_say_to_upgrade(frames):
    settings = b"next" + bytes(unseal(frames[0])[1][0][4:])
    with pytest.raises(ModelError, match=r"weights 6e657874.*upgrade"):
        serlic_ros.decode(forged(frames[0], settings=settings))


def test_a_full_frame_is_no_preview():
    with pytest.raises(FrameError, match="expected a preview"):
        PreviewDecoder()(serlic_ros.encode(street(), model="none"))


def huge_bins():
    writer = Writer()
    writer.number(*[1 << 27] * 12, 0)
    return writer.finish()


def no_surprises():
    log = new_log(24_000)
    log.entries[:], log.cursors[0] = np.arange(24_000) % 12 * 2, 24_000
    return write_decisions(log)


@pytest.mark.parametrize(
    ("points", "octree", "cause"),
    [
        (1 << 24, None, "claims 16777216"),
        (3, None, "more voxels than it claims"),
        (1 << 24, huge_bins, "the limit is"),
        (1 << 24, no_surprises, "more data"),
    ],
)
def test_false_claims_are_refused_in_little_memory(frames, points, octree, cause):
    frame = forged(frames[0], points, **({"octree": octree()} if octree else {}))
    serlic_ros.decode(frames[0])
    tracemalloc.start()
    try:
        with pytest.raises(FrameError, match=cause):
            serlic_ros.decode(frame)
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()

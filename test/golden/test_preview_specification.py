"""Runs the listings in docs/format/preview.md as a second decoder."""

import hashlib
from pathlib import Path
from types import SimpleNamespace

import safetensors.numpy

import golden_previews
from listings import ROOT, Branches, load_listings
from serlic_ros import preview
from serlic_ros.codec.frame.wire import Reader
from serlic_ros.preview.frame import read_frame

WEIGHTS = {
    hashlib.sha256(file.read_bytes()).digest()[:4]: safetensors.numpy.load_file(file)
    for file in Path(preview.__file__).parent.glob("weights/*.safetensors")
}
FILES = [file for stream in golden_previews.streams().values() for file in stream]


def test_the_listings_decode_the_golden_previews_and_those_take_every_branch():
    branches, decoder, left = Branches(), preview.PreviewDecoder(), []
    listings = load_listings(
        branches, [ROOT / "docs/format/entropy.md", ROOT / "docs/format/preview.md"]
    )
    for file in FILES:
        _, settings, sections = read_frame(file.read_bytes())
        frame = SimpleNamespace(
            **settings.grid._asdict(),
            **settings.shading._asdict(),
            shading=settings.shading.kind,
            is_predicted=settings.reference is not None,
            is_wide=settings.is_wide,
            motion=sum(settings.motion, ()),
        )
        readers = [*map(Reader, sections)]
        data, left = listings.read_preview(frame, readers, WEIGHTS[settings.edition], left)
        assert data == decoder(file.read_bytes()).data, file
    taken = {label: ways for label, ways in branches.taken.items() if label.startswith("preview")}
    assert len(taken) > 10
    assert [label for label, ways in taken.items() if len(ways) < 2] == []


def test_every_edition_of_the_weights_has_a_golden_preview():
    assert {read_frame(file.read_bytes())[1].edition for file in FILES} == WEIGHTS.keys()
    assert golden_previews.check() == len(FILES)

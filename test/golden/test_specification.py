"""Runs the listings in docs/format.md and docs/format/ as a second decoder.

What those pages give as tables or prose (pieces, header, columns) is taken from the package.
"""

from types import SimpleNamespace

import numpy as np

import golden
from listings import ROOT, Branches, load_listings
from serlic_ros.codec.frame.columns import split_point
from serlic_ros.codec.frame.container import unseal
from serlic_ros.codec.frame.wire import Reader
from serlic_ros.model.files import from_bytes
from serlic_ros.model.store import find_model

PAGES = [ROOT / "docs/format.md", *sorted(ROOT.glob("docs/format/*.md"))]


def decode_points(listings, envelope, sections):
    cloud, model, modelled = envelope.cloud, None, None
    axes, columns = split_point(cloud, envelope.version)
    axes = [axes[2], *axes[:2]] if envelope.is_turned else axes
    if envelope.model_hash:
        config, calibration, tensors = from_bytes(find_model(envelope.model_hash).data)
        model = SimpleNamespace(**vars(config), tensors=tensors | calibration._asdict())
        modelled = columns[envelope.modelled_column]
    points = np.zeros((cloud.height * cloud.width, cloud.point_step), np.uint8)
    readers = [Reader(section, envelope.version) for section in sections[1:]]
    with np.errstate(all="ignore"):
        found = listings.read_points(readers, len(points), axes, columns, model, modelled)
    for column, keys in found.items():
        if keys.any():
            column.write(points, keys)
    return points


def test_the_listings_decode_the_golden_frames_and_those_take_every_branch():
    branches = Branches()
    listings = load_listings(branches, [page for page in PAGES if page.name != "preview.md"])
    for name in golden.listed(golden.FOLDER / golden.FRAMES):
        envelope, sections = unseal(frame := golden.load_frame(name))
        if not envelope.is_opaque:
            points = decode_points(listings, envelope, sections)
            assert np.array_equal(points, golden.decode(frame).point_bytes()), name
    assert len(branches.taken) > 50
    missed = [f"{label} is only {ways}" for label, ways in branches.taken.items() if len(ways) < 2]
    assert not missed, "\n".join(missed)

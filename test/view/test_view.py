import numpy as np
import pytest
from matplotlib.image import imread

from samples import CLOUDS, drive, write_mcap
from serlic_ros import Cloud, codec
from serlic_ros.errors import CloudError
from serlic_ros.io.reader import read_entries
from serlic_ros.simulate import scan
from serlic_ros.view.bits import measure_costs
from serlic_ros.view.picture import save_picture
from serlic_ros.view.player import play
from serlic_ros.view.points import find_returns


def test_the_map_shows_where_the_noise_is():
    points = scan(lines=32, columns=512).points.copy()
    is_left = points["y"] > 0
    points["intensity"][is_left] = np.random.default_rng(0).integers(0, 255, is_left.sum())
    cloud = Cloud.from_points(points)
    costs = measure_costs(cloud, find_returns(cloud), codec.Encoder())
    assert costs.by_return[is_left].mean() > costs.by_return[~is_left].mean() + 1.5
    assert costs.by_return.mean() == pytest.approx(
        costs.by_field["xyz"] + costs.by_field["intensity"]
    )


@pytest.mark.parametrize("model", ["general", "none", "paper-light"])
@pytest.mark.parametrize("field", ["intensity", "z"])
def test_a_single_odd_return_is_charged_for_itself(model, field):
    points = scan(lines=16, columns=300).points.copy()
    points["intensity"] //= 32
    odd = [700, 2301, 3802]
    points[field][odd] += 9 if field == "intensity" else 0.3
    cloud = Cloud.from_points(points)
    bits = measure_costs(cloud, find_returns(cloud), codec.Encoder(0.001, model)).by_return
    assert (bits[odd] > np.median(bits) + 3).all()


@pytest.mark.parametrize(
    "points",
    [
        scan(lines=16, columns=128, organised=True).points.reshape(16, -1),
        CLOUDS[0].points[["x", "y", "z"]],
        CLOUDS[0].points[:1],
    ],
    ids=["organised", "xyz", "one point"],
)
def test_a_picture(tmp_path, points):
    save_picture(Cloud.from_points(points), tmp_path / "a.png", codec.Encoder(), r"$\no_math{$")
    image = imread(tmp_path / "a.png")
    assert image.shape[:2] == (950, 1300)
    assert image[..., :3].std(axis=2).max() > 0.2  # something has a colour


@pytest.mark.parametrize("points", [CLOUDS[0].points[["x", "ring"]], CLOUDS[0].points[:0]])
def test_nothing_to_draw(tmp_path, points):
    with pytest.raises(CloudError, match=r"needs the fields|no points"):
        save_picture(Cloud.from_points(points), tmp_path / "a.png", codec.Encoder())


def test_a_rerun_recording(tmp_path):
    chunk = pytest.importorskip("rerun.chunk")
    assert play(read_entries(write_mcap(tmp_path / "a.mcap", drive())), tmp_path / "a.rrd") == 3
    chunks = chunk.RrdReader(tmp_path / "a.rrd").stream()
    batches = [c.to_record_batch() for c in chunks if c.entity_path == "/points"]
    frames = [frame for batch in batches for frame in batch["Points3D:positions"].to_pylist()]
    assert [len(frame) for frame in frames] == [cloud.width for cloud in CLOUDS]
    assert frames[2][5] == list(CLOUDS[2].points[5].tolist()[:3])

import numpy as np
import pytest
import safetensors.numpy

from serlic_ros import SerlicError
from serlic_ros.bev.augment import Augmenter
from serlic_ros.bev.baselines import fit_mean, fit_pca
from serlic_ros.bev.datafile import GridSet
from serlic_ros.bev.evaluation import evaluate
from serlic_ros.bev.grid import DENSITY, VELOCITY, Z_MAX, GridSpec
from serlic_ros.bev.hyperparameters import Hyperparameters
from serlic_ros.bev.model import SHIPPED, Autoencoder, load_model, to_bytes
from serlic_ros.bev.network import PRESETS, Design
from serlic_ros.bev.sources import load_grids
from serlic_ros.bev.synthetic import synthetic_grids

SPEC = GridSpec(16)


@pytest.fixture(scope="module")
def grids():
    return np.stack([*synthetic_grids(40, SPEC, np.random.default_rng(0))])


@pytest.fixture
def training():
    pytest.importorskip("torch", reason="needs the train extra").set_num_threads(1)
    return pytest.importorskip("serlic_ros.bev.training")


def test_the_five_scene_types(grids):
    assert 0 <= grids.min() < grids.max() <= 1
    by_type = grids.reshape(-1, 5, *SPEC.shape).swapaxes(0, 1)
    *built, field = (by_type[:, :, Z_MAX] > SPEC.level(0)).mean(axis=(1, 2, 3))
    assert min(built) > 0.1 > 0.03 > field
    assert by_type[:, :, VELOCITY].any(axis=(1, 2, 3)).tolist() == [True] * 3 + [False] * 2


def test_augmentation_copies_whole_cells_about_the_sensor():
    spec = GridSpec(32, x_range=(-10, 90))
    grid = np.zeros(spec.shape, np.float32)
    grid[:, 14:18, 1:5] = np.arange(1, 7)[:, None, None] / 8  # around the origin
    varied = Augmenter(grid[None], spec, np.random.default_rng(0))(np.zeros(50, int))
    cells = np.unique(np.moveaxis(varied, 1, 3).reshape(-1, 6), axis=0)
    assert cells.tolist() == [[0] * 6, grid[:, 15, 3].tolist()]
    assert varied[:, DENSITY, 15:17, 2:4].mean() > 0.9 / 8
    assert not varied[..., 10:].any()
    assert len(np.unique(varied, axis=0)) > 25


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("size", "latent"), [(16, 32), (128, 8)])
def test_numpy_runs_what_torch_trained(training, preset, size, latent):
    torch = training.torch
    torch.manual_seed(0)
    network = training.TorchNetwork(Design(preset, latent, GridSpec(size)))
    with torch.no_grad():
        for tensor in network.tensors.values():
            tensor.copy_((tensor + 0.05 * torch.randn_like(tensor) * (tensor.ndim == 1)).half())
        model, inputs = Autoencoder(network.to_bytes([])), torch.rand(2, 6, size, size)
        latents = network.encode(inputs)
        restored = network.decode(latents).numpy()
    assert latents.shape == (2, latent)
    np.testing.assert_allclose(model.encode(inputs.numpy()), latents, atol=1e-4)
    assert restored.std() > 0.01
    # A logit within rounding of zero may fall either way.
    assert np.isclose(model.decode(latents.numpy()), restored, atol=1e-4).mean() > 0.9999


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_beats_the_mean_on_unseen_scenes(training, grids, preset):
    design = Design(preset, 32, SPEC)
    model = Autoencoder(training.train(design, Hyperparameters(epochs=200), grids[:30], grids[30:]))
    ours, mean = (
        evaluate(codec, grids[30:], design).scores.channels["Z_max"]
        for codec in (model, fit_mean(GridSet(SPEC, grids[:30])))
    )
    assert ours.mse < mean.mse
    assert ours.obstacles.top_k > mean.obstacles.top_k
    assert model.curve[-1].epoch == 200
    assert model.curve[-1].held_out < model.curve[0].held_out


def test_channel_weights_and_the_seed_decide_the_result(training, grids):
    def trained(weights):
        settings = Hyperparameters(epochs=40, channel_weights=weights)
        return training.train(Design("tiny", 8, SPEC), settings, grids, grids[:0])

    files = [trained(weights) for weights in ((1, 0, 0, 0, 0, 0), (0, 1, 0, 0, 0, 0))]
    assert files[0] == trained((1, 0, 0, 0, 0, 0))
    first, second = (evaluate(m, grids, m.design).scores.channels for m in map(Autoencoder, files))
    assert first["Density"].mse < second["Density"].mse
    assert first["Z_max"].mse > second["Z_max"].mse


def test_pca_keeps_as_much_as_an_exact_one(grids):
    pca = fit_pca(GridSet(SPEC, grids), 4)
    varied = Augmenter(grids, SPEC, np.random.default_rng(5))(np.arange(1200) % len(grids))
    centred = (varied - varied.mean(axis=0)).reshape(len(varied), -1)
    best = np.linalg.eigvalsh(centred @ centred.T)[-4:].sum()
    assert np.square(pca.encode(varied)).sum() == pytest.approx(best, rel=0.03)
    np.testing.assert_allclose(pca.basis @ pca.basis.T, np.eye(4), atol=1e-5)


def test_the_shipped_model_finds_real_obstacles(real_data):
    model = load_model()
    (kitti,) = load_grids([real_data / "kitti/test"])
    scores = evaluate(model, kitti.grids, model.design).scores.channels["Z_max"].obstacles
    assert scores.f1 > 0.55
    assert all(path.with_suffix(".md").is_file() for path in SHIPPED.values())


def test_a_bad_model_is_refused(tmp_path):
    good = SHIPPED["streets"].read_bytes()
    tensors = safetensors.numpy.load(good)
    for data, cause in (
        (b"", "not a model"),
        (good[:-9], "not a model"),
        (safetensors.numpy.save(tensors), "not a model"),
        (to_bytes(Design(latent=32), tensors, []), "'latent.weight' has shape"),
        (to_bytes(Design(), tensors | {"up.bias": tensors["up.bias"] * np.nan}, []), "not finite"),
    ):
        (tmp_path / "bad").write_bytes(data)
        with pytest.raises(SerlicError, match=cause):
            load_model(tmp_path / "bad")
    with pytest.raises(SerlicError, match="expected streets or a"):
        load_model("general")

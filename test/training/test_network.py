"""The network in PyTorch, the network in the kernels and an independent Mamba all agree."""

from dataclasses import replace

import numpy as np
import pytest

from serlic_ros.codec import Encoder
from serlic_ros.codec.frame.wire import Writer
from serlic_ros.codec.reflectance.coder import ReflectanceEncoder
from serlic_ros.codec.reflectance.cpu import find_triples
from serlic_ros.codec.reflectance.windows import Cut
from serlic_ros.intrinsics import LANES
from serlic_ros.jit import kernel
from serlic_ros.model import mamba
from serlic_ros.model.config import HINTS, PEAK_OUTPUTS, PEAKS, PRESETS, Config
from serlic_ros.model.files import Calibration, from_bytes, to_bytes
from serlic_ros.model.layers import aligned_zeros
from serlic_ros.model.packing import arrange_weights
from serlic_ros.simulate import scan

torch = pytest.importorskip("torch", reason="needs the train extra")

from serlic_ros.training.examples import calibrate, to_examples, to_sweeps  # noqa: E402
from serlic_ros.training.loss import CodedBits  # noqa: E402
from serlic_ros.training.network import Network  # noqa: E402


def random_network(config):
    torch.manual_seed(0)
    network = Network(config)
    for tensor in network.parameters():
        tensor.data += 0.05 * torch.randn_like(tensor)
    return network, {name: tensor.numpy() for name, tensor in network.state_dict().items()}


def independent_mamba(config, mixer):
    reference = pytest.importorskip("mambapy.mamba")
    block = reference.MambaBlock(
        reference.MambaConfig(config.width, 1, d_state=config.states, expand_factor=config.expand)
    )
    block.load_state_dict(mixer.state_dict())  # strict: the same names and shapes
    return block


@pytest.mark.parametrize("preset", ["general", "paper-light"])
def test_our_block_in_torch_matches_mambapy_forwards_and_backwards(preset):
    config = replace(PRESETS[preset], channels=0)
    ours = random_network(config)[0].blocks[0].mixer
    theirs = independent_mamba(config, ours)
    tokens, weights = torch.randn(2, 3, 32, config.width)
    for mixer in (ours, theirs):
        (mixer(tokens) * weights).sum().backward()
    torch.testing.assert_close(ours(tokens), theirs(tokens), atol=1e-3, rtol=1e-3)
    for name, tensor in ours.named_parameters():
        expected = theirs.get_parameter(name).grad
        assert (tensor.grad - expected).norm() < 3e-3 * expected.norm(), name


def test_our_block_in_the_kernels_matches_mambapy():
    config = PRESETS["paper-light"]
    network, tensors = random_network(config)
    block, tokens = network.blocks[0], torch.randn(LANES, 20, config.width)
    expected = independent_mamba(config, block.mixer)(block.norm(tokens)).detach().numpy()
    weights, state = arrange_weights(config, tensors), mamba.new_states(config, 1)[0, 0]
    activations, run_block = (
        aligned_zeros(*mamba.activation_shape(config)),
        kernel(mamba.run_block.py_func),
    )
    for step in range(20):
        activations[mamba.TOKENS, : config.width] = before = tokens[:, step].T.numpy()
        run_block(weights, 0, step, state, activations)
        change = activations[mamba.TOKENS, : config.width] - before
        np.testing.assert_allclose(change.T, expected[:, step], atol=1e-3)


@pytest.mark.parametrize(
    "config",
    [
        PRESETS["general"],
        replace(PRESETS["general"], lines=16),
        Config(),
        replace(PRESETS["sensor"], lines=16, pairs=2),
        PRESETS["paper-light"],
        replace(PRESETS["paper-light"], context="paper-range", blocks=1),
    ],
    ids=lambda config: f"{config.context}-{config.head}",
)
def test_the_coder_gets_the_probabilities_that_training_computes(config, tmp_path):
    cloud = scan(lines=16, columns=600)
    (sweep,) = to_sweeps([cloud])
    calibration = calibrate([sweep], config) if config.lines > 1 else Calibration(*np.empty((2, 0)))
    network, tensors = random_network(config)
    assert {name: tensor.shape for name, tensor in tensors.items()} == config.shapes()
    (tmp_path / "model").write_bytes(data := to_bytes(config, calibration, tensors))
    network.take_over(from_bytes(data)[2])
    whole_windows = network(*map(torch.from_numpy, to_examples(sweep, config, calibration))).item()

    encoder = Encoder(model=tmp_path / "model")
    draft = encoder.build_contexts(cloud)
    whole = draft.reflectance.plan._replace(cut=Cut(config.window, LANES))
    triples = np.concatenate(
        find_triples(encoder.model, *ReflectanceEncoder(Writer(), whole).inputs())
    )
    assert np.all(triples.sum(axis=1, dtype=float) == 2**24 - 3)
    assert -np.log2((triples[:, 1] + 1.0) / 2**24).sum() == pytest.approx(whole_windows, rel=5e-4)


def test_the_compiled_loss_has_the_gradient_of_its_formula():
    torch.manual_seed(0)
    outputs = (0.5 * torch.randn(3, LANES, PEAKS * PEAK_OUTPUTS + 3) - 0.5).requires_grad_()
    prior, shares = (torch.rand(3, 64) + 0.1).requires_grad_(), torch.rand(3, 64)
    hints = torch.cat([torch.randint(64, (3, LANES, 1)), torch.randn(3, LANES, HINTS)], 2)
    classes, k = torch.randint(-1, 64, (3, LANES)), torch.arange(64)

    bells = outputs[..., :-3].unflatten(2, (PEAKS, PEAK_OUTPUTS))
    centres = hints[..., :1] + bells[..., 2] + (bells[..., 3:] * hints[:, :, None, 1:]).sum(3)
    height, sharpness, spikes = 2 ** bells[..., :1], 2 ** bells[..., 1:2], 2 ** outputs[..., -3:]
    curve = (height * sharpness / (1 + ((k - centres[..., None]) * sharpness) ** 2) ** 4).sum(2)
    curve = curve + spikes[..., :1] * (k == hints[..., :1]) + spikes[..., 1:2] * (k == 0)
    curve = (curve + spikes[..., 2:] * shares[:, None]) * prior[:, None]
    chances = (curve / curve.sum(2, keepdim=True)).gather(2, classes.clamp(0)[..., None])
    expected = -chances[classes >= 0].log2().sum()

    found = CodedBits.apply(outputs, prior, hints, classes.float(), shares)
    assert found.item() == pytest.approx(expected.item(), rel=1e-3)
    gradients = (torch.autograd.grad(loss, (outputs, prior)) for loss in (found, expected))
    for ours, theirs in zip(*gradients, strict=True):
        assert (ours - theirs).norm() < 2e-3 * theirs.norm()

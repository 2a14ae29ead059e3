"""The network's step gives the same bits on every CPU.

This needs NumPy, Numba and safetensors, and no range coder, so it runs on a bare ARM machine.
"""

import hashlib
import math

import numpy as np
import pytest

from serlic_ros.intrinsics import LANES
from serlic_ros.jit import kernel
from serlic_ros.model import mamba
from serlic_ros.model.bells import draw_curve, shape_curve
from serlic_ros.model.config import HINTS
from serlic_ros.model.layers import aligned_zeros, exp2
from serlic_ros.model.mamba import OUTPUTS, SELECTION, run_network
from serlic_ros.model.primitives import load, store
from serlic_ros.model.store import load_model, shipped_files

STEPS = 8
EXPECTED = {
    "general-1": "7dd32e4713c12efe6e08960ccd7d0f42",
    "kitti-1": "8cbe55695d5b902758c4ab4588837828",
    "paper-light-1": "be34de4da5df0da7b20bc4f10fc1e588",
}


@kernel
def run_step(weights, step, features, lookups, lasers, hints, shares, states, activations):
    run_network(weights, step, features, lookups, lasers, states, activations)
    curve, shape = activations[OUTPUTS], activations[SELECTION]
    if len(weights.tables):
        for k in range(len(shares)):
            store(curve, k, exp2(load(curve, k)))
    else:
        shape_curve(curve, hints, shape)
        draw_curve(shape, load(hints, 0), shares, curve)


def noise(seed, *shape):
    """Multiples of 2**-16 below 1. NumPy does not promise that its generators never change."""
    words = hashlib.shake_128(seed.encode()).digest(2 * math.prod(shape))
    return np.frombuffer(words, "<u2").reshape(shape).astype(np.float32) * 2.0**-16


@pytest.mark.parametrize("edition", EXPECTED)
def test_the_networks_step_gives_known_bits(edition):
    model = load_model(next(file for file in shipped_files() if file.stem == edition))
    config, digest = model.config, hashlib.sha256(model.line_prior.tobytes())
    states = mamba.new_states(config, 1)[0]
    activations = aligned_zeros(*mamba.activation_shape(config))
    lasers = model.line_embedding.take(np.arange(LANES), axis=0, mode="wrap").T.copy()
    shares = noise("shares", config.classes)
    for step in range(STEPS):
        features = 4 * noise(f"features {step}", config.features, LANES) - 2
        lookups = np.floor(config.classes * noise(f"lookups {step}", 2, LANES))
        hints = np.floor(16 * noise(f"hints {step}", 1 + HINTS, LANES))
        run_step(model.weights, step, features, lookups, lasers, hints, shares, states, activations)
        curve = activations[OUTPUTS, : config.classes]
        assert np.isfinite(curve).all()
        digest.update(curve.tobytes() + states.tobytes())
    assert digest.hexdigest()[:32] == EXPECTED[edition]

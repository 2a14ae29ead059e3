"""Without a `precision`, only a cloud whose own detail is far above a millimetre is rounded."""

import numpy as np
import pytest

from serlic_ros import decode, encode
from serlic_ros.codec import describe
from serlic_ros.simulate import scan

STREET = np.stack([scan(lines=32, columns=600).points[axis] for axis in "xyz"]).astype(float)
RANDOM = np.random.default_rng(0)


def cloud_of(xyz, dtype="f4"):
    return np.rec.fromarrays(np.asarray(xyz, dtype), names="x,y,z")


def sphere(radius, count):
    directions = RANDOM.normal(size=(3, count))
    return radius * directions / np.linalg.norm(directions, axis=0)


def terrain():
    """Strips of an aerial survey, far enough apart to span half a degree."""
    east, north = 2e-5 * np.indices((100, 100)).reshape(2, 1, -1) + [[[0], [0.5]], [[0], [0.5]]]
    return 8 + east.ravel(), 47 + north.ravel(), RANDOM.uniform(400, 420, east.size)


FINE = {
    "degrees": cloud_of(STREET / [[75e3], [111e3], [1]] + [[8.5], [47.3], [400]], "f8"),
    "a few places in degrees": cloud_of(RANDOM.random((3, 200)) * [[1], [1], [900]], "f8"),
    "flat land in degrees": cloud_of(terrain(), "f8"),
    "kilometres": cloud_of(STREET / 1000),
    "a map in kilometres": cloud_of(RANDOM.random((3, 200_000)) * [[0.8], [0.8], [0.002]]),
    "a small part": cloud_of(sphere(0.02, 500)),
    "a small part, and strays": cloud_of(np.hstack([sphere(0.05, 3000), sphere(30, 20)])),
    "a large part in fine detail": cloud_of(sphere(0.3, 300_000)),
    "parts far apart": cloud_of(sphere(0.01, 9000) + np.eye(3).repeat(3000, axis=1)),
}


@pytest.mark.parametrize("name", FINE)
def test_a_cloud_that_a_millimetre_would_harm_comes_back_exact(name):
    frame = encode(FINE[name], model="none")
    assert describe(frame).precision == 0
    assert decode(frame).data == FINE[name].tobytes()


def flat(xyz):
    return np.vstack([xyz[:2, ::32], np.zeros((1, len(xyz[0, ::32])))])


@pytest.mark.parametrize(
    "cloud",
    [
        scan(organised=True, lines=16),
        cloud_of(STREET.repeat(2, axis=1)),
        cloud_of(STREET + np.array([[4e5], [5e6], [30]]), "f8"),
        cloud_of(STREET[:, RANDOM.permutation(STREET.shape[1])]),
        cloud_of(STREET[:, ::200]),
        cloud_of(flat(STREET)),
    ],
    ids=["with holes", "dual returns", "UTM", "shuffled", "sparse", "a 2D laser"],
)
def test_a_scan_is_rounded_to_a_millimetre(cloud):
    assert encode(cloud) == encode(cloud, precision=0.001)


def test_a_precision_that_is_given_is_obeyed():
    frame = encode(FINE["kilometres"], precision=0.001)
    assert describe(frame).precision == 0.001
    assert len(np.unique(decode(frame).points["z"])) < 30

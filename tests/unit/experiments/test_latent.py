import numpy as np
import pytest

from robust_tcav.experiments.latent.space import latent_space
from robust_tcav.experiments.latent.vae import Vae, linear_start
from rows import some

PHOTOS = 200


def space_of(factors, axes, noise=0.05):
    """The factors lie along random directions among 40 channels."""
    rng = np.random.default_rng(0)
    directions = np.linalg.qr(rng.normal(size=(40, factors.shape[1])))[0].T
    return latent_space(5 + factors @ directions + rng.normal(0, noise, (PHOTOS, 40)), np.arange(PHOTOS), axes, 0)


def test_two_planted_factors_become_the_first_two_axes_and_the_third_is_unstable():
    factors = np.random.default_rng(1).normal(size=(PHOTOS, 2)) * [1, 3]
    space = space_of(factors, axes=3)
    correlations = abs(np.corrcoef(factors.T, space.positions.T))[:2, 2:]
    assert min(correlations[1, 0], correlations[0, 1]) > 0.98
    assert space.shares == pytest.approx([*factors.var(axis=0)[::-1] / (factors.var(axis=0).sum() + 0.1), 0], abs=0.02)
    assert space.stability[:2].min() > 0.95 > 0.7 > space.stability[2]


def test_one_axis_follows_a_curve_that_pca_cannot():
    angles = np.random.default_rng(1).uniform(-2, 2, PHOTOS)
    space = space_of(np.column_stack([np.sin(angles), np.cos(angles)]), axes=1, noise=0.01)
    assert space.explained > 0.95 > 0.8 > space.explained_linearly
    assert abs(np.corrcoef(angles, space.positions[:, 0])[0, 1]) > 0.95


def test_noise_has_no_stable_axis_and_explains_little():
    space = space_of(np.zeros((PHOTOS, 1)), axes=3, noise=1)
    assert (space.stability.max() < 0.7, space.explained < 0.1) == (True, True)


def test_the_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    rows, noise = rng.normal(size=(9, 4)), rng.normal(size=(9, 2))
    weights = {key: own + rng.normal(0, 0.1, own.shape) for key, own in linear_start(rows, 2, rng).weights.items()}
    gradients = Vae(weights).loss(rows, noise)[1]
    for name, own in some(weights.items()):
        step = rng.normal(0, 1e-6, own.shape)
        up, down = (Vae(weights | {name: own + side * step}).loss(rows, noise)[0] for side in (1, -1))
        assert (up - down) / 2 == pytest.approx(np.sum(gradients[name] * step), rel=1e-4), name

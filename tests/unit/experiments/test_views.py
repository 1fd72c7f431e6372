"""The mathematics behind the embeddings, maps and dreams."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from robust_tcav.core import blocks
from robust_tcav.experiments.embedding.experiment import THUMBNAILS_ACROSS, spread_out
from robust_tcav.experiments.perturb.experiment import takeover_alphas
from robust_tcav.experiments.shared.ascent import ascend, colour_map
from robust_tcav.experiments.shared.planes import Plane, components, principal_plane, sparse_plane
from robust_tcav.reliance.places import grid_of

SEEDS = st.integers(0, 1000)


def planes_of(activations, features):
    principal = principal_plane(activations, components(blocks.gram(activations)))
    return principal, sparse_plane(activations, principal, features)


@given(SEEDS, st.integers(2, 12), st.integers(1, 30))
def test_the_components_keep_all_distances(seed, photos, width):
    activations = np.random.default_rng(seed).normal(3, 1, (photos, width))
    assert pdist(components(blocks.gram(activations))) == pytest.approx(pdist(activations), abs=1e-4)


def test_sparse_pca_finds_the_few_features_that_vary_together(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 60 * 700)
    rng = np.random.default_rng(0)
    activations, planted = rng.normal(5, 1, (60, 3000)), rng.permutation(3000)[:40].reshape(2, 20)
    activations[:, planted[0]] += rng.normal(0, 6, (60, 1))
    activations[:, planted[1]] += rng.normal(0, 3, (60, 1))
    _, sparse = planes_of(activations, 20)
    assert [set(np.flatnonzero(axis)) for axis in sparse.axes] == [set(own) for own in planted]


def test_sparse_pca_with_every_feature_is_pca():
    principal, sparse = planes_of(np.random.default_rng(0).normal(size=(20, 30)), 30)
    assert sparse.axes == pytest.approx(principal.axes, abs=1e-6)


def test_identical_photos_lie_on_one_point():
    activations = np.full((5, 40), 0.3)
    assert [plane.place(activations).any() for plane in planes_of(activations, 3)] == [False, False]


@given(SEEDS)
def test_a_boundary_in_oblique_axes_gives_the_margins_of_points_in_the_plane(seed):
    rng = np.random.default_rng(seed)
    plane, vector = Plane(rng.normal(size=9), rng.normal(size=(2, 9))), rng.normal(size=9)
    points = plane.mean + rng.normal(size=(5, 2)) @ plane.axes
    normal, offset = plane.boundary(vector, 0.7)
    assert plane.place(points) @ normal + offset == pytest.approx(points @ vector + 0.7)


def test_thumbnails_do_not_overlap():
    places = np.random.default_rng(0).normal(size=(300, 2)) * [1, 50]
    cells = (places / np.ptp(places, axis=0) * (THUMBNAILS_ACROSS - 1))[list(spread_out(places))]
    assert len(cells) > 15
    assert min(abs(first - second).max() for first, second in combinations(cells, 2)) >= 1


@pytest.mark.parametrize(
    ("shape", "size", "grid"),
    [
        ([28, 14, 64], (224, 112), (28, 14)),
        ([197, 768], (224, 224), (14, 14)),  # a class token
        ([261, 384], (224, 224), (16, 16)),  # and four registers
        ([48, 32], (96, 128), (6, 8)),
        ([40, 32], (160, 224), (5, 7)),
        ([37, 32], (128, 256), (4, 8)),
        ([9, 32], (32, 32), (2, 2)),
        ([10, 32], (48, 48), None),  # 3 × 3 and one more, or 2 × 2 and six
        ([512], (224, 224), None),
        ([1, 1, 512], (224, 224), None),
        ([215, 32], (224, 224), None),
    ],
)
def test_a_layers_positions_are_found(shape, size, grid):
    assert grid_of(shape, *size) == grid


def test_a_takeover_counts_from_the_last_crossing():
    leads = np.array([[-1, 1, -1, 3], [1, 1, 1, 1], [-1, -1, -1, -1], [-3, 1, 2, 2]], float)
    logits = np.stack([leads, 0 * leads], axis=2)
    assert takeover_alphas(logits, 0, np.array([0, 1, 2, 4.0])) == [2.5, 0.75]


def test_the_colour_map_of_a_preprocessing_that_reorders_channels():
    found = colour_map(lambda pictures: pictures[..., ::-1] * [2, 3, 4] - 100, (5, 7, 3))
    assert found == pytest.approx(np.array([[0, 0, 4], [0, 3, 0], [2, 0, 0]]), abs=1e-4)


def test_a_coarse_octave_makes_only_large_patterns():
    target = np.random.default_rng(0).uniform(-0.5, 0.5, (1, 16, 24, 1)).astype(np.float32)
    coarse, fine = (ascend(0 * target, lambda now: target - now, [scale], 60, 0.01, 0) for scale in (0.25, 1))
    assert fine == pytest.approx(target, abs=0.1)
    assert abs(np.diff(coarse, axis=2)).mean() / coarse.std() < 0.5 * abs(np.diff(fine, axis=2)).mean() / fine.std()

import numpy as np
import pytest

from robust_tcav.experiments.all_layers.experiment import Joined, layer_scales
from robust_tcav.experiments.remove.experiment import score_error
from robust_tcav.experiments.shared.views import plane


@pytest.mark.parametrize("removed", [5, 20, 30])
def test_the_standard_error_from_removals_is_that_of_a_mean(removed):
    rng = np.random.default_rng(0)
    values = rng.normal(size=34)
    changes = np.array([rng.permutation(values)[removed:].mean() for _ in range(4000)]) - values.mean()
    assert score_error(np.sqrt(np.mean(changes**2)), removed, 34) == pytest.approx(
        values.std(ddof=1) / 34**0.5, rel=0.04
    )


def test_a_view_keeps_distances_in_the_plane_and_both_boundaries():
    rng = np.random.default_rng(0)
    first, second = (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 9)))
    points, cosine = rng.normal(size=(6, 2)) @ [first, second], first @ second
    x, y, offset = plane(points @ first + 0.3, points @ second - 2, cosine)
    np.testing.assert_allclose(np.hypot(x - x[0], y - y[0]), np.linalg.norm(points - points[0], axis=1), atol=1e-12)
    np.testing.assert_allclose(cosine * x + np.sqrt(1 - cosine**2) * y + offset, points @ second - 2)


@pytest.mark.parametrize("columns", [slice(None), slice(0, 3), slice(2, 9), slice(3, 4), slice(8, 99)])
def test_joined_layers_slice_like_one_array(columns):
    parts = [np.random.default_rng(width).normal(size=(4, width)) for width in (3, 1, 6)]
    whole = np.hstack([2 * parts[0], 0 * parts[1], 0.5 * parts[2]])
    np.testing.assert_array_equal(Joined(parts, np.array([2, 0, 0.5]))[1:3, columns], whole[1:3, columns])


def test_scales_leave_a_lone_layer_as_it_is_and_a_dead_one_out():
    assert layer_scales(np.array([7.0])) == pytest.approx([1])
    assert layer_scales(np.array([2.0, 0, 8])) == pytest.approx([0.5, 0, 2])

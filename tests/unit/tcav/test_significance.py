from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from fits import fit_cavs
from robust_tcav.images.design import INDEPENDENT
from robust_tcav.tcav.analysis import permutations_for
from robust_tcav.tcav.gradients import ClassGradients
from robust_tcav.tcav.rows import summary_rows
from robust_tcav.tcav.runs import Runs
from robust_tcav.tcav.significance import adjusted, permutation_test, t_test, verdict


@pytest.mark.parametrize("shift", [-1.5, 0, 0.4, 1.5])
def test_the_permutation_test_agrees_with_full_enumeration(shift):
    rng = np.random.default_rng(1)
    concept, negatives = rng.exponential(2, 5) + shift + 1000, rng.exponential(1, 10) + 1000
    exact = stats.ttest_ind(concept, negatives, equal_var=False, method=stats.PermutationMethod(n_resamples=np.inf))
    t, p = permutation_test(concept, negatives, 99_999, 0)
    assert t == pytest.approx(exact.statistic)
    assert p == pytest.approx(exact.pvalue, abs=0.01)


def test_meaningless_concepts_are_significant_one_time_in_twenty():
    draws = np.random.default_rng(0).lognormal(size=(1000, 110))
    alarms = np.mean([permutation_test(draw[:10], draw[10:], 399, seed)[1] <= 0.05 for seed, draw in enumerate(draws)])
    assert 0.03 < alarms < 0.07  # three standard errors


def both_tests(effect, seed):
    """A whole study of one concept, on activations that vary mostly along a few directions, as a network's do."""
    rng, photos = np.random.default_rng(seed), [str(number) for number in range(220)]
    activations = rng.lognormal(sigma=0.5, size=(220, 40)) / np.arange(1, 41) ** 0.5
    activations[:20] += effect
    slopes = ClassGradients(0.1 + rng.normal(size=(30, 40)), np.ones(30), activations, photos)
    concept, controls = Runs(slopes), Runs(slopes)
    sets = np.arange(20, 220).reshape(10, 20)
    for index, negatives in enumerate(sets):
        for runs, first in ((concept, np.arange(20)), (controls, sets[index - 1])):
            sides = [photos[row] for row in first], [photos[row] for row in negatives]
            cavs = fit_cavs(activations[np.r_[first, negatives]], *sides, ["mean"], 1, 0.33)
            runs.add(index, cavs["mean"], *sides)
    [row] = summary_rows("concept", "layer", {("mean", 20): concept}, {("mean", 20): controls}, 399, seed, INDEPENDENT)
    return row["p_value"], row["p_ttest"]


def test_random_photos_fool_the_t_test_but_not_the_permutation_test():
    ours, theirs = np.mean([np.less(both_tests(0, seed), 0.05) for seed in range(300)], axis=0)
    assert 0.012 < ours < 0.088  # three standard errors
    assert theirs > 0.15
    assert all(both_tests(0.1, seed)[0] < 0.05 for seed in range(10))


@pytest.mark.parametrize("places", [(6, 7, 8), (4, 7, 8)])
def test_a_large_studys_test_gives_the_p_of_all_relabellings(places):
    values = np.arange(9.0)
    concept, negatives = values[list(places)], np.delete(values, places)
    t = [
        stats.ttest_ind(values[list(some)], np.delete(values, some), equal_var=False)[0]
        for some in combinations(range(9), 3)
    ]
    observed, p = permutation_test(concept, negatives, 639_999, 0)
    assert p == pytest.approx(2 * np.mean(np.array(t) >= observed - 1e-9), rel=0.1)


def test_photos_that_do_not_differ_are_no_evidence():
    assert permutation_test(np.ones(5), np.ones(9), 999, 0) == (0, 1)


def test_sides_that_differ_but_do_not_vary_are_evidence():
    t, p = permutation_test(np.ones(10), np.zeros(10), 999, 0)
    assert t > 0
    assert p == pytest.approx(0.002)


@pytest.mark.parametrize("tests", [1, 125, 126, 3000])
def test_one_real_effect_can_survive_the_correction(tests):
    least = 2 / (permutations_for(tests) + 1)
    assert verdict(3, adjusted(np.r_[least, np.ones(tests - 1)])[0]) == "raises"


def test_benjamini_hochberg_by_hand():
    np.testing.assert_allclose(adjusted(np.array([0.04, 0.01, 0.03, 0.8])), [0.16 / 3, 0.04, 0.16 / 3, 0.8])


def test_verdicts():
    assert [verdict(2, 0.049), verdict(-2, 0.049), verdict(9, 0.05)] == ["raises", "lowers", "no evidence"]


def test_the_t_test_is_empty_where_it_is_undefined():
    assert np.isnan(t_test(np.array([0.9, 0.8]), np.array([])))
    assert np.isnan(t_test(np.ones(5), np.ones(5)))
    # t = 0.5 / (0.1 / √3), on 4 degrees of freedom
    assert t_test(np.ones(3), np.array([0.4, 0.5, 0.6])) == pytest.approx(2 * stats.t.sf(5 * 3**0.5, 4))


def test_a_photo_without_a_gradient_counts_against_the_score_and_breaks_nothing():
    activations, photos = np.array([[2.0, 0], [4, 0], [0, 0], [0, 0]]), list("abcd")
    slopes = ClassGradients(np.array([[3.0, 4], [0, 0]]), np.array([10.0, 10]), activations, photos)
    runs = Runs(slopes)
    runs.add(0, fit_cavs(activations, "ab", "cd", ["mean"], 1, 0)["mean"], "ab", "cd")
    [run] = runs.rows
    assert (run.score, run.mean_sensitivity, run.alignment) == pytest.approx((0.5, 15, 0.3))


def simulated_study(method, effect, width, rng):
    """Fresh concept photos, negatives and class photos from one fixed population."""
    direction = np.ones(width) / width**0.5
    activations = rng.normal(size=(120, width)) * np.linspace(0.3, 2, width)
    activations[:30] += effect * direction
    gradients = direction + rng.normal(size=(30, width)) / width**0.5
    photos = [str(number) for number in range(120)]
    runs = Runs(ClassGradients(gradients, np.ones(30), activations, photos))
    for index, start in enumerate(range(30, 120, 30)):
        sides = photos[:30], photos[start : start + 30]
        rows = np.r_[:30, start : start + 30]
        runs.add(index, fit_cavs(activations[rows], *sides, [method], 2, 0.33)[method], *sides)
    return runs.mean("alignment"), *runs.interval(0)


@pytest.mark.parametrize("method", ["mean", "svm", "median"])
@pytest.mark.parametrize(("effect", "width"), [(0, 400), (1.5, 400), (0, 12)])
def test_the_interval_covers_the_alignment_that_fresh_photos_would_give(method, effect, width):
    rng = np.random.default_rng(0)
    alignment, low, high = np.transpose([simulated_study(method, effect, width, rng) for _ in range(100)])
    expected = alignment.mean() if effect else 0
    assert np.mean((low <= expected) & (expected <= high)) >= 0.88  # 95%, less three standard errors
    assert np.mean(high - low) < 1.6 * 3.92 * alignment.std()

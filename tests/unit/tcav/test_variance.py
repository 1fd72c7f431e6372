"""The mathematics of the experiments, against closed forms and simulations."""

import numpy as np
import pytest

from fits import fit_cavs
from robust_tcav.tcav.gradients import ClassGradients
from robust_tcav.tcav.similarity import Pool, similarities
from robust_tcav.tcav.variance import SetRuns, score_interval, variance_shares


def test_shares_by_hand():
    # Mean squares: 0.09 for the sets, 0.04 for the seeds, 0.01 for the rest.
    shares = variance_shares(np.array([[0.2, 0.3], [0.4, 0.7]]))
    assert shares == pytest.approx({"negative_set": 0.04 / 0.065, "seed": 0.015 / 0.065, "neither": 0.01 / 0.065})


def test_shares_recover_the_causes_that_were_put_in():
    rng = np.random.default_rng(0)
    scores = 3 * rng.normal(size=(2000, 1)) + rng.normal(size=2000) + 2 * rng.normal(size=(2000, 2000))
    assert variance_shares(scores) == pytest.approx(
        {"negative_set": 9 / 14, "seed": 1 / 14, "neither": 4 / 14}, abs=0.03
    )


@pytest.mark.parametrize("scores", [[[0.1, 0.2]], [[0.1], [0.2]], [[1, 1], [1, 1]], [[0.1, np.nan], [0.2, 0.4]]])
def test_shares_are_empty_where_they_cannot_be_told(scores):
    assert np.isnan(list(variance_shares(np.array(scores, float)).values())).all()


def simulated_score(effect, sets, rng):
    """Fresh concept photos, negatives and class photos from one population."""
    direction, photos = np.ones(100) / 10, [str(number) for number in range(30 + 30 * sets)]
    activations = rng.normal(size=(len(photos), 100))
    activations[:30] += effect * direction
    slopes = ClassGradients(direction + 0.2 * rng.normal(size=(40, 100)), np.ones(40), activations, photos)
    by_set = []
    for start in range(30, len(photos), 30):
        sides = photos[:30], photos[start : start + 30]
        cavs = fit_cavs(activations[np.r_[:30, start : start + 30]], *sides, ["mean"], 3, 0.33)["mean"]
        used = sides[0] + sides[1]
        by_set.append(SetRuns(slopes.cosines(cavs, used), cavs.coefficients, slopes.projections(used)))
    return np.mean([runs.scores for runs in by_set]), *score_interval(by_set, 30, 0)


@pytest.mark.parametrize(("effect", "sets"), [(0, 4), (1, 4), (1.5, 4), (1, 1)])
def test_the_interval_covers_the_score_that_fresh_photos_would_give(effect, sets):
    rng = np.random.default_rng(0)
    score, low, high = np.transpose([simulated_score(effect, sets, rng) for _ in range(100)])
    assert np.mean((low <= score.mean()) & (score.mean() <= high)) >= 0.88  # 95%, less three standard errors
    assert np.mean(high - low) < 1.6 * 3.92 * score.std()


def test_near_a_score_of_one_the_interval_errs_wide_by_about_a_photo():
    rng = np.random.default_rng(0)
    score, low, high = np.transpose([simulated_score(2.5, 4, rng) for _ in range(50)])
    assert score.mean() > 0.99
    assert np.all((low <= score.mean()) & (score.mean() <= high))
    assert np.mean(high - low) < 3.92 * score.std() + 1 / 40


@pytest.mark.parametrize(("effect", "expected"), [(0, 0), (20, 400 / 480)])
def test_shared_negatives_do_not_make_concepts_alike(effect, expected):
    # Each direction has a squared length of effect² + 2 × 2000 / 50.
    first, second, negatives = np.random.default_rng(0).normal(size=(3, 50, 2000))
    concepts = [(side + effect / 2000**0.5, "random") for side in (first, second)]
    assert similarities(concepts, {"random": Pool(list(map(str, range(50))), negatives)})[0, 1] == pytest.approx(
        expected, abs=0.06
    )

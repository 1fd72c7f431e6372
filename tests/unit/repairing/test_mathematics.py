import numpy as np
import pytest
from scipy import linalg, stats
from scipy.special import expit, log_softmax

from robust_tcav.repairing.before_after import Resampler
from robust_tcav.repairing.examples import balancing_weights
from robust_tcav.repairing.losses import cross_entropy_gradient
from robust_tcav.repairing.projections import condensed, fit_projection


def test_the_projection_removes_the_changes_and_equals_least_squares_erasure():
    rng = np.random.default_rng(0)
    negatives, patterns = rng.normal(size=(500, 8)) @ rng.normal(size=(8, 8)), rng.normal(size=(2, 8))
    covariance, changes = np.cov(negatives.T), rng.normal(size=(30, 2)) @ patterns
    projection = fit_projection([changes], negatives.mean(axis=0), lambda rows: rows @ np.linalg.inv(covariance), 5)
    assert projection.rank == 2
    assert projection.applied(negatives[:30] + changes) == pytest.approx(projection.applied(negatives[:30]), abs=1e-3)

    root, centred = linalg.sqrtm(covariance), negatives - negatives.mean(axis=0)
    basis = linalg.orth(np.linalg.solve(root, patterns.T))
    expected = negatives - centred @ np.linalg.inv(root) @ basis @ basis.T @ root
    assert projection.applied(negatives) == pytest.approx(expected, abs=1e-3)


def test_a_faint_concept_keeps_its_direction_beside_a_strong_one():
    strong, faint = np.diag([100.0, 50, 0, 0]), np.diag([0, 0, 0.01, 0])
    projection = fit_projection([strong, faint], np.zeros(4), lambda rows: rows, 2)
    assert projection.applied(np.eye(4)).diagonal() == pytest.approx([0, 1, 0, 1], abs=1e-5)


def test_condensed_rows_have_the_same_outer_products():
    blocks = np.random.default_rng(0).normal(size=(9, 4, 6, 5)).astype(np.float32)
    rows, every = condensed(blocks), blocks.reshape(-1, 5)
    assert (len(rows), rows.T @ rows) == (5, pytest.approx(every.T @ every, abs=1e-2))


def cross_entropy(logits, targets, head):
    if head == "softmax":
        return -(targets * log_softmax(logits, axis=1)).sum(axis=1).mean()
    return -stats.bernoulli.logpmf(targets, expit(logits)).sum(axis=1).mean()


@pytest.mark.parametrize("head", ["softmax", "sigmoids"])
def test_the_gradient_is_that_of_the_loss(head):
    rng = np.random.default_rng(0)
    logits, step, targets = rng.normal(size=(6, 3)), rng.normal(0, 1e-6, (6, 3)), np.eye(3)[[0, 1, 2, 2, 1, 0]]
    change = (cross_entropy(logits + step, targets, head) - cross_entropy(logits - step, targets, head)) / 2
    assert np.sum(cross_entropy_gradient(logits, targets, head) * step) == pytest.approx(change, rel=1e-5)


def test_a_swap_takes_the_donors_cue_and_keeps_all_else():
    rng = np.random.default_rng(0)
    projection = fit_projection([np.array([[3.0, 0, 0]])], np.ones(3), lambda rows: rows, 1)
    images, donors = rng.normal(size=(2, 4, 5, 3)).astype(np.float32)
    expected = np.concatenate([donors[..., :1], images[..., 1:]], axis=2).reshape(4, -1)
    assert projection.swapped(images.reshape(4, -1), donors.reshape(4, -1)) == pytest.approx(expected, abs=1e-5)


def test_the_weights_make_the_cue_say_nothing_of_the_label_and_keep_each_labels_share():
    labels = np.repeat([0, 0, 1, 1], [1800, 200, 100, 900])
    has_cue = np.repeat([0.0, 1, 0, 1], [1800, 200, 100, 900])
    weights = balancing_weights(has_cue[:, None], labels)
    shares = [np.average(has_cue[labels == label], weights=weights[labels == label]) for label in (0, 1)]
    assert shares == pytest.approx([has_cue.mean()] * 2, abs=0.02)
    assert np.bincount(labels, weights) == pytest.approx([2000, 1000])
    assert list(balancing_weights(np.zeros((4, 2)), [0, 0, 1, 1])) == [1] * 4


def test_the_interval_of_a_change_is_that_of_a_paired_t_test_on_the_groups():
    rng = np.random.default_rng(0)
    before = rng.normal(0, 5, 30)
    after = before + rng.normal(1, 1, 30)
    row = Resampler(30, 0).mean((np.stack([before, after]).repeat(4, axis=1), np.arange(30).repeat(4)))
    expected = stats.ttest_rel(after, before).confidence_interval()
    assert (row["change_low"], row["change_high"]) == pytest.approx(expected, abs=0.03)


def test_a_share_of_one_is_not_certain():
    resampler, samples = Resampler(30, 0), [(np.ones((2, 20)), np.arange(20)), (np.ones((2, 10)), np.arange(20, 30))]
    for row, photos in [(resampler.share(*samples), 30), (resampler.least_share(*samples), 10)]:
        wilson = stats.binomtest(photos, photos).proportion_ci(method="wilson")
        assert (row["after_low"], row["after_high"]) == pytest.approx(wilson, abs=1e-4)

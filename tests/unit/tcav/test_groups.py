import itertools

import numpy as np
import pytest
from scipy import stats

from photo_sets import photo_set
from robust_tcav.images.design import INDEPENDENT, Design
from robust_tcav.tcav.interval import Side, alignment_interval
from robust_tcav.tcav.significance import fair_test


def test_the_matched_and_grouped_test_agrees_with_full_enumeration():
    concept, negatives = photo_set("c", "aaabb", 2), photo_set("n", "aaaabbbb", 2)
    design = Design(groups=concept.groups | negatives.groups, strata=concept.strata | negatives.strata)
    is_a = np.array([letter == "a" for letter in "aaabbaaaabbbb"])
    values = np.random.default_rng(0).normal(size=(13, 2)) + 5 * is_a[:, None] + (np.arange(13) < 5)[:, None] * 0.6
    means = values.mean(axis=1)
    means -= np.where(is_a, means[is_a].mean(), means[~is_a].mean())

    def welch(chosen):
        return stats.ttest_ind(means[list(chosen)], np.delete(means, list(chosen)), equal_var=False).statistic

    choices = itertools.combinations(np.flatnonzero(is_a), 3), itertools.combinations(np.flatnonzero(~is_a), 2)
    null, observed = np.array([welch(a + b) for a, b in itertools.product(*choices)]), welch(range(5))
    t, p = fair_test(values.ravel(), list(concept.files), list(negatives.files), design, 99_999, 0)
    assert t == pytest.approx(observed)
    assert p == pytest.approx(2 * min(np.mean(null >= observed - 1e-9), np.mean(null <= observed + 1e-9)), rel=0.2)


def test_near_duplicates_fool_the_test_and_the_interval_unless_they_are_grouped():
    concept, negatives, rng = photo_set("c", "a" * 10, 5), photo_set("n", "a" * 30, 5), np.random.default_rng(0)
    sides, rates = (list(concept.files), list(negatives.files)), {}
    draws = rng.normal(size=(400, 40)).repeat(5, axis=1) + rng.normal(0, 0.1, (400, 200))
    for name, design in {"grouped": Design(groups=concept.groups | negatives.groups), "not": INDEPENDENT}.items():
        alarms = misses = 0
        for seed, values in enumerate(draws):
            alarms += fair_test(values, *sides, design, 399, seed)[1] <= 0.05
            weights = np.r_[np.full(50, 1 / 50), np.full(150, -1 / 150)] / 100
            parts = [Side(sides[0], weights[:50], values[:50, None]), Side(sides[1], weights[50:], values[50:, None])]
            low, high = alignment_interval(np.array([weights @ values]), parts, ["x"], design, seed)
            misses += not low < 0 < high
        rates[name] = np.array([alarms, misses]) / len(draws)
    assert all((rates["grouped"] > 0.017) & (rates["grouped"] < 0.083))  # 5%, within three standard errors
    assert all(rates["not"] > 0.3)  # a fifth of the true variance gives 38%


def test_copies_of_a_class_photo_do_not_narrow_the_interval():
    cosines, photos = np.random.default_rng(0).normal(0, 0.1, 40), photo_set("p", "a" * 40, 6)
    low, high = alignment_interval(cosines.repeat(6), [], list(photos.files), Design(groups=photos.groups), 0)
    known = stats.ttest_1samp(cosines, 0).confidence_interval()
    assert (low, high) == pytest.approx(tuple(known), abs=0.003)

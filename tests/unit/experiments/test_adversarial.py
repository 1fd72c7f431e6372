import numpy as np
import pytest
from scipy.stats import norm

from robust_tcav.experiments.adversarial.separation import auc_row, held_out_realness


def test_the_interval_covers_a_known_auc():
    rng, truth = np.random.default_rng(0), norm.cdf(1.5 / np.sqrt(2))
    rows = [auc_row(rng.normal(1.5, 1, 40), rng.normal(0, 1, 20), 40) for _ in range(400)]
    assert 0.93 <= np.mean([row["auc_low"] <= truth <= row["auc_high"] for row in rows]) <= 0.99


def test_a_perfect_separation_of_few_photos_is_still_uncertain():
    row = auc_row(np.ones(5), np.zeros(5), 5)
    assert (row["auc"], row["auc_high"], row["auc_low"] < 0.8) == (1, 1, True)


@pytest.mark.parametrize(("shift", "expected"), [(0, 0.5), (8, 1)])
def test_many_useless_measures_do_not_add_up_to_a_detector(shift, expected):
    real, nudged = np.random.default_rng(0).normal(size=(2, 100, 60))
    real[:, 0] += shift
    row = auc_row(*held_out_realness(real, nudged, np.arange(100)), 100)
    assert row["auc_low"] <= expected <= row["auc_high"] + 0.01

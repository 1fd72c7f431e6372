import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_tcav.reliance.readings import excess, ranks_of, reading_profile, shortfall


def readings(seed, places_with_cue=0, height=8):
    """Of 200 images with 100 places each."""
    values = np.random.default_rng(seed).normal(size=(200, 100))
    values[:, :places_with_cue] += height
    return values


def ranks(values):
    return ranks_of(values, np.sort(values, axis=None), np.random.default_rng(0))


def erased(own, concept, negatives):
    return excess(own, ranks(own), reading_profile(concept), reading_profile(negatives))


@given(seed=st.integers(0, 99))
def test_a_class_like_the_negatives_is_left_as_it_is(seed):
    # The two sets' means differ by 0.01 through sampling. Cutting every reading off at 0 would take 0.4.
    assert erased(readings(seed), readings(100, 4), readings(101)).mean() < 4 * 0.01


def test_a_mark_is_erased_where_it_lies():
    amounts = erased(readings(0, 4), readings(1, 4), readings(2))
    assert amounts[:, :4].mean() == pytest.approx(8 - 2.15, rel=0.05)  # the highest 4% of a normal have a mean of 2.15
    assert amounts[:, 4:].mean() < 0.1


def test_a_texture_is_erased_everywhere():
    assert erased(readings(0, 100, 2), readings(1, 100, 2), readings(2)).mean() == pytest.approx(2, rel=0.05)


def test_a_concept_like_the_negatives_erases_little_of_a_class_that_reads_high():
    assert erased(readings(0, 100, 1), readings(1), readings(2)).mean() < 0.05


def test_adding_makes_images_read_as_the_concepts_do_and_adds_nothing_twice():
    plain, concept = readings(0), readings(1, 4)
    profiles = reading_profile(concept), reading_profile(readings(2))
    added = plain + shortfall(plain, ranks(plain), *profiles)
    shares = [0.1, 0.5, 0.9, 0.98, 0.99]
    np.testing.assert_allclose(np.quantile(added, shares), np.quantile(concept, shares), atol=0.1)
    assert shortfall(added, ranks(added), *profiles).mean() < 0.02


def test_a_concept_like_the_negatives_adds_little_to_images_that_read_low():
    low = readings(0, 100, -2)
    assert shortfall(low, ranks(low), reading_profile(readings(1)), reading_profile(readings(2))).mean() < 4 * 0.01


def test_equal_readings_share_out_their_ranks():
    assert np.quantile(ranks(np.zeros((200, 100))), [0.1, 0.9]) == pytest.approx([0.1, 0.9], abs=0.02)

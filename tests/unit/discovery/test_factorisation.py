import numpy as np
import pytest
from scipy.optimize import nnls

from robust_tcav.discovery.factorisation import SHOWN, Factors, find_components
from robust_tcav.images.design import INDEPENDENT
from robust_tcav.reliance.places import Places
from robust_tcav.reliance.resampling import refit_counts
from robust_tcav.reliance.sink_tokens import WithoutSinks, has_sinks

PHOTOS, PLACES, CHANNELS = 80, 36, 24


def as_places(values, kind=Places):
    return kind(values.reshape(len(values), -1).astype(np.float32), values.shape[1:])


def planted(shares, seed, is_signed):
    """Noise, with each pattern at two places of its own in a share of the photos."""
    rng = np.random.default_rng(seed)
    values, patterns = rng.normal(0, 0.3, (PHOTOS, PLACES, CHANNELS)), rng.normal(0, 2, (len(shares), CHANNELS))
    values, patterns = (values, patterns) if is_signed else (np.abs(values), patterns.clip(0))
    has = np.array([rng.permutation(PHOTOS) < share * PHOTOS for share in shares]).reshape(len(shares), PHOTOS)
    for number, pattern in enumerate(patterns):
        values[has[number], 2 * number : 2 * number + 2] += pattern
    return values.astype(np.float32), patterns, has


def components_of(values, gradient, centre, most=6):
    counts = refit_counts([*map(str, range(len(values)))], INDEPENDENT, np.random.default_rng(0))[:5]
    gradients = as_places(np.broadcast_to(gradient, values.shape))
    return find_components(as_places(values), gradients, np.full(CHANNELS, centre, np.float32), counts, most, 0)


@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_planted_patterns_are_recovered_with_their_photos_even_in_a_tenth_of_them(is_signed, seed):
    values, patterns, has = planted([0.9, 0.4, 0.1], seed, is_signed)
    found = components_of(values, np.linalg.pinv(patterns).sum(axis=1), 0 if is_signed else 0.24, most=3)
    presence = found.presence(values)
    for number in range(3):
        index = presence[has[number], 2 * number].mean(axis=0).argmax()
        planted_at = np.outer(has[number], np.arange(PLACES) // 2 == number)
        assert np.array_equal(presence[..., index] >= SHOWN, planted_at)
        assert found.stability[index] > 0.95


def test_components_of_noise_do_not_recur():
    noise = np.random.default_rng(0).normal(0, 1, (PHOTOS, PLACES, CHANNELS)).astype(np.float32)
    assert np.median(components_of(noise, np.ones(CHANNELS), 0).stability) < 0.7


def test_photos_that_equal_the_negatives_have_no_components():
    assert len(components_of(np.ones((20, PLACES, CHANNELS), np.float32), np.ones(CHANNELS), 1).levels) == 0


def test_amounts_are_non_negative_least_squares():
    rng = np.random.default_rng(0)
    parts, places = rng.random((4, 20)) * (rng.random((4, 20)) < 0.4), rng.normal(size=(30, 10))
    expected = [nnls(parts.T, np.concatenate([each - 1, 1 - each]).clip(0))[0] for each in places]
    assert Factors(np.ones(10), parts).amounts(places) == pytest.approx(np.array(expected), abs=1e-4)


def test_the_tokens_before_the_patches_are_left_out():
    tokens = np.arange(2 * 5 * 3.0).reshape(2, 5, 3)
    assert np.array_equal(Places(tokens.reshape(2, -1), (5, 3), patches=4).of(slice(None)), tokens[:, 1:])


def test_long_tokens_are_sinks_only_where_most_negatives_have_them():
    tokens = np.ones((10, 6, 2))
    tokens[:4, 2] = 50
    assert not has_sinks(as_places(tokens))
    tokens[:, 2] = 50
    assert has_sinks(as_places(tokens))
    assert np.array_equal(as_places(tokens, WithoutSinks).of(slice(None)), np.ones((10, 6, 2)))

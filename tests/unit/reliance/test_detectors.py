import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from plain_reliance import plain_detector, plain_readings
from robust_tcav.images.design import INDEPENDENT, Design
from robust_tcav.reliance import places
from robust_tcav.reliance.background import describe_background
from robust_tcav.reliance.detectors import finds_concept, fit_detectors, fit_to_pairs, held_out_auc
from robust_tcav.reliance.places import Places, grid_of
from robust_tcav.reliance.resampling import REFITTED, mean_intervals, refit_counts, refit_errors

NAMES = [f"photo {number}" for number in range(60)]


def as_places(values):
    return Places(values.reshape(len(values), -1), values.shape[1:])


def once(values):
    return np.ones((1, len(values)), np.float32)


def activations(seed, per_photo, channels, is_rectified):
    """Negatives, photos with a cue at one place, and those without it."""
    rng = np.random.default_rng(seed)
    negatives, plain = (rng.normal(size=(n, per_photo, channels)) @ np.tri(channels) / 2 for n in (70, 20))
    shown = plain.copy()
    shown[np.arange(20), rng.integers(per_photo, size=20)] += rng.normal(0, 4, channels)
    return [(np.maximum(each, 0) if is_rectified else each).astype(np.float32) for each in (negatives, shown, plain)]


@pytest.mark.parametrize("is_paired", [False, True])
@pytest.mark.parametrize(("per_photo", "channels"), [(49, 6), (1, 6), (1, 150)], ids=["map", "flat", "wide and flat"])
@given(seed=st.integers(0, 99), is_rectified=st.booleans(), block=st.sampled_from([1, 900, 2**20]))
def test_a_detector_equals_its_plain_definition(per_photo, channels, is_paired, seed, is_rectified, block):
    negatives, shown, plain = activations(seed, per_photo, channels, is_rectified)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(places, "BLOCK_VALUES", block)
        others = once(shown), as_places(negatives), describe_background(as_places(negatives), once(negatives))
        twins = [as_places(plain)] * is_paired
        fitted = (fit_to_pairs if is_paired else fit_detectors)(as_places(shown), *twins, *others)
    detector = plain_detector(shown, negatives, plain if is_paired else None)
    np.testing.assert_allclose(fitted.patterns[0], detector[1], atol=2e-3)
    np.testing.assert_allclose(fitted.at_each_place(as_places(shown))[0], plain_readings(shown, detector), atol=2e-3)


def test_a_refit_equals_a_fit_to_the_resampled_photos():
    negatives, shown, _ = activations(0, 49, 6, False)
    counts = refit_counts(NAMES[:20], INDEPENDENT, np.random.default_rng(0))
    background = describe_background(as_places(negatives), once(negatives).repeat(len(counts), axis=0))
    patterns = fit_detectors(as_places(shown), counts, as_places(negatives), background).patterns
    expected = [plain_detector(shown.repeat(row.astype(int), axis=0), negatives)[1] for row in counts]
    assert len(expected) == 1 + REFITTED
    np.testing.assert_allclose(patterns, expected, atol=1e-4)


def test_a_dead_layer_reads_nothing():
    dead = np.zeros((20, 4, 3), np.float32)
    background = describe_background(as_places(dead), once(dead))
    fitted = fit_detectors(as_places(dead), once(dead), as_places(dead), background)
    np.testing.assert_array_equal(fitted.at_each_place(as_places(dead + 1)), np.zeros((1, 20, 4)))


def test_memory_does_not_grow_with_the_negatives():
    def peak(count):
        negatives = np.random.default_rng(0).random((count, 64, 128), np.float32)
        tracemalloc.start()
        background = describe_background(as_places(negatives), once(negatives))
        fit_detectors(as_places(negatives[:20]), once(range(20)), as_places(negatives), background)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(3000) < 1.2 * peak(300)


def test_the_detector_is_judged_only_on_photos_that_it_left_out():
    shown, others = np.random.default_rng(0).integers(5, size=(2, 2, 30)).astype(np.float32)
    counts = np.array([[1] * 30, [0] * 10 + [1] * 20])
    expected = roc_auc_score([1] * 10 + [0] * 30, [*shown[1, :10], *others[1]])
    assert held_out_auc(shown, others, counts) == pytest.approx(expected)
    assert held_out_auc(shown[:1], others[:1], counts[:1]) == 0.5


def test_few_cases_need_a_better_detector():
    assert [finds_concept(*case) for case in [(0.76, 50), (0.74, 5000), (0.8, 3), (1, 1)]] == [True, *[False] * 3]


def test_resamples_keep_groups_whole_and_strata_in_proportion():
    groups = {name: str(number // 2) for number, name in enumerate(NAMES)}
    design = Design(groups=groups, strata={name: str(number < 20) for number, name in enumerate(NAMES)})
    counts = refit_counts(NAMES, design, np.random.default_rng(0))
    np.testing.assert_array_equal(counts[:, ::2], counts[:, 1::2])
    assert (set(counts[0]), set(counts[:, :20].sum(axis=1)), set(counts[:, 20:].sum(axis=1))) == ({1}, {20}, {40})
    assert counts[1:].std(axis=1).min() > 0.5


def test_the_interval_adds_the_concepts_uncertainty_to_the_classs_and_counts_groups():
    def width(falls, shift, design=INDEPENDENT):
        errors = refit_errors(np.tile([shift, -shift], 8).reshape(1, REFITTED, 1), NAMES, design, 0)
        return np.ptp(mean_intervals(falls[None], NAMES, design, 0, errors))

    falls = np.repeat([-1.0, 1.0], 30)
    assert width(falls, 0) == pytest.approx(3.92 / 60**0.5, rel=0.12)
    assert width(0 * falls, 0.2) == pytest.approx(2 * 2.12 * 0.2, rel=0.12)  # Student's t for 16 refits
    assert width(falls, 0.2) == pytest.approx(np.hypot(width(falls, 0), width(0 * falls, 0.2)), rel=0.12)
    patients = Design(groups={name: str(number // 3) for number, name in enumerate(NAMES)})
    assert width(falls, 0, patients) == pytest.approx(2 * 2.09 / 19**0.5, rel=0.12)


@pytest.mark.parametrize(("shape", "grid"), [((7, 5, 64), (7, 5)), ((197, 768), (14, 14)), ((512,), None)])
def test_places_lie_on_a_grid_unless_the_layer_is_flat(shape, grid):
    assert grid_of(shape, 224, 224) == grid

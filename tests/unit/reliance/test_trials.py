import numpy as np
import pytest

from robust_tcav.images.design import INDEPENDENT
from robust_tcav.reliance.effects import NO_COUNTS, mean_effect
from robust_tcav.reliance.trials import Trials, has_first_look, is_settled, most_erased

PHOTOS = [str(number) for number in range(100)]
UNCHANGED = np.zeros(3)


def effect_of(values):
    return mean_effect(np.tile(values, (3, 1)), PHOTOS[: len(values)], NO_COUNTS, INDEPENDENT, 0)


@pytest.mark.parametrize("count", [100, 101, 102, 103, 150, 999])
def test_the_first_look_is_a_part_of_the_whole_test_with_one_image_for_each_of_its_refits(count):
    whole = Trials.on("erase", [*map(str, range(count))])
    first, is_first = whole.first_look()
    assert has_first_look(whole.photos)
    assert first.photos == whole.photos[: count // 4]
    assert first.fits.tolist() == [0] * (count // 4) + [*range(1, first.refits + 1)]
    assert first.refits >= 12
    assert np.array_equal(first.numbers, whole.numbers[is_first])


def test_a_small_class_has_no_first_look():
    assert not has_first_look(PHOTOS[:99])


def test_only_an_effect_that_is_surely_tiny_is_settled():
    noise = np.tile([-1.0, 1.0], 13)[:25]  # its interval reaches about 0.4 to each side
    assert is_settled(effect_of(0.01 * noise), UNCHANGED, 1)
    assert not is_settled(effect_of(0.1 * noise), UNCHANGED, 1)
    assert not is_settled(effect_of(0.01 * noise - 0.06), UNCHANGED, 1)
    assert is_settled(effect_of(noise), UNCHANGED, 100)  # at any scale of the logits


def test_a_large_change_in_a_much_erased_image_is_not_settled():
    assert set(most_erased(np.isin(np.arange(100), [40, 70, 99]) + 0.1)) == {40, 70, 99}
    assert not is_settled(effect_of(np.zeros(25)), np.array([0, -0.2, 0]), 1)
    assert not is_settled(effect_of(np.zeros(25)), np.array([0, np.nan, 0]), 1)


@pytest.mark.parametrize("truth", [0, 0.02, 0.035, 0.05])
def test_stopping_keeps_the_coverage_of_the_interval(truth):
    covered = []
    for values in np.random.default_rng(0).normal(truth, 0.04, (400, 100)):
        first = effect_of(values[:25])
        effect = first if is_settled(first, UNCHANGED, 1) else effect_of(values)
        covered.append(effect["lead_low"] <= truth <= effect["lead_high"])
    assert np.mean(covered) > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 400)

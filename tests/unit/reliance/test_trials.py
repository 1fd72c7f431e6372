import numpy as np
import pytest

from robust_tcav.images.design import INDEPENDENT
from robust_tcav.reliance.effects import NO_COUNTS, mean_effect
from robust_tcav.reliance.trials import Trials, has_first_look, is_settled

PHOTOS = [str(number) for number in range(100)]
EVEN = np.ones(100, np.float32)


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
    assert is_settled(effect_of(0.01 * noise), 1, EVEN)
    assert not is_settled(effect_of(0.1 * noise), 1, EVEN)
    assert not is_settled(effect_of(0.01 * noise - 0.06), 1, EVEN)
    assert is_settled(effect_of(noise), 100, EVEN)  # at any scale of the logits


def test_much_to_erase_in_the_other_images_is_not_settled():
    effect = effect_of(np.full(25, 0.01))
    assert not is_settled(effect, 1, np.where(np.arange(100) < 90, 1, 100))
    assert not is_settled(effect_of(np.zeros(25)), 1, np.where(np.arange(100) < 25, 0, 1))


@pytest.mark.parametrize("truth", [0, 0.02, 0.035, 0.05])
def test_stopping_keeps_the_coverage_of_the_interval(truth):
    covered = []
    for values in np.random.default_rng(0).normal(truth, 0.04, (400, 100)):
        first = effect_of(values[:25])
        effect = first if is_settled(first, 1, EVEN) else effect_of(values)
        covered.append(effect["lead_low"] <= truth <= effect["lead_high"])
    assert np.mean(covered) > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 400)
